"""A policy file as its tables, for code that follows it or writes it again."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from comity.errors import InputError
from comity.text.decoding import read_toml

Rules = dict[str, Any]


def read_rules(path: Path | None) -> Rules:
    """With each lexicon's path made absolute, so that the rules can be saved elsewhere."""
    if path is None:
        return {}
    rules = read_toml(path, "policy")
    for table in _lexicon_tables(rules):
        table["path"] = str(path.absolute().parent / table["path"])
    return rules


def lexicon_files(path: Path) -> list[Path]:
    """The files that a policy file names, as far as it can be read."""
    try:
        return [Path(table["path"]) for table in _lexicon_tables(read_rules(path))]
    except (InputError, KeyError, TypeError, AttributeError):
        return []


def shorten_paths(rules: Rules, folder: Path) -> None:
    """Name the lexicons that lie in `folder` without it, so that the folder can move."""
    for table in _lexicon_tables(rules):
        if (path := Path(table["path"])).parent == folder.absolute():
            table["path"] = path.name


def _lexicon_tables(rules: Rules) -> Iterator[Rules]:
    """The named policies' too. A bare path becomes a table."""
    for own in (rules, *rules.get("policies", {}).values()):
        for index, named in enumerate(own.get("lexicons", ())):
            own["lexicons"][index] = named if isinstance(named, dict) else {"path": named}
            yield own["lexicons"][index]
