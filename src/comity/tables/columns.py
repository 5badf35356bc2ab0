"""Finding a column by name."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache

import polars as pl

from comity.errors import InputError
from comity.wording import listed, setting

TEXT_COLUMNS = (
    *("text", "comment_text", "comment", "message", "body", "content", "tweet", "tweet_text"),
    *("full_text", "post", "post_text", "message_text", "sentence", "review", "review_text"),
    *("comments", "messages", "texts", "tweets"),
)
# These count only where none of the above holds texts.
_RARER_TEXT_COLUMNS = (
    *("comment_content", "comment_body", "message_body", "message_content", "contents"),
    *("caption", "body_html", "text_original", "msg", "utterance"),
)
_NUMBER = r"^[-+]?\d[\d.,\s]*[kKM%]?$"
# The text column's name, or None for a usual one. A tuple is for a table that has no texts, and
# holds names that its header may have.
Wanted = str | tuple[str, ...] | None


class NoColumnError(InputError):
    """A table has no column with the name that was wanted, or with a usual one."""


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
    raise no_column(columns, wanted, usual, option)


def find_text_column(columns: Iterable[str], wanted: str | None) -> str:
    return find_column(columns, wanted, TEXT_COLUMNS, setting("text_column"))


def choose_text_column(cells: Mapping[str, pl.Series], wanted: str | None) -> str:
    """As `find_text_column`, but with the cells in view: a column of counts is passed over."""
    if wanted is not None:
        return find_text_column(cells, wanted)
    usual = (*TEXT_COLUMNS, *_RARER_TEXT_COLUMNS)
    nested = [name for name in cells if "." in name and _named([name.rpartition(".")[2]], usual)]
    tiers = [_named(cells, TEXT_COLUMNS), _named(cells, _RARER_TEXT_COLUMNS)]
    for dots in sorted({name.count(".") for name in nested}):
        tiers.append([name for name in nested if name.count(".") == dots])
    for names in tiers:
        if worded := [name for name in names if not _holds_numbers(cells[name])]:
            if len(found := _named(worded, TEXT_COLUMNS[:1]) or worded) > 1:
                cause = f"cannot tell which of {_listed(found)} to use"
                raise _ask(cause, list(cells), setting("text_column"))
            return found[0]
    if tiers[0] and len(cells) > 1 and not _named(cells, TEXT_COLUMNS[:1]):
        cause = f"the column {tiers[0][0]!r} holds numbers, not texts"
        raise _ask(cause, list(cells), setting("text_column"))
    return find_text_column(cells, None)


def parts_of(wanted: str, columns: Collection[str]) -> list[str]:
    """`title,body` names two columns, unless one has that whole name."""
    return [wanted] if _named(columns, [wanted]) else [part.strip() for part in wanted.split(",")]


def names_text_column(cells: Sequence[str], wanted: Wanted) -> bool:
    columns = unique_names(cells)
    if isinstance(wanted, str):
        return all(_named(columns, [part]) for part in parts_of(wanted, columns))
    if wanted:
        return bool(_named(columns, wanted))
    fields = (name if " " in name else name.rpartition(".")[2] for name in columns)
    return bool(_named(fields, (*TEXT_COLUMNS, *_RARER_TEXT_COLUMNS)))


def unique_names(headings: Iterable[str]) -> dict[str, str]:
    """Each heading under a name of its own: the second `note` is `note_2`."""
    headings = list(headings)
    taken = set(headings)
    names: dict[str, str] = {}
    last: dict[str, int] = {}
    for heading in headings:
        name, number = heading, last.get(heading, 1)
        while name in names or (number > 1 and name in taken):
            number += 1
            name = f"{heading}_{number}"
        names[name], last[heading] = heading, number
    return names


def _holds_numbers(column: pl.Series) -> bool:
    if column.dtype != pl.String:
        return column.dtype.is_numeric() or column.dtype == pl.Boolean
    cells = column.alias("").str.strip_chars()
    cells = cells.filter(~cells.str.to_lowercase().is_in(["", "-", "n/a", "na", "nan", "null"]))
    return 10 * cells.str.contains(_NUMBER).sum() > 9 * len(cells)


def no_column(
    columns: Sequence[str], wanted: str | None, usual: Sequence[str], option: str
) -> InputError:
    cause = f"there is no column {wanted!r}"
    if wanted is None:
        cause = f"no column has a usual name such as {_listed(usual[:3])}"
    return _ask(cause, columns, option, NoColumnError)


def _ask(
    cause: str, columns: Sequence[str], option: str, kind: type[InputError] = InputError
) -> InputError:
    return kind(f"{cause}; the columns are {_listed(columns)}: name one with {option}")


def _named(columns: Iterable[str], names: Sequence[str]) -> list[str]:
    keys = set(map(name_key, names))
    return [column for column in columns if name_key(column) in keys]


@lru_cache(4096)
def name_key(name: str) -> str:
    return re.sub(r"[\s_-]", "", unicodedata.normalize("NFKC", name).casefold())


def _listed(names: Sequence[str]) -> str:
    return listed(names, most=60, longest=60)
