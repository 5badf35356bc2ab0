"""A writer for each format. `tables.writing` chooses among them."""
