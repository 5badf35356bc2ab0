"""A lexicon as a policy names it: a file, and which of its entries count."""

import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from comity.errors import InputError, within
from comity.lexicon.entries import CATEGORIES, Entry, check_choice
from comity.lexicon.files import read_lexicon
from comity.lexicon.formats.fields import categories_in

_KEYS: dict[str, tuple[Any, str]] = {
    "path": (str | os.PathLike, "a file's name"),
    "action": (str, '"block" or "allow"'),
    "language": (str, 'a code such as "sr"'),
    "encoding": (str, 'a name such as "cp1250"'),
    "min_severity": (int | float, "a number from 1 to 5"),
    "categories": (list | tuple, 'a list such as ["race", "religion"]'),
    "proposed": (bool, "true or false"),
}


@dataclass(frozen=True)
class Selection:
    """It holds the entries themselves, so it means the same on a machine without the file."""

    action: str
    digest: str
    entries: tuple[Entry, ...] = field(repr=False, compare=False)

    @classmethod
    def read(cls, named: object, folder: Path) -> "Selection":
        """`named` is a path, or a table with `path` and options. A path starts from `folder`."""
        options: dict[str, Any] = dict(named) if isinstance(named, Mapping) else {"path": named}
        for key, value in options.items():
            check_choice("option of a lexicon", key, _KEYS)
            if not isinstance(value, _KEYS[key][0]):
                raise InputError(f"a lexicon's {key} is {value!r}: give {_KEYS[key][1]}")
        if "path" not in options:
            raise InputError('a lexicon has no path: add one, as path = "words.csv"')
        path, action = folder / options.pop("path"), options.pop("action", "block")
        check_choice("action", action, ("block", "allow"))
        entries = read_lexicon(path, options.pop("language", None), options.pop("encoding", None))
        with within(path):
            chosen = select(entries, **{"proposed": False, **options})
        bare = tuple(replace(entry, senses=(), frequencies=()) for entry in chosen)
        return cls(action, hashlib.sha256(ascii(bare).encode()).hexdigest(), bare)


def select(
    entries: list[Entry],
    min_severity: float | None = None,
    categories: list[str] | None = None,
    proposed: bool = True,
) -> list[Entry]:
    """The entries with a sense that is so severe and in one of the categories. Never none."""
    wanted = set(categories_in(map(str, categories or ())))
    for name in wanted:
        check_choice("category", name, CATEGORIES)
    if min_severity is not None and not 1 <= min_severity <= 5:
        raise InputError(f"the least severity is {min_severity}: give a number from 1 to 5")
    usable = [entry for entry in entries if entry.status != "rejected"]
    if not usable:
        raise InputError("the lexicon has no entries, or only rejected ones: add some")
    if not (usable := [entry for entry in usable if proposed or entry.status == "accepted"]):
        raise InputError(
            "every entry is only proposed: accept some, or say proposed = true to use them all"
        )
    if not wanted and min_severity is None:
        return usable
    chosen = [
        entry
        for entry in usable
        if any(
            (sense.severity or 0) >= (min_severity or 0)
            and (not wanted or wanted.intersection(sense.categories))
            for sense in entry.senses
        )
    ]
    if not chosen:
        asked = [f"a severity of {min_severity:g} or more"] if min_severity else []
        asked += [f"the category {' or '.join(map(repr, sorted(wanted)))}"] if wanted else []
        raise InputError(
            f"no entry has {' and '.join(asked)}: "
            "give some entries that in the lexicon, or drop the condition"
        )
    return chosen
