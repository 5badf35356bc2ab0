"""Which words are inflected forms of people's names, which no dictionary lists."""

import re
import tomllib
import unicodedata
from collections.abc import Iterable, Iterator
from importlib.resources import files

from comity.lexicon.spelling import in_latin

_ACCENTS = re.compile("[\u0300-\u036f\u200c\u200d]")
_LAST_VOWEL = re.compile("[aeiouyяьы\u0bcd\u0bc1\u0c41\u0cc1\u0ccd\u0c4d\u0d4d]$")  # Or a virama.
_FLEETING_VOWEL = re.compile(r"(?<=[a-z]{2}[^aeiou])[ae](?=[cklr]$)")  # Petar, Petra; Marek, Marka
_LAST_CHILLU = str.maketrans("ൺൻർൽൾ", "ണനരലള")
_DRAVIDIAN = re.compile("[\u0b80-\u0d7f]+")  # Their endings pile up, and are too many to list.
_SHORTEST_NAME, _LONGEST_WORD = 3, 60


def _plain(word: str) -> str:
    bare = _ACCENTS.sub("", unicodedata.normalize("NFD", in_latin(word)))
    return bare.replace("đ", "dj").replace("ł", "l")


_LISTS = tomllib.loads((files(__package__) / "name_endings.toml").read_text("utf-8"))
_ENDINGS, _PREFIXES = (
    {_plain(part) for parts in _LISTS[kind].values() for part in parts.split()}
    for kind in ("endings", "prefixes")
)


def inflected_names(words: Iterable[str], names: Iterable[str]) -> dict[str, str]:
    """The name that each word is a form of, for those that are one. The longest stem wins."""
    whole = {_plain(name): name for name in sorted(names) if len(name) >= _SHORTEST_NAME}
    stems = {stem: name for plain, name in whole.items() for stem in _stems(plain)} | whole
    found = {}
    for word in words:
        if len(word) <= _LONGEST_WORD:
            plain = _plain(word)
            readings = [
                whole.get(plain),
                *map(stems.get, _without_ending(plain)),
                *(whole.get(plain[size:]) for size in (1, 2) if plain[:size] in _PREFIXES),
            ]
            if name := next(filter(None, readings), None):
                found[word] = name
    return found


def _stems(name: str) -> set[str]:
    return {_LAST_VOWEL.sub("", name), _FLEETING_VOWEL.sub("", name), name.translate(_LAST_CHILLU)}


def _without_ending(word: str) -> Iterator[str]:
    any_ending = _DRAVIDIAN.fullmatch(word)
    for size in range(len(word) - 1, 1, -1):
        if word[size:] in _ENDINGS or (any_ending and size >= _SHORTEST_NAME):
            yield word[:size]
