"""Finding the header among a file's first rows."""

from collections.abc import Sequence
from itertools import pairwise

from comity.errors import InputError
from comity.tables.columns import TEXT_COLUMNS, Wanted, names_text_column, no_column
from comity.wording import setting

HEADER_SEARCH_ROWS = 50


def find_header(rows: Sequence[Sequence[str]], wanted: Wanted) -> int | None:
    """The index of the first row that has the text column's name as a cell, and is no data."""
    for index, row in enumerate(rows):
        if not names_text_column(row, wanted):
            continue
        below = [cells for cells in rows[index + 1 :] if _filled(cells)]
        if wanted is not None or not (_is_title(row, below) or _is_data(row, rows[:index])):
            return index
    return _below_titles(rows) if isinstance(wanted, tuple) else None


def no_header(rows: Sequence[Sequence[str]], wanted: Wanted) -> InputError:
    """An error that lists, as the columns, the first row that does not look like a title."""
    if isinstance(wanted, tuple):
        return InputError("the table is empty; check the export that made it")
    index = _below_titles(rows)
    return no_column(
        [] if index is None else rows[index], wanted, TEXT_COLUMNS, setting("text_column")
    )


def _below_titles(rows: Sequence[Sequence[str]]) -> int | None:
    fullest = max(map(_filled, rows[:5]), default=0)
    return next((index for index, row in enumerate(rows) if 2 * _filled(row) > fullest), None)


def _is_title(row: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """A lone word such as "Comments" on top of the real header."""
    if _filled(row) > 1 or names_text_column(row, "text") or not below:
        return False
    return names_text_column(below[0], None) or any(
        1 < len(header) <= len(first) and names_text_column(header, None)
        for header, first in pairwise(below[:5])
    )


def _is_data(row: Sequence[str], above: Sequence[Sequence[str]]) -> bool:
    """A row such as `ana,comment,hello`, under a header that has no usual name."""

    def named(cells: Sequence[str]) -> int:  # The column of an index has no heading.
        return (
            len(cells)
            if _filled(cells) == _filled(cells[1:]) == len(row) - 1 > 1
            else _filled(cells)
        )

    return any(named(cells) >= max(_filled(row), 2) for cells in above)


def _filled(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)
