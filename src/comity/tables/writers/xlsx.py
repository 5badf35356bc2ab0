"""Writing batches as an XLSX workbook."""

import json
import math
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from typing import IO, Any

import polars as pl
import xlsxwriter  # type: ignore[import-untyped]

from comity.errors import InputError
from comity.tables.cells import cell_text
from comity.tables.source import MAX_COLUMNS
from comity.tables.writers.plain import Export

MAX_ROWS, MAX_CELL_LENGTH = 1_048_575, 32_767
_EXACT_DIGITS = 15
_TIME_FORMATS = {
    date: "yyyy-mm-dd",
    datetime: "yyyy-mm-dd hh:mm:ss",
    time: "hh:mm:ss",
    timedelta: "[h]:mm:ss",
}


def check_size(rows: int, columns: int) -> None:
    if rows > MAX_ROWS or columns > MAX_COLUMNS:
        raise _too_much(f"a sheet holds {MAX_ROWS:,} rows and {MAX_COLUMNS:,} columns at most")


def write_xlsx(stream: IO[bytes], export: Export) -> None:
    with tempfile.TemporaryDirectory(dir=export.scratch) as scratch:
        draft = Path(scratch, "draft.xlsx")
        options = {"constant_memory": True, "tmpdir": scratch, "use_zip64": True}
        try:
            with xlsxwriter.Workbook(draft, options) as book:
                _fill(book, export)
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None  # The OSError that it wraps.
        with draft.open("rb") as written:
            shutil.copyfileobj(written, stream)


def _fill(book: Any, export: Export) -> None:
    sheet = book.add_worksheet()
    sheet.freeze_panes(1, 0)
    styles = {kind: book.add_format({"num_format": code}) for kind, code in _TIME_FORMATS.items()}
    for column, dtype in enumerate(export.schema.values()):
        if dtype.is_temporal():
            sheet.set_column(column, column, 20)
    for row, cells in enumerate(_rows(export)):
        for column, cell in enumerate(cells):
            if not _write_cell(sheet, row, column, cell, styles):
                raise _too_much(
                    f"row {row:,} has more than {MAX_CELL_LENGTH:,} characters "
                    f"in the column {export.headings[column][:60]!r}"
                )


def _rows(export: Export) -> Iterator[Sequence[Any]]:
    yield export.headings
    for batch, added in export.parts:
        columns = batch.frame.to_dict() | added.to_dict()
        values = {name: _values(column) for name, column in columns.items()}
        for row, record in enumerate(() if batch.records is None else batch.records):
            for name, value in json.loads(record).items():
                if isinstance(value, int | float) and name in values:  # A number among texts.
                    values[name][row] = value
        absent = [None] * batch.frame.height
        yield from zip(*(values.get(name, absent) for name in export.schema), strict=True)


def _values(column: pl.Series) -> list[Any]:
    if column.dtype == pl.Float32:  # Or 0.1 would become 0.10000000149.
        column = column.cast(pl.String).cast(pl.Float64)
    return column.to_list()


def _write_cell(sheet: Any, row: int, column: int, cell: Any, styles: dict[type, Any]) -> bool:
    """Write a cell as its own type where a spreadsheet keeps that exactly, or else as text."""
    if cell is None or cell == "":
        return True
    if isinstance(cell, bool):
        sheet.write_boolean(row, column, cell)
    elif _is_exact_number(cell):
        sheet.write_number(row, column, cell)
    elif (
        type(cell) in styles
        and getattr(cell, "year", 1901) > 1900
        and not getattr(cell, "tzinfo", None)
    ):
        sheet.write_datetime(row, column, cell, styles[type(cell)])
    else:
        text = cell_text(cell)
        if len(text.encode("utf-16-le")) > 2 * MAX_CELL_LENGTH:
            return False
        if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would take it for XML.
            sheet.write_rich_string(row, column, text[0], text[1], text[2:])
        else:
            sheet.write_string(row, column, text)
    return True


def _is_exact_number(cell: object) -> bool:
    if isinstance(cell, int | Decimal):
        return len(Decimal(cell).as_tuple().digits) <= _EXACT_DIGITS
    return isinstance(cell, float) and math.isfinite(cell)


def _too_much(cause: str) -> InputError:
    return InputError(f"too much for XLSX: {cause}; write .csv or .parquet instead")
