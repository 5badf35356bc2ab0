"""Count a word list's hits in texts."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl
from scipy.sparse import coo_array

from comity.arrays import Longs
from comity.features.terms import Term
from comity.lexicon.entries import Entry
from comity.lexicon.matcher import Matcher

NEAR = 3  # Words, on either side.
_ROW = 1 << 32  # A place is `row * _ROW + offset`, so that places sort in the order of reading.


class WordList:
    """Counts hits by category. A hit is the same whichever of the list's terms match there."""

    def __init__(self, terms: Sequence[Term], distance: int = 0) -> None:
        self.terms = terms
        entries = [Entry(term.lemma, term.language, forms=tuple(term.forms)) for term in terms]
        self._matcher = Matcher(entries, distance=distance)
        skipped = set(self._matcher.skipped)
        self._signs: dict[str, list[int]] = {}  # Such as `:)`, which the matcher has no word for.
        for number, term in enumerate(terms):
            for form in skipped.intersection([term.lemma, *term.forms]):
                self._signs.setdefault(form.rstrip("*").lower() or form, []).append(number)
        self.categories = list(dict.fromkeys(name for term in terms for name in term.categories))
        self._members = np.array(
            [[True, *(name in term.categories for name in self.categories)] for term in terms]
        )

    def hits(
        self, texts: Sequence[str], words: pl.DataFrame, you: pl.DataFrame
    ) -> tuple[Longs, Longs]:
        """Each text's hits, and those `NEAR` a word for "you". `you` has those of the `words`.

        The first column is for the whole list, and the others are for its categories.
        """
        found, signs = self._matcher.find(texts), self._find_signs(texts)
        entries = np.concatenate([found.entries, signs[:, 1]])
        places = np.concatenate([found.texts * _ROW + found.starts, signs[:, 0]])
        places, hit = np.unique(places, return_inverse=True)
        shape = len(places), len(self.terms)
        matched = coo_array((np.ones(len(hit), bool), (hit, entries)), shape=shape)
        members, rows = matched.tocsr() @ self._members, places // _ROW

        # With room between the rows, no word is near one of another row.
        starts = _places(words)
        at = starts.searchsorted(places) + rows * 2 * NEAR
        others = np.sort(starts.searchsorted(_places(you)) + you["row"].to_numpy() * 2 * NEAR)
        near = others.searchsorted(at + NEAR, "right") > others.searchsorted(at - NEAR)
        counts = np.zeros((2, len(texts), members.shape[1]), np.int64)
        np.add.at(counts[0], rows, members)
        np.add.at(counts[1], rows[near], members[near])
        return counts[0], counts[1]

    def _find_signs(self, texts: Sequence[str]) -> Longs:
        """The place and the term of each hit. A sign that ends in a letter must end a word."""
        longest_first = sorted(self._signs, key=len, reverse=True)
        pattern = "|".join(map(re.escape, longest_first))
        signs = re.compile(rf"(?!\B\w)(?!://)(?:{pattern})(?!(?<=\w)\w)", re.IGNORECASE)
        hits = [
            (row * _ROW + hit.start(), number)
            for row, text in enumerate(texts if pattern else ())
            for hit in signs.finditer(text)
            for number in self._signs.get(hit[0].lower(), ())
        ]
        return np.array(hits, np.int64).reshape(-1, 2)


def _places(words: pl.DataFrame) -> Longs:
    return np.asarray(words["row"].to_numpy() * _ROW + words["start"].to_numpy())
