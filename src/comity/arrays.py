"""Short names for the array types that pass between modules."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Ints = NDArray[np.int32]
Longs = NDArray[np.int64]
Codes = NDArray[np.uint32]
Flags = NDArray[np.bool_]
Places = NDArray[np.intp]
CACHE_LINE = 64  # In bytes.


def aligned(array: NDArray[Any]) -> NDArray[Any]:
    """A copy that starts on a cache line, so that no load of a vector spans two."""
    room = np.empty(array.nbytes + CACHE_LINE, np.uint8)
    copy = np.ndarray(array.shape, array.dtype, room, -room.ctypes.data % CACHE_LINE)
    copy[...] = array
    return copy


def sigmoid(logits: Floats) -> Floats:
    probabilities: Floats = 1 / (1 + np.exp(-np.maximum(logits, -60)))
    return probabilities


def softmax(logits: Floats) -> Floats:
    weights = np.exp(logits - logits.max(axis=1, keepdims=True))
    probabilities: Floats = weights / weights.sum(axis=1, keepdims=True)
    return probabilities


def logit(probability: float) -> float:
    return math.log(probability / (1 - probability))


def spread(starts: NDArray[np.integer], sizes: NDArray[np.integer]) -> tuple[Places, Places]:
    """For every index of every run: the run's number, and the index."""
    owners = np.repeat(np.arange(len(sizes)), sizes)
    return owners, np.arange(len(owners)) + (starts - (sizes.cumsum() - sizes))[owners]
