"""The native API and its reference page."""
