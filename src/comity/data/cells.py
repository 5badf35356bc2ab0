"""Cells as people type them: words, flags and language codes."""

import unicodedata
from functools import cache

import polars as pl

from comity.tables.cells import text_of
from comity.types import UNKNOWN_LANGUAGE

_YES, _NO = ("1", "true", "yes", "y", "t"), ("0", "false", "no", "n", "f")
_BLANKS = ("-1", "null", "none", "nan", "na", "n/a", "#n/a", "{}")


def trimmed(column: pl.Series) -> pl.Series:
    """Cells as text, so that 17, " 17" and 17.0 are one. An empty cell is null."""
    if column.dtype.is_float() and (column.fill_nan(None) % 1 == 0).all():
        column = column.cast(pl.Int128, strict=False)
    return text_of(column).str.strip_chars().str.replace(r"^(\d+)\.0$", "$1").replace("", None)


def booleans(column: pl.Series) -> pl.Series:
    meanings = dict.fromkeys((*_YES, "anonymous"), True) | dict.fromkeys((*_NO, "named"), False)
    cells = trimmed(column).str.to_lowercase()
    return cells.replace_strict(meanings, default=None, return_dtype=pl.Boolean)


def is_true(column: pl.Series) -> pl.Series:
    """Whether each cell is filled in, and with something other than a no."""
    return ~trimmed(column).str.to_lowercase().is_in([*_NO, *_BLANKS]).fill_null(True)


def language_tags(column: pl.Series) -> list[str]:
    """` SR_latn` is `sr-Latn`, and an empty cell is `und`."""
    return list(map(cache(_language_tag), text_of(column).fill_null("").to_list()))


def _language_tag(cell: str) -> str:
    tag = unicodedata.normalize("NFKC", cell).strip().rstrip(".")
    first, *rest = tag.lower().replace("_", "-").split("-")
    parts = [part.upper() if len(part) == 2 else part.title() for part in rest]
    return "-".join([first, *parts]) or UNKNOWN_LANGUAGE
