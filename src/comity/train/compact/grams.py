"""The hashed n-gram tables in training: millions of rows, of which a step touches a few."""

import numpy as np
from numpy.typing import NDArray

from comity.arrays import Codes, Flags, Floats, Ints
from comity.kernels import kernel
from comity.models.features import Features

DROPOUT = 0.33


class Table:
    """Sums of hashed rows, learnt by Adagrad with one step size a row.

    `caution` starts each row's sum of squared gradients, so that a rare n-gram moves little.
    """

    def __init__(self, rows: int, width: int, rate: float, caution: float) -> None:
        self.values = np.zeros((rows, width), np.float32)
        self._squares = np.full(rows, caution, np.float32)
        self._rate = rate

    def restore(self, steps: NDArray[np.int8], scales: Floats) -> None:
        """The reverse of `quantised`."""
        self.values = steps.reshape(len(steps), -1) * (scales / np.float32(1 - DROPOUT))
        self._squares = np.full(len(steps), self._squares[0])

    def look_up(self, grams: tuple[Codes, Ints]) -> Floats:
        return _look_up(self.values, *grams)

    def update(self, grams: tuple[Codes, Ints], gradients: Floats, decay: float) -> None:
        _update(self.values, self._squares, *grams, gradients, self._rate * decay)

    def quantised(self) -> tuple[NDArray[np.int8], Floats]:
        """Int8 values and each column's scale, for n-grams that are no longer dropped."""
        steps = np.maximum(np.abs(self.values).max(axis=0), 1e-9) / 127
        return np.rint(self.values / steps).astype(np.int8), steps * np.float32(1 - DROPOUT)


def sample_grams(features: Features, words: Ints, rng: np.random.Generator) -> tuple[Codes, Ints]:
    """The n-grams of these distinct words, with the hash of each dropped one set to 0."""
    counts = features.bounds[words + 1] - features.bounds[words]
    kept = rng.random(counts.sum(), np.float32) >= DROPOUT
    return _gather(features.hashes, features.bounds, words, kept)


@kernel
def _gather(hashes: Codes, bounds: Ints, words: Ints, kept: Flags) -> tuple[Codes, Ints]:
    chosen, cuts = np.empty(len(kept), np.uint32), np.zeros(len(words) + 1, np.int32)
    used = 0
    for index, word in enumerate(words):
        for at in range(bounds[word], bounds[word + 1]):
            chosen[used] = hashes[at] * kept[used]
            used += 1
        cuts[index + 1] = used
    return chosen, cuts


@kernel
def _look_up(values: Floats, hashes: Codes, bounds: Ints) -> Floats:
    sums = np.zeros((len(bounds) - 1, values.shape[1]), np.float32)
    for word in range(len(sums)):
        share = np.float32(1 / np.sqrt(bounds[word + 1] - bounds[word]))
        for at in range(bounds[word], bounds[word + 1]):
            if hashes[at]:
                row = np.int64(hashes[at]) * len(values) >> 32
                for column in range(values.shape[1]):
                    sums[word, column] += share * values[row, column]
    return sums


@kernel
def _update(
    values: Floats, squares: Floats, hashes: Codes, bounds: Ints, gradients: Floats, rate: float
) -> None:
    for word in range(len(gradients)):
        share = 1 / np.sqrt(bounds[word + 1] - bounds[word])
        square = 0.0
        for column in range(values.shape[1]):
            square += (share * gradients[word, column]) ** 2
        for at in range(bounds[word], bounds[word + 1]):
            if hashes[at]:
                row = np.int64(hashes[at]) * len(values) >> 32
                squares[row] += square
                step = np.float32(rate * share / np.sqrt(squares[row]))
                for column in range(values.shape[1]):
                    values[row, column] -= step * gradients[word, column]
