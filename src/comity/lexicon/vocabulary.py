"""Which of a lexicon's words a word of a text may be, and when it is only a look-alike."""

import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from string import ascii_lowercase
from typing import NamedTuple

from comity.lexicon.dictionary import Dictionary
from comity.lexicon.spelling import in_latin, keys_of

WAYS = ("listed", "inflected", "prefix", "stretched", "leetspeak", "masked", "misspelt")
LISTED, INFLECTED, PREFIX, STRETCHED, LEETSPEAK, MASKED, MISSPELT = range(len(WAYS))
_DOUBLE = re.compile(r"([eoslgt])\1")  # The normaliser leaves two of these where there were more.
_RUN = re.compile(r"(.)(?=\1)")
_SHORTEST_DISGUISED = 4
_LEET = str.maketrans("l01345789", "ioieastbg")  # The normaliser leaves 9, and reads every 1 as i.
_LETTERS_FOR_EDITS = (5, 9)  # The shortest words that may be one edit away, and two.
_LETTERS_WITHOUT_DICTIONARY = 7
_MOST_GUESSES = 8
_SERBIAN_MARKS = frozenset("čćšžđ")

Reading = tuple[int, int]  # The number of a `Word`, and the way in which it was found.
_NONE: list[Reading] = []


class Word(NamedTuple):
    """One word of a term. `way` is PREFIX, INFLECTED where it may inflect, or else LISTED."""

    key: str
    written: str
    way: int
    dictionary: Dictionary | None


class Vocabulary:
    def __init__(self, words: Sequence[Word], distance: int) -> None:
        self._words, self._distance = words, distance
        self._dictionaries = {word.dictionary for word in words if word.dictionary}
        self._forms: dict[int, list[str]] = {}
        self._whole: dict[str, list[Reading]] = defaultdict(list)
        self._prefixes: dict[str, list[Reading]] = defaultdict(list)
        for number, (key, written, way, dictionary) in enumerate(words):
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
        self._openings = {key[: self._sizes[0]] for key in self._prefixes}
        self._leet = {
            key.translate(_LEET): key
            for key in self._whole
            if len(key) >= _SHORTEST_DISGUISED and ("l" in key or "g" in key) and key.isalpha()
        }

    def read(self, key: str, shortened: bool) -> list[Reading]:
        """The words that a normalised word may be. `shortened`: it was once written longer."""
        found = self._whole.get(key, _NONE)
        if not found:
            if not key.isalpha():
                found = self._with_signs(key)
            elif "i" in key and (meant := self._leet.get(key.replace("l", "i"))):
                found = self._as(LEETSPEAK, meant)
        if shortened and _DOUBLE.search(key):
            found = found + self._unstretched(key)
        if self._sizes and key[: self._sizes[0]] in self._openings:
            for size in self._sizes[: bisect(self._sizes, len(key))]:
                found = found + self._prefixes.get(key[:size], _NONE)
        return self._near(key) if self._distance and not found else found

    def is_other_word(self, written: str, key: str, number: int, way: int) -> bool:
        """Whether a word only looks like `number` once it is normalised: `pića` is not `piča`."""
        word, plain = self._words[number], written.lower()
        if way <= INFLECTED and (plain == word.written or plain in self._forms.get(number, ())):
            return False
        if way == MISSPELT:
            return written.istitle()  # A name, perhaps.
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
        leet = self._leet.get(key.translate(_LEET)) if "i" in key or "9" in key else None
        return (
            self._whole.get(plain)
            or list(dict.fromkeys(self._unmasked(key.removesuffix("'s"))))
            or (self._as(LEETSPEAK, leet) if leet else _NONE)
        )

    def _unstretched(self, key: str) -> list[Reading]:
        """`idioot`, which the matcher accepts only where it was written with more letters still."""
        shorter = {key[: at.start()] + key[at.start() + 1 :] for at in _DOUBLE.finditer(key)}
        found = [
            reading
            for each in sorted({*shorter, _DOUBLE.sub(r"\1", key)})
            if each in self._whole and len(each) >= _SHORTEST_DISGUISED
            for reading in self._as(STRETCHED, each)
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

    def _near(self, key: str) -> list[Reading]:
        """The closest word with the same first letter, for a word that no dictionary has."""
        if len(key) < _LETTERS_FOR_EDITS[0] or key.isdigit() or "'" in key or self._is_known(key):
            return []
        from rapidfuzz import process
        from rapidfuzz.distance import OSA

        edits = min(self._distance, bisect(_LETTERS_FOR_EDITS, len(key)))
        choices = [
            each
            for size in range(len(key) - edits, len(key) + edits + 1)
            for edge in _edges(key, size)
            for each in self._by_edge.get(edge, ())
        ]
        best = process.extractOne(key, choices, scorer=OSA.distance, score_cutoff=edits)
        if not best or best[1] > bisect(_LETTERS_FOR_EDITS, len(meant := best[0])):
            return []
        if not _is_slip(key, meant) and self._has_rival(key):
            return []
        return [
            (number, way)
            for number, way in self._as(MISSPELT, meant)
            if self._words[number].dictionary or len(meant) >= _LETTERS_WITHOUT_DICTIONARY
        ]

    def _has_rival(self, key: str) -> bool:
        """Whether an ordinary word is one edit away too, as `freedom` is from `feedom`."""
        letters = ["", *{*key, *(ascii_lowercase if key.isascii() else "")}]
        edits = {
            key[:at] + letter + key[at + cut :]
            for at in range(1, len(key) + 1)
            for letter in letters
            for cut in (0, 1)
        }
        known = (each for dictionary in self._dictionaries for each in dictionary.among(edits))
        return any(each not in self._whole for each in known)

    @cached_property
    def _by_shape(self) -> dict[tuple[str, int], list[str]]:
        keys = defaultdict(list)
        for key in filter(None, self._whole):
            keys[key[0], len(key)].append(key)
        return dict(keys)

    @cached_property
    def _by_edge(self) -> dict[tuple[str, int], list[str]]:
        keys = defaultdict(list)
        for key in self._whole:
            for edge in _edges(key, len(key)) if len(key) >= _LETTERS_FOR_EDITS[0] else ():
                keys[edge].append(key)
        return dict(keys)


def _edges(key: str, size: int) -> tuple[tuple[str, int], ...]:
    """One edit after the first letter leaves either the second letter or the last in place."""
    return (key[:2], size), (f"{key[0]}…{key[-1]}", size)


def _is_slip(key: str, meant: str) -> bool:
    """Whether letters were only swapped, doubled, undoubled or crossed out."""
    crossed = len(key) == len(meant) and all(
        own == other or own in "x@#%" for own, other in zip(key, meant, strict=True)
    )
    return crossed or sorted(key) == sorted(meant) or _RUN.sub("", key) == _RUN.sub("", meant)
