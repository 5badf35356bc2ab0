"""Which of a lexicon's words a word of a text may be, and when it is only a look-alike."""

import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from comity.arrays import Flags
from comity.lexicon.dictionary import Dictionary
from comity.lexicon.matching.neighbours import LETTERS_FOR_EDITS, Neighbours, by_shape
from comity.lexicon.matching.sieve import LEET, Sieve
from comity.lexicon.spelling import in_latin, keys_of
from comity.text.normalise import Words

WAYS = ("listed", "inflected", "prefix", "part", "stretched", "leetspeak", "masked", "misspelt")
LISTED, INFLECTED, PREFIX, PART, STRETCHED, LEETSPEAK, MASKED, MISSPELT = range(len(WAYS))
_RUN = re.compile(r"(.)(?=\1)")
_SHORTEST_DISGUISED = 4
_LETTERS_WITHOUT_DICTIONARY = 7
_MOST_GUESSES = 8
_SERBIAN_MARKS = frozenset("čćšžđ")

Reading = tuple[int, int]  # The number of a `Word`, and the way in which it was found.
_NONE: list[Reading] = []


class Word(NamedTuple):
    """One word of a term. `way` is PREFIX, INFLECTED where it may inflect, or else LISTED.

    With `open_start`, other letters may come before it.
    """

    key: str
    written: str
    way: int
    dictionary: Dictionary | None
    open_start: bool = False


class Vocabulary:
    def __init__(self, words: Sequence[Word], distance: int) -> None:
        self._words, self._distance = words, distance
        self._dictionaries = {word.dictionary for word in words if word.dictionary}
        self._forms: dict[int, list[str]] = {}
        self._whole: dict[str, list[Reading]] = defaultdict(list)
        self._prefixes: dict[str, list[Reading]] = defaultdict(list)
        self._parts: list[tuple[int, str, bool]] = []  # Each with whether its end is open too.
        for number, (key, written, way, dictionary, open_start) in enumerate(words):
            if open_start:
                self._parts.append((number, key, way == PREFIX))
                continue
            if way == PREFIX:
                self._prefixes[key].append((number, PREFIX))
                continue
            self._whole[key].append((number, LISTED))
            if way == INFLECTED and dictionary:
                self._forms[number] = dictionary.inflections(dictionary.respell(written))
        keys = iter(keys_of([form for forms in self._forms.values() for form in forms]))
        for number, forms in self._forms.items():
            for key in {next(keys) for _ in forms} - {words[number].key}:
                self._whole[key].append((number, INFLECTED))
        self._sizes = sorted(set(map(len, self._prefixes)))
        self._sieve = Sieve(self._whole, self._prefixes)
        self._leet = {
            key.translate(LEET): key
            for key in self._whole
            if len(key) >= _SHORTEST_DISGUISED and ("l" in key or "g" in key) and key.isalpha()
        }

    def may_have(self, words: Words) -> Flags:
        """False for most of the words that have no reading."""
        if self._parts:
            return np.ones(len(words.starts), bool)
        passes = self._sieve.passes(words)
        if self._distance:
            passes |= np.diff(words.bounds) >= LETTERS_FOR_EDITS[0]
        return passes

    def read(self, keys: list[str], shortened: list[int]) -> list[list[Reading]]:
        """The words that each normalised word may be. `shortened`: it was once written longer."""
        readings = list(map(self._read, keys, shortened))
        if not self._distance:
            return readings
        near = self._misspelt([key for key, own in zip(keys, readings, strict=True) if not own])
        return [own or near.get(key, _NONE) for key, own in zip(keys, readings, strict=True)]

    def _read(self, key: str, shortened: int) -> list[Reading]:
        found = self._whole.get(key, _NONE)
        if not found:
            if not key.isalpha():
                found = self._with_signs(key)
            elif "i" in key and (meant := self._leet.get(key.replace("l", "i"))):
                found = self._as(LEETSPEAK, meant)
        if shortened:
            for meant in self._unstretched(key):
                found = found + self._as(STRETCHED, meant)
        for size in self._sizes:
            if size <= len(key) and key[:size] in self._prefixes:
                found = found + self._prefixes[key[:size]]
        for number, part, open_end in self._parts:
            if part in key and (open_end or key.removesuffix("'s").endswith(part)):
                found = [*found, (number, PART)]
        return found

    def is_other_word(self, written: str, key: str, number: int, way: int) -> bool:
        """Whether a word only looks like `number` once it is normalised: `pića` is not `piča`."""
        word, plain = self._words[number], written.lower()
        if way <= INFLECTED and (plain == word.written or plain in self._forms.get(number, ())):
            return False
        if way == MISSPELT:
            return written.istitle()  # A name, perhaps.
        if way == STRETCHED:
            return not any(_stretches(written, key, meant) for meant in self._unstretched(key))
        if way == LEETSPEAK:
            signs = sum(character.isdigit() or character in "!|" for character in written)
            return not 0 < signs <= len(written) / 2
        listed, spelling = in_latin(word.written), in_latin(written)
        if way > PREFIX or spelling == listed or (way == PREFIX and spelling.startswith(listed)):
            return False
        if not (dictionary := word.dictionary):
            marks = _SERBIAN_MARKS.intersection(listed)
            own = spelling[: len(listed)]
            return bool(marks and _SERBIAN_MARKS.intersection(own) - marks)
        lemma = dictionary.respell(word.written)
        if way == PREFIX:
            return not listed.isascii() and dictionary.lemma(written) is not None
        if dictionary.spell(written) in (lemma, *self._forms.get(number, ())):
            return False
        own_lemmas = {lemma, dictionary.lemma(lemma)}
        if known := dictionary.lemma(written):
            return known not in own_lemmas
        return spelling == key and bool(dictionary.lemmas_of_key(key) - own_lemmas)

    def _is_known(self, key: str) -> bool:
        return any(dictionary.has_key(key) for dictionary in self._dictionaries)

    def _as(self, way: int, key: str) -> list[Reading]:
        return [(number, way) for number, _ in self._whole.get(key, ())]

    def _with_signs(self, key: str) -> list[Reading]:
        plain = key[:-1] if key[-1] == "*" else key.removesuffix("'s")
        leet = self._leet.get(key.translate(LEET)) if "i" in key or "9" in key else None
        return (
            self._whole.get(plain)
            or list(dict.fromkeys(self._unmasked(key.removesuffix("'s"))))
            or (self._as(LEETSPEAK, leet) if leet else _NONE)
        )

    def _unstretched(self, key: str) -> list[str]:
        """The normaliser leaves one letter of a long run or two, and the word may have either."""
        single = _RUN.sub("", key)
        found = [
            each
            for each in (single, *self._with_doubles.get(single, ()))
            if each != key and each in self._whole and len(each) >= _SHORTEST_DISGUISED
        ]
        return [] if found and self._is_known(key) else found

    def _unmasked(self, key: str) -> Iterator[Reading]:
        """A star for each hidden letter. One star at the end marks a note or a correction."""
        stars = key.count("*")
        if stars > key.endswith("*") and len(key) - stars >= 2:
            candidates = self._by_shape.get((key[0], len(key)), ())
            shown = [(at, letter) for at, letter in enumerate(key) if letter != "*"]
            for at, letter in shown[:0:-1]:
                candidates = [each for each in candidates if each[at] == letter]
            listed = [each for each in candidates if self._whole[each][0][1] == LISTED]
            for each in (listed or candidates)[:_MOST_GUESSES]:
                yield from self._as(MASKED, each)

    def _misspelt(self, keys: list[str]) -> dict[str, list[Reading]]:
        """The closest word for each that no dictionary has, unless an ordinary one is as close."""
        unknown = {key for key in keys if len(key) >= LETTERS_FOR_EDITS[0] and "'" not in key}
        for dictionary in self._dictionaries:
            unknown -= dictionary.among(unknown)
        near = {
            key: meant
            for key, (meant, edits) in self._own.closest(unknown, self._distance).items()
            if edits <= bisect(LETTERS_FOR_EDITS, len(meant)) and not key.isdigit()
        }
        doubtful = [key for key, meant in near.items() if not _is_slip(key, meant)]
        rivalled = self._ordinary.closest(doubtful, 1) if doubtful else {}
        return {
            key: [
                (number, way)
                for number, way in self._as(MISSPELT, meant)
                if self._words[number].dictionary or len(meant) >= _LETTERS_WITHOUT_DICTIONARY
            ]
            for key, meant in near.items()
            if key not in rivalled
        }

    @cached_property
    def _own(self) -> Neighbours:
        return Neighbours(key for key in self._whole if len(key) >= LETTERS_FOR_EDITS[0])

    @cached_property
    def _ordinary(self) -> Neighbours:
        known = (key for dictionary in self._dictionaries for key in dictionary.all_keys())
        return Neighbours(key for key in known if key not in self._whole)

    @cached_property
    def _by_shape(self) -> dict[tuple[str, int], list[str]]:
        return by_shape(self._whole)

    @cached_property
    def _with_doubles(self) -> dict[str, list[str]]:
        keys = defaultdict(list)
        for key in filter(_RUN.search, self._whole):
            keys[_RUN.sub("", key)].append(key)
        return dict(keys)


def _stretches(written: str, key: str, meant: str) -> bool:
    """Whether each letter that only one of the two doubles was written three times or more."""
    plain = in_latin(written).translate(LEET)
    differing = set(_RUN.findall(key)) ^ set(_RUN.findall(meant))
    return all(3 * letter.translate(LEET) in plain for letter in differing)


def _is_slip(key: str, meant: str) -> bool:
    """Whether letters were only swapped, doubled, undoubled or crossed out."""
    crossed = len(key) == len(meant) and all(
        own == other or own in "x@#%" for own, other in zip(key, meant, strict=True)
    )
    return crossed or sorted(key) == sorted(meant) or _RUN.sub("", key) == _RUN.sub("", meant)
