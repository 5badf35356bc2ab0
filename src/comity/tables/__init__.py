"""Reading and writing users' files."""

from comity.tables.columns import TEXT_COLUMNS, find_column
from comity.tables.output import Output
from comity.tables.reading import Table, TableReader, read_table
from comity.tables.source import Batch
from comity.tables.writing import TableWriter, write_table

__all__ = [
    "TEXT_COLUMNS",
    "Batch",
    "Output",
    "Table",
    "TableReader",
    "TableWriter",
    "find_column",
    "read_table",
    "write_table",
]
