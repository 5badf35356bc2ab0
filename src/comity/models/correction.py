"""What a community's decisions add to a model's logits.

A few n-grams carry a weight each, and so does any window that those leave on the wrong side. The
model beneath stays as it was, so a text that shares none of them keeps its score.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from comity.arrays import Codes, Floats, Places, spread
from comity.models.features import Features, Windows

_SHARE_OF_PARTS = 0.7  # A word's n-grams together, beside 1 for the whole word.
_SIEVE_BITS = 18


class Entries(NamedTuple):
    """Sorted hashes, each with a weight for every output."""

    hashes: Codes
    weights: Floats

    def plus(self, other: "Entries") -> "Entries":
        hashes, places = np.unique(np.r_[self.hashes, other.hashes], return_inverse=True)
        return Entries(hashes, _sum_by(places, np.r_[self.weights, other.weights], len(hashes)))


class Correction:
    """A window of over `reach` words counts as that many, so that noise cannot pile up."""

    def __init__(self, grams: Entries, windows: Entries, reach: int) -> None:
        self.grams, self.windows, self.reach = grams, windows, reach
        self._sieve = np.zeros(1 << _SIEVE_BITS, bool)
        self._sieve[grams.hashes >> (32 - _SIEVE_BITS)] = True

    @classmethod
    def of(cls, arrays: dict[str, NDArray[np.generic]], outputs: int) -> "Correction":
        grams, windows = (
            Entries(
                arrays[f"{name}.hashes"].astype(np.uint32),
                arrays[f"{name}.weights"].astype(np.float32).reshape(-1, outputs),
            )
            for name in ("grams", "windows")
        )
        return cls(grams, windows, int(arrays["reach"].item()))

    def arrays(self) -> dict[str, NDArray[np.generic]]:
        return {
            f"{name}.{part}": array
            for name, entries in (("grams", self.grams), ("windows", self.windows))
            for part, array in entries._asdict().items()
        } | {"reach": np.array([self.reach])}

    def apply(self, features: Features, windows: Windows) -> tuple[Floats, Floats]:
        """What each window's logits gain by its words, and each distinct word's part in that."""
        likely = np.flatnonzero(self._sieve[features.hashes >> (32 - _SIEVE_BITS)])
        found, entries = _find(self.grams.hashes, features.hashes[likely])
        words, shares = gram_shares(features, likely[found])
        weights = self.grams.weights[entries] * shares[:, None]
        by_word = _sum_by(words, weights, len(features.bounds) - 1)

        owners, places = spread(windows.starts, windows.sizes)
        ids = features.ids[places]
        telling = np.flatnonzero(np.asarray(by_word.any(axis=1))[ids])
        gains = _sum_by(owners[telling], by_word[ids[telling]], len(windows.sizes))
        gains *= window_shares(windows, self.reach)[:, None]
        return gains, by_word

    def settle(self, logits: Floats, features: Features, windows: Windows) -> None:
        """Shift, in place, the logits of the windows that have a weight of their own."""
        found, entries = _find(self.windows.hashes, window_hashes(features, windows))
        logits[found] += self.windows.weights[entries]


def gram_shares(features: Features, grams: Places) -> tuple[Places, Floats]:
    """The distinct word of each of these n-grams, and its share. A word's script has none."""
    words = features.bounds.searchsorted(grams, "right") - 1
    ranks, counts = grams - features.bounds[words], np.diff(features.bounds)[words]
    shares = np.where(ranks > 1, _SHARE_OF_PARTS / np.sqrt(counts - 2), ranks == 0)
    return words, shares.astype(np.float32)


def window_shares(windows: Windows, reach: int) -> Floats:
    return (reach / np.maximum(windows.sizes, reach)).astype(np.float32)


def whole_words(features: Features) -> Codes:
    """The hash of each word of the batch."""
    return features.hashes[features.bounds[:-1]][features.ids]


def window_hashes(features: Features, windows: Windows) -> Codes:
    """Of each word with the one before it, so that their order counts."""
    wholes = whole_words(features)
    pairs = (wholes[1:] | 1) * (wholes[:-1] ^ (wholes[:-1] >> 7))
    sums = np.r_[0, 0, pairs, 0].astype(np.uint32).cumsum(dtype=np.uint32)
    ends = windows.starts + np.maximum(windows.sizes, 1)
    firsts = np.append(wholes, np.uint32(0))[windows.starts]
    hashes: Codes = (firsts + sums[ends] - sums[windows.starts + 1]) * (windows.sizes > 0)
    return hashes


def _find(known: Codes, hashes: Codes) -> tuple[Places, Places]:
    """Which of `hashes` are known, and where."""
    places = known.searchsorted(hashes)
    inside = np.flatnonzero(places < len(known))
    found = inside[known[places[inside]] == hashes[inside]]
    return found, places[found]


def _sum_by(places: Places, rows: Floats, count: int) -> Floats:
    sums = np.zeros((count, rows.shape[1]), np.float32)
    for column in np.flatnonzero(rows.any(axis=0)):
        sums[:, column] = np.bincount(places, rows[:, column], count)
    return sums
