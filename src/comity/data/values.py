"""Label cells as people type them: which mean the same, and which plainly mean clean."""

import ast
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import polars as pl

from comity.errors import InputError
from comity.tables.cells import text_of
from comity.wording import listed

YES, NO = "1", "0"
_FLAGS = dict.fromkeys(("true", "yes", "y"), YES) | dict.fromkeys(("false", "no", "n"), NO)
_BLANKS = {"", "nan", "null", "n/a", "#n/a"}
_BLANKS_AMONG_NUMBERS = {"na", "-", "?"}  # Among names, NA may well be "not abusive".
_CLEAN = {
    *("none", "normal", "neither", "not", "nag", "ngen", "clean", "ok", "okay", "fine", "safe"),
    *("benign", "harmless", "civil", "acceptable", "appropriate", "inoffensive"),
}
_NO_CLEANER_NEGATED = {*_CLEAN, "sure", "clear", "known", "label", "labelled", "labeled", "good"}


@dataclass(frozen=True)
class Values:
    """One column. Each row has the keys of its values, or None where its label is unknown.

    `names` has the commonest spelling of each key, in the order of the keys.
    """

    column: str
    rows: list[frozenset[str] | None]
    names: dict[str, str]
    lists: bool

    def __str__(self) -> str:
        return f"the column {self.column!r} holds {listed(self.names.values())}"


def read_values(column: pl.Series) -> Values:
    cells = Counter(texts := text_of(column).fill_null("").to_list())
    filled = [cell for cell in cells if key_of(cell) not in _BLANKS]
    if all(key_of(cell).isdecimal() or key_of(cell) in _BLANKS_AMONG_NUMBERS for cell in filled):
        filled = [cell for cell in filled if key_of(cell).isdecimal()]
    lists = any(cell.strip()[0] + cell.strip()[-1] == "[]" for cell in filled)
    items = {cell: _items(cell, column.name) if lists else [cell] for cell in filled}
    spellings: Counter[str] = Counter()
    for cell, own in items.items():
        spellings.update(dict.fromkeys(map(_tidy, own), cells[cell]))
    names = {key_of(name): name for name in sorted(spellings, key=lambda n: (spellings[n], n))}
    keys = {cell: frozenset(map(key_of, own)) for cell, own in items.items()}
    ordered = sorted(names, key=lambda key: key.zfill(20) if key.isdecimal() else key)
    return Values(column.name, list(map(keys.get, texts)), {k: names[k] for k in ordered}, lists)


def key_of(value: object) -> str:
    """The same key for 1, 1.0, TRUE and " yes ", and for `Not_Hate` and `not hate.`."""
    key = unicodedata.normalize("NFKC", _tidy(str(value))).casefold()
    key = re.sub(r"(?<=\w)\.$", "", key)
    key = re.sub(r"(?<=\w)[ _-]+(?=\w)", " ", key)
    return _FLAGS.get(key, key)


def plainly_clean(keys: Collection[str]) -> list[str]:
    """Those of a column's keys that can only mean "not abusive". A number never does."""

    def clean(key: str) -> bool:
        denied = [key.removeprefix(word) for word in ("not", "non", "no") if key.startswith(word)]
        return key in _CLEAN or any(
            (rest.startswith(" ") or rest in keys) and rest.strip() not in _NO_CLEANER_NEGATED
            for rest in denied
        )

    return list(filter(clean, keys))


def _tidy(cell: str) -> str:
    cell = " ".join(re.sub("[\u200b\u200e\u200f\ufeff]", "", cell).split())
    whole = re.fullmatch(r"'?\+?(-?\d{1,18})([.,]0+)?([eE]\+?0+)?", cell)
    return str(int(whole[1])) if whole else cell


def _items(cell: str, column: str) -> Sequence[str]:
    """A list as JSON or Python spells it. A bare value among lists is a list of one."""
    if not cell.lstrip().startswith("["):
        return [cell]
    try:
        items = ast.literal_eval(cell.strip())
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        items = None
    if not isinstance(items, list) or not all(
        isinstance(item, str | int | float) for item in items
    ):
        raise InputError(
            f"the column {column!r} holds {cell[:40]!r}, which is not a list of labels: "
            'write one as ["insult", "threat"]'
        )
    return [str(item) for item in items if key_of(item)]
