"""Reading and writing users' files."""

from comity.tables.columns import TEXT_COLUMNS, find_column
from comity.tables.reading import Table, TableReader, read_table

__all__ = ["TEXT_COLUMNS", "Table", "TableReader", "find_column", "read_table"]
