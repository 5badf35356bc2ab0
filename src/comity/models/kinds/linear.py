"""The `linear` and `stream` kinds: a weight for each known n-gram, over the text's length."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import safetensors.numpy

from comity.arrays import Floats, Ints, Longs
from comity.kernels import kernel
from comity.models.folder import WEIGHTS, Files
from comity.models.grams import BUCKETS, check_longest, hash_grams
from comity.models.weights import read_arrays

LEAST_SQUARE = 1.0  # Added to a text's squared length, so that one faint n-gram stays faint.


class Weights(NamedTuple):
    """Row `r + 1` of `table` is for `buckets[r]`, and row 0 for every other n-gram.

    For each output, a row has the n-gram's weight and what it adds to the text's squared length.
    `longest` gives the longest n-grams, in characters and in words.
    """

    longest: Ints
    buckets: Ints
    table: Floats
    bias: Floats

    def saved(self, name: str = WEIGHTS) -> dict[str, bytes]:
        return {name: safetensors.numpy.save(self._asdict())}


class Linear:
    def __init__(self, weights: Weights) -> None:
        self.weights, self._rows = weights, rows_of(weights.buckets)

    def __call__(self, texts: Sequence[str]) -> Floats:
        longest, _, table, bias = self.weights
        batches = hash_grams(texts, *longest.tolist())
        return np.concatenate([_score(*grams, self._rows, table) for grams in batches]) + bias


def load(files: Files, name: str = WEIGHTS) -> Linear:
    try:
        weights = Weights(
            **{part: array.copy() for part, array in read_arrays(files, name).items()}
        )
    except TypeError as error:
        raise files.damaged(name) from error
    longest, buckets, table, bias = weights
    outputs = len(files.manifest.outputs)
    if not (
        [array.dtype for array in weights] == [np.int32, np.int32, np.float32, np.float32]
        and (longest.shape, table.shape, bias.shape)
        == ((2,), (buckets.size + 1, outputs, 2), (outputs,))
        and ((buckets >= 0) & (buckets < BUCKETS)).all()
    ):
        raise files.damaged(name)
    check_longest(*longest)
    return Linear(weights)


def rows_of(buckets: Ints) -> Ints:
    """For every bucket, its row in a table that knows only these."""
    rows = np.zeros(BUCKETS, np.int32)
    rows[buckets] = np.arange(1, len(buckets) + 1)
    return rows


@kernel
def _score(amounts: Floats, buckets: Ints, firsts: Longs, rows: Ints, table: Floats) -> Floats:
    own = rows[buckets]
    logits = np.empty((len(firsts) - 1, table.shape[1]), np.float32)
    for text in range(len(logits)):
        for output in range(table.shape[1]):
            total, square = 0.0, LEAST_SQUARE
            for at in range(firsts[text], firsts[text + 1]):
                total += amounts[at] * table[own[at], output, 0]
                square += amounts[at] ** 2 * table[own[at], output, 1]
            logits[text, output] = total / np.sqrt(square)
    return logits
