"""Reading XLSX workbooks."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import polars as pl
from python_calamine import CalamineError, CalamineWorkbook, CellError

from comity.errors import InputError
from comity.tables import columns
from comity.tables.cells import cell_text, to_column, to_json
from comity.tables.source import BATCH_ROWS, Batch, Source


@dataclass(frozen=True)
class _Sheet:
    name: str
    titles: int
    header: list[str]
    rows: list[list[Any]]


def read_workbook(source: Source) -> Iterator[Batch]:
    """The longest sheet that has a text column, and every sheet with the same header."""
    grids = _load(source)
    if not grids:
        return
    tops = {name: _top(grid) for name, grid in grids.items()}
    sheets = [
        _sheet(name, grids[name], index)
        for name, top in tops.items()
        if (index := columns.find_header(top, source.text_column)) is not None
    ]
    if not sheets:
        longest = max(grids, key=lambda name: len(grids[name]))
        raise columns.no_header(tops[longest], source.text_column)
    header = max(sheets, key=lambda sheet: len(sheet.rows)).header
    sheets = [sheet for sheet in sheets if sheet.header == header]
    names = [sheet.name for sheet in sheets]
    if len(grids) > 1:
        source.notes.append(f"read the sheet {' and '.join(map(repr, names))}")
    for name in grids:
        if name not in names:
            source.notes.append(f"skipped the sheet {name!r}, which has other columns")
    source.skip_titles(sum(sheet.titles for sheet in sheets))
    rows = [row for sheet in sheets for row in sheet.rows]
    headings = columns.unique_names(header)
    for start in range(0, len(rows) or 1, BATCH_ROWS):
        part = rows[start : start + BATCH_ROWS]
        source.fraction_read = (start + len(part)) / (len(rows) or 1)
        yield _batch(part, headings, source.as_text)


def _load(source: Source) -> dict[str, list[list[Any]]]:
    """The rows of each sheet that has any."""
    grids = {}
    try:
        book = CalamineWorkbook.from_filelike(source.stream)
        if source.sheet is not None and source.sheet not in book.sheet_names:
            raise InputError(
                f"there is no sheet {source.sheet!r}; give --sheet one of {book.sheet_names}"
            )
        for name in book.sheet_names if source.sheet is None else [source.sheet]:
            sheet = book.get_sheet_by_name(name, load_merged_cells=False)
            cells = sheet.to_python(preserve_errors=True, empty_as_none=True)
            rows = [[_value(cell) for cell in row] for row in cells if any(map(_filled, row))]
            source.blank_rows += len(cells) - len(rows)
            if rows:
                grids[name] = rows
    except CalamineError as error:
        raise InputError(
            f"not a readable workbook ({error}); save it again as XLSX, without a password"
        ) from None
    return grids


def _value(cell: object) -> object:
    if isinstance(cell, float) and cell.is_integer() and abs(cell) <= 2**53:
        return int(cell)
    return cell.value if isinstance(cell, CellError) else cell


def _filled(cell: object) -> bool:
    return bool(cell.strip()) if isinstance(cell, str) else cell is not None


def _top(grid: list[list[Any]]) -> list[list[str]]:
    rows = grid[: columns.HEADER_SEARCH_ROWS]
    return [["" if cell is None else cell_text(cell) for cell in row] for row in rows]


def _sheet(name: str, grid: list[list[Any]], index: int) -> _Sheet:
    """The table under row `index`, less the empty margins that a wide title leaves."""
    used = [n for n in range(len(grid[0])) if any(_filled(row[n]) for row in grid[index:])]
    header, *rows = (row[used[0] : used[-1] + 1] for row in grid[index:])
    return _Sheet(name, index, _top([header])[0], rows)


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
