"""The closest of many words to each of many others."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

LETTERS_FOR_EDITS = (5, 9)  # The shortest words that may be one edit away, and two.
_AT_ONCE = 500


class Neighbours:
    """A neighbour has the same first letter. To swap two letters is one edit."""

    def __init__(self, words: Iterable[str]) -> None:
        self._words = by_shape(words)

    def closest(self, words: Iterable[str], distance: int) -> dict[str, tuple[str, int]]:
        """For each word that has one, its closest neighbour and the number of edits."""
        from rapidfuzz.distance import OSA
        from rapidfuzz.process import cdist

        found = {}
        for (first, size), own in by_shape(words).items():
            limit = min(distance, bisect(LETTERS_FOR_EDITS, size))
            sizes = range(size - limit, size + limit + 1)
            choices = [each for other in sizes for each in self._words.get((first, other), ())]
            for start in range(0, len(own) if choices else 0, _AT_ONCE):
                some = own[start : start + _AT_ONCE]
                edits = cdist(some, choices, scorer=OSA.distance, dtype=np.uint8)
                for row in np.flatnonzero(edits.min(axis=1) <= limit).tolist():
                    best = edits[row].argmin()
                    found[some[row]] = choices[best], int(edits[row, best])
        return found


def by_shape(words: Iterable[str]) -> dict[tuple[str, int], list[str]]:
    """The words of each first letter and length."""
    groups = defaultdict(list)
    for word in words:
        groups[word[:1], len(word)].append(word)
    return dict(groups)
