"""A reader for each format. `tables.reading` chooses among them."""
