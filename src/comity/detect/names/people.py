"""Which words are people's names."""

import tomllib
from collections.abc import Sequence
from functools import cache
from importlib.resources import files


@cache
def known_names() -> tuple[set[str], set[str]]:
    """Those that are only names, and those that are also a rude word or a group's name."""
    lists = tomllib.loads((files(__package__) / "people.toml").read_text("utf-8"))
    given = (files("comity.text") / "given_names.txt").read_text("utf-8")
    doubtful = set(lists["doubtful"].split())
    return {*given.split(), *lists["plain"].split()} - doubtful, doubtful


def are_names(words: Sequence[str]) -> list[bool]:
    """`dick` is a name in `dick smith`, but neither alone nor in `big dick smith`."""
    plain, doubtful = known_names()
    spelt = [word.lower() for word in words]
    found = [word in plain for word in spelt]
    rest = [word for word in spelt if word not in plain and len(word) > 1 and not word.isdigit()]
    if any(found) and len(rest) == 1 and rest[0] in doubtful:
        return [True] * len(words)
    return found
