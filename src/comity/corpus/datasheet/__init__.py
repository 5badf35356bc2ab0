"""A corpus's data sheet."""
