"""Reading XLSX workbooks. Calamine holds a whole sheet; only a batch of it becomes Python's."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any

import polars as pl
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError

from comity.errors import InputError
from comity.tables import columns
from comity.tables.cells import cell_text, to_column, to_json
from comity.tables.readers.headers import HEADER_SEARCH_ROWS, find_header, no_header
from comity.tables.readers.workbook_size import check_workbook
from comity.tables.source import BATCH_ROWS, Batch, OpenFile
from comity.wording import setting


@dataclass
class _Sheet:
    """`length` counts the rows that are not blank, and `titles` those above the header."""

    cells: CalamineSheet
    top: list[list[str]]
    titles: int | None
    length: int = 0
    used: set[int] = field(default_factory=set)

    def trimmed(self, row: list[Any]) -> list[Any]:
        """Less the empty margins that a wide title leaves."""
        return row[min(self.used) : max(self.used) + 1]

    @property
    def header(self) -> list[str] | None:
        return None if self.titles is None else self.trimmed(self.top[self.titles])

    @property
    def keys(self) -> list[str]:
        """The same for headers that differ only in order, letter case or spaces."""
        return sorted(map(columns.name_key, self.header or []))

    def body(self, header: list[str]) -> Iterator[list[Any]]:
        """With the cells in the order of `header`."""
        own, wanted = (
            columns.unique_names(map(columns.name_key, names))
            for names in (self.header or [], header)
        )
        first = min(self.used)
        places = {name: first + place for place, name in enumerate(own)}
        order = [places[name] for name in wanted]
        for row in islice(_rows(self.cells), (self.titles or 0) + 1, None):
            yield [_value(row[place]) for place in order]


def read_workbook(source: OpenFile) -> Iterator[Batch]:
    """The longest sheet that has a text column, and every sheet with the same columns."""
    sheets = _load(source)
    if not sheets:
        return
    longest = max(
        sheets, key=lambda sheet: (bool(sheet.header), sheet.length - (sheet.titles or 0))
    )
    if not (header := longest.header):
        raise no_header(longest.top, source.text_column)
    read = [sheet for sheet in sheets if sheet.keys == longest.keys]
    if len(sheets) > 1:
        source.notes.append(f"read the sheet {' and '.join(repr(s.cells.name) for s in read)}")
    for sheet in sheets:
        if sheet.keys != longest.keys:
            source.notes.append(f"skipped the sheet {sheet.cells.name!r}, which has other columns")
    titles = sum(sheet.titles or 0 for sheet in read)
    source.skip_titles(titles)
    total = sum(sheet.length - 1 for sheet in read) - titles
    rows, headings = chain.from_iterable(s.body(header) for s in read), columns.unique_names(header)
    for start in range(0, total or 1, BATCH_ROWS):
        part = list(islice(rows, BATCH_ROWS))
        source.fraction_read = (start + len(part)) / (total or 1)
        yield _batch(part, headings, source.as_text)


def _load(source: OpenFile) -> list[_Sheet]:
    """Each sheet that has any rows."""
    check_workbook(source.stream)
    try:
        book = CalamineWorkbook.from_filelike(source.stream)
        if source.sheet is not None and source.sheet not in book.sheet_names:
            raise InputError(
                f"there is no sheet {source.sheet!r}; "
                f"give {setting('sheet')} one of {book.sheet_names}"
            )
        names = book.sheet_names if source.sheet is None else [source.sheet]
        sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in names]
    except CalamineError as error:
        raise InputError(
            f"not a readable workbook ({error}); save it again as XLSX, without a password"
        ) from None
    surveyed = [_survey(cells, source) for cells in sheets if cells.height]
    return [sheet for sheet in surveyed if sheet.length]


def _survey(cells: CalamineSheet, source: OpenFile) -> _Sheet:
    top = [
        ["" if cell is None else cell_text(_value(cell)) for cell in row]
        for row in islice(_rows(cells), HEADER_SEARCH_ROWS)
    ]
    sheet = _Sheet(cells, top, find_header(top, source.text_column))
    for row in _rows(cells):
        sheet.length += 1
        if sheet.length > (sheet.titles or 0) and not {0, len(row) - 1} <= sheet.used:
            sheet.used.update(n for n, cell in enumerate(row) if _filled(cell))
    source.blank_rows += cells.height - sheet.length
    return sheet


def _rows(cells: CalamineSheet) -> Iterator[list[Any]]:
    rows = cells.iter_rows(preserve_errors=True, empty_as_none=True)
    return (row for row in rows if any(map(_filled, row)))


def _value(cell: object) -> object:
    if isinstance(cell, float) and cell.is_integer() and abs(cell) <= 2**53:
        return int(cell)
    return cell.value if isinstance(cell, CellError) else cell


def _filled(cell: object) -> bool:
    return bool(cell.strip()) if isinstance(cell, str) else cell is not None


def _batch(rows: list[list[Any]], headings: dict[str, str], as_text: bool) -> Batch:
    values = {name: [row[n] for row in rows] for n, name in enumerate(headings)}
    frame = pl.DataFrame({name: to_column(cells, as_text) for name, cells in values.items()})
    mixed = not as_text and any(
        dtype == pl.String and not all(isinstance(cell, str | None) for cell in values[name])
        for name, dtype in frame.schema.items()
    )
    if not mixed:
        return Batch(frame, headings)
    records = [to_json(dict(zip(headings, row, strict=True))) for row in rows]
    return Batch(frame, headings, pl.Series(records))
