"""Find a lexicon's entries in texts, as whole words and with their offsets in the original."""

from collections.abc import Iterable, Sequence
from itertools import accumulate, chain, pairwise
from typing import NamedTuple

import numpy as np

from comity.arrays import Flags, Longs, spread
from comity.errors import InputError
from comity.lexicon.dictionary import dictionary_of
from comity.lexicon.entries import Entry, check_language
from comity.lexicon.matching.distinct import as_written, distinct
from comity.lexicon.matching.vocabulary import (
    INFLECTED,
    LEETSPEAK,
    LISTED,
    MASKED,
    PREFIX,
    STRETCHED,
    Vocabulary,
    Word,
)
from comity.lexicon.matching.vocabulary import WAYS as WAYS
from comity.text.normalise import LINK, MENTION, Words, normalise
from comity.text.shown import without_markup

_BATCH_CHARACTERS = 4_000_000
_HARMLESS_EDGES = " \t\r\n*#'-"  # A term that loses anything else, such as `c++`, is another term.

_Term = tuple[int, list[Word], bool]  # Its entry, its words, and whether it is a hashtag.


class Matches(NamedTuple):
    """Match `m` is `texts[m]`'s characters from `starts[m]` to `ends[m]`, in the order of reading.

    `entries` index the matcher's entries, and `ways` index `WAYS`.
    """

    texts: Longs
    entries: Longs
    starts: Longs
    ends: Longs
    ways: Longs


class Matcher:
    """Safe to share between threads. A `*` at the start or the end of a term stands for any
    letters, and a term that starts with `#` matches only as a hashtag.

    `language` is for entries that have none. It brings a dictionary, which gives inflections and
    tells innocent words from misspellings. `distance` is the number of edits allowed, up to 2.
    Rejected entries match nothing, and nor do the terms in `skipped`: links, handles and signs.
    """

    def __init__(
        self,
        entries: Iterable[Entry | str],
        language: str | None = None,
        distance: int = 0,
        inflect: bool = True,
    ) -> None:
        if distance not in (0, 1, 2):
            raise InputError(f"The edit distance is {distance!r}: give 0, 1 or 2")
        check_language(language or "")
        self.entries = [Entry(each) if isinstance(each, str) else each for each in entries]
        self.skipped: list[str] = []
        numbers: dict[Word, int] = {}
        steps: dict[tuple[int, int], int] = {}  # A trie: from a state, by a word, to a state.
        finals = []
        for entry, words, is_hashtag in self._terms(language or "", inflect, distance):
            state = 0
            for word in words:
                step = state, numbers.setdefault(word, len(numbers))
                state = steps.setdefault(step, len(steps) + 1)
            finals.append((state, entry, is_hashtag))
        self._vocabulary = Vocabulary(list(numbers), distance)
        edges = np.array([state << 32 | word for state, word in steps] + [1 << 62], np.int64)
        self._targets = edges.argsort() + 1
        self._edges = edges[self._targets - 1]
        self._openings = self._after(np.zeros(len(numbers), np.int64), np.arange(len(numbers)))
        self._goes_on = np.bincount(edges[:-1] >> 32, minlength=len(edges)) > 0
        ends = np.array(sorted(set(finals)), np.int64).reshape(-1, 3)
        states, self._finals, self._hashtags = ends.T
        self._final_bounds = states.searchsorted(np.arange(len(edges) + 1))

    def find(self, texts: Sequence[str]) -> Matches:
        """Every match. A phrase and a word inside it both count, if both are entries."""
        sizes = np.fromiter(map(len, texts), np.int64, len(texts)).cumsum() // _BATCH_CHARACTERS
        parts = []
        for start, end in pairwise([0, *(np.flatnonzero(np.diff(sizes)) + 1), len(texts)]):
            batch = texts[start:end]
            words = normalise(batch)
            firsts, lasts, entries, ways = _best(self._search(batch, words))
            rows = words.texts_of(firsts) + start
            parts.append(np.stack([rows, entries, words.starts[firsts], words.ends[lasts], ways]))
        return Matches(*np.concatenate(parts, axis=1))

    def count(self, texts: Sequence[str]) -> Longs:
        return np.bincount(self.find(texts).texts, minlength=len(texts))

    def cover(self, texts: Sequence[str], words: Words, guesses: bool = True) -> Flags:
        """For each of the texts' normalised words, whether it is part of a match.

        The guesses are the masked and the misspelt words.
        """
        firsts, lasts, _, ways = self._search(texts, words)
        covered = np.zeros(len(words.starts), bool)
        if not guesses and len(ways):
            firsts, lasts = firsts[ways < MASKED], lasts[ways < MASKED]
        while len(firsts):
            covered[firsts] = True
            firsts, lasts = firsts[firsts < lasts] + 1, lasts[firsts < lasts]
        return covered

    def lemmas_over(
        self, texts: Sequence[str], words: Words, places: Longs
    ) -> list[tuple[int, str]]:
        """The entries that match over any of these words, once a text. The words are in order."""
        firsts, lasts, entries, _ = _best(self._search(texts, words))
        over = places.searchsorted(lasts, "right") > places.searchsorted(firsts)
        pairs = zip(words.texts_of(firsts[over]).tolist(), entries[over].tolist(), strict=True)
        return list(dict.fromkeys((row, self.entries[entry].lemma) for row, entry in pairs))

    def _terms(self, language: str, inflect: bool, distance: int) -> list[_Term]:
        terms = [
            (number, term, place == 0)
            for number, entry in enumerate(self.entries)
            if entry.status != "rejected"
            for place, term in enumerate((entry.lemma, *entry.forms, *entry.irregular))
        ]
        tags = {self.entries[number].language for number, _, _ in terms}
        dictionaries = {
            tag: dictionary_of(tag or language) if inflect or distance else None for tag in tags
        }
        stems = [_stem(term) for _, term, _ in terms]
        read = normalise(stems, placeholders=True)
        starts, ends = read.starts.tolist(), read.ends.tolist()
        keys = read.strings(0, len(starts))
        found = []
        for (number, term, is_lemma), stem, (first, last) in zip(
            terms, stems, pairwise(read.firsts.tolist()), strict=True
        ):
            if (
                first == last
                or (stem[: starts[first]] + stem[ends[last - 1] :]).strip(_HARMLESS_EDGES)
                or {LINK, MENTION}.intersection(keys[first:last])
            ):
                self.skipped.append(term)
                continue
            way = INFLECTED if is_lemma and inflect else LISTED
            dictionary = dictionaries[self.entries[number].language]
            words = [
                Word(keys[at], stem[starts[at] : ends[at]].lower(), way, dictionary)
                for at in range(first, last)
            ]
            if stem != term and term.endswith("*"):
                words[-1] = words[-1]._replace(way=PREFIX)
            if stem != term and term.startswith("*"):
                words[0] = words[0]._replace(open_start=True)
            found.append((number, words, stem[: starts[first]].endswith("#")))
        return found

    def _search(self, texts: Sequence[str], words: Words) -> Longs:
        """Four rows: each match's first and last word, its entry and its way."""
        found = [np.empty((4, 0), np.int64)]
        (places,) = self._vocabulary.may_have(words).nonzero()
        if not len(places):
            return found[0]
        own_kinds, keys = distinct(words.codes, words.bounds[places], words.bounds[places + 1])
        shortened = words.ends - words.starts > words.bounds[1:] - words.bounds[:-1]
        ever_shortened = np.bincount(own_kinds[shortened[places]], minlength=len(keys))
        readings = self._vocabulary.read(keys, ever_shortened.tolist())
        if not any(readings):
            return found[0]
        kinds = np.full(len(shortened), len(keys))  # A last kind, with no readings, for the rest.
        kinds[places] = own_kinds
        bounds = np.fromiter(accumulate(map(len, [*readings, ()]), initial=0), np.int64)
        flat = np.fromiter(chain.from_iterable(chain.from_iterable(readings)), np.int64)
        ends_text = np.zeros(len(kinds) + 1, bool)
        ends_text[words.firsts] = True

        # Walk the trie from every word at once, a word further in each round.
        firsts = places
        states = ways = np.zeros(len(places), np.int64)
        while len(places):
            opening = len(found) == 1
            walks, chosen = _spread(bounds, kinds[places])
            numbers, way, places = flat[2 * chosen], flat[2 * chosen + 1], places[walks]
            states = self._openings[numbers] if opening else self._after(states[walks], numbers)
            lone = way == LEETSPEAK  # Only the check of lone words can tell it from plain letters.
            fits = (states > 0) & ((way != STRETCHED) | shortened[places]) & (opening | ~lone)
            walks, places, states = walks[fits], places[fits], states[fits]
            firsts, ways = firsts[walks], np.maximum(ways[walks], way[fits])
            done, finals = _spread(self._final_bounds, states)
            if len(tags := self._hashtags[finals].nonzero()[0]):
                bare = tags[~_follow_hash(texts, words, firsts[done[tags]])]
                done, finals = np.delete(done, bare), np.delete(finals, bare)
            step = np.array([firsts[done], places[done], self._finals[finals], ways[done]])
            if opening and len(done):
                written = as_written(texts, words, step[0])
                step = step[:, ~self._other_words(*written, keys, bounds, flat, chosen[fits][done])]
            found.append(step)
            on = self._goes_on[states] & ~ends_text[places + 1] & ~lone[fits]
            firsts, places, states, ways = firsts[on], places[on] + 1, states[on], ways[on]
        return np.concatenate(found, axis=1)

    def _other_words(
        self,
        spelt: Longs,
        spellings: list[str],
        keys: list[str],
        bounds: Longs,
        flat: Longs,
        chosen: Longs,
    ) -> Flags:
        """Check lone words as they were written. A phrase is seldom met by chance."""
        cases, which = np.unique(spelt << 32 | chosen, return_inverse=True)
        spelt, chosen = np.divmod(cases, 1 << 32)
        kinds = bounds.searchsorted(chosen, "right") - 1
        columns = np.array([spelt, kinds, flat[2 * chosen], flat[2 * chosen + 1]])
        other = [
            self._vocabulary.is_other_word(spellings[spelling], keys[kind], number, way)
            for spelling, kind, number, way in columns.T.tolist()
        ]
        return np.array(other, bool)[which]

    def _after(self, states: Longs, words: Longs) -> Longs:
        """The state that each word leads to, or 0."""
        wanted = states << 32 | words
        edges = self._edges.searchsorted(wanted)
        return np.where(self._edges[edges] == wanted, self._targets[edges], 0)


def _stem(term: str) -> str:
    """Without its wildcards. A term with any other star, such as `f***`, is a masked word."""
    stem = term.removeprefix("*").removesuffix("*")
    return term if "*" in stem else stem


def _follow_hash(texts: Sequence[str], words: Words, places: Longs) -> Flags:
    texts, words = without_markup(texts, words)
    starts = zip(words.texts_of(places).tolist(), words.starts[places].tolist(), strict=True)
    return np.array([texts[row].endswith(("#", "＃"), 0, start) for row, start in starts], bool)


def _spread(bounds: Longs, groups: Longs) -> tuple[Longs, Longs]:
    """Pair each place in `groups` with every index from `bounds[group]` to the next bound."""
    return spread(bounds[groups], bounds[groups + 1] - bounds[groups])


def _best(found: Longs) -> Longs:
    """An entry matches a stretch of words once, and a guess only where nothing else does."""
    firsts, lasts, entries, ways = found
    stretches = (firsts << 10 | lasts - firsts) << 28  # Packed, as one key sorts far faster.
    order = np.argsort(stretches | entries << 3 | ways, kind="stable")
    order = order[np.diff((stretches | entries)[order], prepend=-1) != 0]
    order = order[np.argsort((stretches | ways)[order], kind="stable")]
    return found[:, order[(ways[order] < MASKED) | (np.diff(stretches[order], prepend=-1) != 0)]]
