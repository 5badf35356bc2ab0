"""Finding a column by name, and the header among a file's first rows."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import pairwise

from comity.errors import InputError
from comity.wording import setting

TEXT_COLUMNS = (
    *("text", "comment_text", "comment", "message", "body", "content", "tweet", "tweet_text"),
    *("full_text", "post", "post_text", "message_text", "sentence", "review", "review_text"),
    *("comments", "messages", "texts", "tweets"),
)
HEADER_SEARCH_ROWS = 50
# The text column's name, or None for a usual one. A tuple is for a table that has no texts, and
# holds names that its header may have.
Wanted = str | tuple[str, ...] | None


def find_column(
    columns: Iterable[str], wanted: str | None, usual: Sequence[str], option: str
) -> str:
    """The column called `wanted`, or else the one with a usual name, in any letter case.

    The first usual name wins over the others. Two of the others are a tie, which is an error.
    """
    columns = list(columns)
    if wanted is not None and wanted in columns:
        return wanted
    names = usual if wanted is None else [wanted]
    found = _named(columns, names[:1]) or _named(columns, names)
    if len(found) == 1:
        return found[0]
    if found:
        raise _ask(f"cannot tell which of {_listed(found)} to use", columns, option)
    raise _missing(columns, wanted, usual, option)


def find_text_column(columns: Iterable[str], wanted: Wanted) -> str:
    if isinstance(wanted, tuple):
        return ""
    return find_column(columns, wanted, TEXT_COLUMNS, setting("text_column"))


def names_text_column(cells: Sequence[str], wanted: Wanted) -> bool:
    names = [wanted] if isinstance(wanted, str) else wanted or TEXT_COLUMNS
    return bool(_named(unique_names(cells), names))


def find_header(rows: Sequence[Sequence[str]], wanted: Wanted) -> int | None:
    """The index of the first row that has the text column's name as a cell."""
    for index, row in enumerate(rows):
        if not names_text_column(row, wanted):
            continue
        above, below = rows[:index], [cells for cells in rows[index + 1 :] if _filled(cells)]
        if wanted is not None or not (_is_title(row, below) or _is_data(row, above, below)):
            return index
    return _below_titles(rows) if isinstance(wanted, tuple) else None


def no_header(rows: Sequence[Sequence[str]], wanted: Wanted) -> InputError:
    """An error that lists, as the columns, the first row that does not look like a title."""
    if isinstance(wanted, tuple):
        return InputError("the table is empty; check the export that made it")
    index = _below_titles(rows)
    return _missing(
        [] if index is None else rows[index], wanted, TEXT_COLUMNS, setting("text_column")
    )


def unique_names(headings: Iterable[str]) -> dict[str, str]:
    """Each heading under a name of its own: the second `note` is `note_2`."""
    headings = list(headings)
    taken = set(headings)
    names: dict[str, str] = {}
    for heading in headings:
        name, number = heading, 1
        while name in names or (number > 1 and name in taken):
            number += 1
            name = f"{heading}_{number}"
        names[name] = heading
    return names


def _below_titles(rows: Sequence[Sequence[str]]) -> int | None:
    fullest = max(map(_filled, rows[:5]), default=0)
    return next((index for index, row in enumerate(rows) if 2 * _filled(row) > fullest), None)


def _is_title(row: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """A lone word such as "Comments" on top of the real header."""
    if _filled(row) > 1 or _named(row, TEXT_COLUMNS[:1]) or not below:
        return False
    return names_text_column(below[0], None) or any(
        1 < len(header) <= len(first) and names_text_column(header, None)
        for header, first in pairwise(below[:5])
    )


def _is_data(
    row: Sequence[str], above: Sequence[Sequence[str]], below: Sequence[Sequence[str]]
) -> bool:
    """A row such as `17,comment,hello` under a header that has no usual name."""
    if not above or not 1 < _filled(row) <= _filled(above[-1]):
        return False
    name = _named(row, TEXT_COLUMNS)[0]
    return any(map(str.isdigit, row)) or any(name in cells for cells in (*above, *below))


def _missing(
    columns: Sequence[str], wanted: str | None, usual: Sequence[str], option: str
) -> InputError:
    if wanted is None:
        return _ask(f"no column has a usual name such as {_listed(usual[:3])}", columns, option)
    return _ask(f"there is no column {wanted!r}", columns, option)


def _ask(cause: str, columns: Sequence[str], option: str) -> InputError:
    return InputError(f"{cause}; the columns are {_listed(columns)}: name one with {option}")


def _named(columns: Iterable[str], names: Sequence[str]) -> list[str]:
    keys = set(map(_key, names))
    return [column for column in columns if _key(column) in keys]


def _key(name: str) -> str:
    return re.sub(r"[\s_-]", "", unicodedata.normalize("NFKC", name).casefold())


def _filled(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _listed(names: Sequence[str]) -> str:
    return ", ".join(repr(name[:60]) for name in names[:60]) + (", ..." if names[60:] else "")
