"""The ways to cut a user name into words."""

import re
import unicodedata
from functools import cache, lru_cache
from itertools import pairwise
from typing import NamedTuple

from comity.detect.names.people import are_names, known_names
from comity.lexicon.dictionary import dictionary_of
from comity.types import Span

Place = tuple[int, int]
# These read a name's shape, which has a character for each of its own. See `_shape`.
_RUNS = re.compile(r"[Aa]+|0+|e")
_AT_CAPITALS = re.compile(r"A+(?!a)|A?a+|0+|e")
_WITH_LEET = re.compile(r"A(?:[0$]{0,2}A)*(?![0$]{0,2}a)|[Aa](?:[0$]{0,2}a)*|0+|e")
_LEET_START, _LEET_END = re.compile(r"(?<![Aa0$])[0$]\Z"), re.compile(r"\$+|0(?![Aa0])")
_SHORT_WORDS = set("i u ur my me is in of to up an on it go no".split())
_SHORTEST_WORD, _LONGEST_WORD = 3, 20


class Reading(NamedTuple):
    name: str
    places: tuple[Place, ...]

    @property
    def words(self) -> list[str]:
        return [self.name[start:end] for start, end in self.places]

    @property
    def text(self) -> str:
        return " ".join(self.words)

    def in_name(self, span: Span) -> Span:
        """From a span of `text`."""
        origins = [at for start, end in self.places for at in range(start, end + 1)]
        start, end = origins[span.start], origins[span.end - 1] + 1
        return Span(start, end, self.name[start:end], span.score)

    def unjoined(self, sparing: bool = False) -> "Reading":
        """With words that were run together cut apart, wherever all of the pieces are known.

        `sparing` does not cut in two what is written like a surname, as `Hancock` is.
        """
        places: list[Place] = []
        for start, end in self.places:
            cuts = _cuts(word := self.name[start:end])
            if len(cuts) < 3 or (sparing and word.istitle() and len(cuts) == 3):
                places.append((start, end))
            else:
                places += pairwise(start + cut for cut in cuts)
        return Reading(self.name, tuple(places))


def readings(name: str) -> list[Reading]:
    """Cut at capitals, digits and signs; with digits as letters; and with joined words apart."""
    shape = _shape(name)
    split, runs = _cut(name, shape, _AT_CAPITALS), _cut(name, shape, _RUNS)
    found = [split, split.unjoined(sparing=True)]
    if "0" in shape or "$" in shape:
        found.append(_with_leet(name, shape))
    apart = runs.unjoined(sparing=True)  # Capitals need not mark words: `FUCKyou`, `fUcK`.
    if all(is_english(word) or word.isdigit() for word in apart.words):
        found.append(apart)
    elif len("".join(split.words)) <= 2 * len(split.places):
        found.append(runs)
    return list(dict.fromkeys(found))


def as_written(name: str) -> list[Reading]:
    """For a policy's lists, which may hold what the other readings cut apart."""
    return [Reading(name, ((0, len(name)),)), _cut(name, _shape(name), _RUNS)]


def is_english(word: str) -> bool:
    return word.lower() in _english_words()


@cache
def _english_words() -> set[str]:
    keys = english.all_keys() if (english := dictionary_of("en")) else ()
    return {*(key for key in keys if len(key) >= _SHORTEST_WORD), *_SHORT_WORDS}


@cache
def _known_pieces() -> set[str]:
    return _english_words().union(*known_names())


def _cut(name: str, shape: str, words: re.Pattern[str]) -> Reading:
    return Reading(name, tuple(map(re.Match.span, words.finditer(shape))))


def _with_leet(name: str, shape: str) -> Reading:
    """Digits inside a word are letters, as in `wh0r3`, but not beside a name, as in `shital4u`."""
    places: list[Place] = []
    for word in _WITH_LEET.finditer(shape):
        start, end = word.span()
        if places and start < places[-1][1]:
            continue
        pieces = [(start + each.start(), start + each.end()) for each in _RUNS.finditer(word[0])]
        if any(are_names(Reading(name, tuple(pieces)).unjoined().words)):
            places += pieces
            continue
        has_leet = word[0].strip("Aa") or "$" in shape[max(start - 1, 0) : end + 1]
        if has_leet and word[0][0] in "Aa":
            start -= bool(_LEET_START.search(shape, 0, start))
            end += len(after[0]) if (after := _LEET_END.match(shape, end)) else 0
        if places and start < places[-1][1]:
            places.pop()
        places.append((start, end))
    return Reading(name, tuple(places))


def _shape(name: str) -> str:
    """`A` for a capital, `a` for another letter, `0` for a digit, `$` for a sign that may stand
    for a letter, `e` for an emoji, and a space for the rest."""
    shape = " "
    for at, character in enumerate(name):
        kind = unicodedata.category(character)
        if character.isupper() or character.islower() or kind[0] == "L":
            shape += "A" if character.isupper() else "a"
        elif kind[0] == "M" or kind == "Cf" or character in "'’":
            shape += shape[-1] if shape[-1] in "Aa" else " "
        elif character == "$" or (character in "@!*" and 0 < at < len(name.rstrip("!*"))):
            shape += "$"
        else:
            shape += {"Nd": "0", "So": "e"}.get(kind, " ")
    return shape[1:]


@lru_cache(4096)
def _cuts(word: str) -> tuple[int, ...]:
    """The ends of the fewest English words and people's names that make up the word, or none."""
    if not (word.isascii() and word.isalpha()):
        return ()
    pieces, spelt = _known_pieces(), word.lower()
    if spelt in pieces and len(word) <= _LONGEST_WORD:
        return 0, len(word)
    best: dict[int, tuple[int, ...]] = {0: (0,)}
    for end in range(1, len(word) + 1):
        ways = [
            (*best[start], end)
            for start in range(max(end - _LONGEST_WORD, 0), end)
            if start in best and spelt[start:end] in pieces
        ]
        if ways:
            best[end] = min(ways, key=len)
    cuts = best.get(len(word), ())
    return cuts if len(word) >= _SHORTEST_WORD * (len(cuts) - 1) else ()
