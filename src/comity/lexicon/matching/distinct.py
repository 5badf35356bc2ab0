"""Number the distinct stretches of a long text, so that each is looked at once."""

import secrets
from collections.abc import Sequence
from itertools import chain, pairwise

import numpy as np
from numpy.typing import NDArray

from comity.arrays import Codes, Ints, Longs
from comity.kernels import kernel
from comity.text.normalise import Words
from comity.text.shown import without_markup

_FACTOR = secrets.randbits(63) | 1  # Random, so that no text can be made of colliding words.


def distinct(
    codes: Codes, starts: NDArray[np.integer], ends: NDArray[np.integer]
) -> tuple[Longs, list[str]]:
    """The number of each `codes[start:end]`, and the string that each number stands for."""
    slots = np.zeros(1 << (len(starts).bit_length() + 1), np.int32)
    numbers, bounds = np.empty(len(starts), np.int64), np.zeros(len(starts) + 1, np.int64)
    kept = np.empty(int((ends - starts).sum()), np.uint32)
    spans = np.array([starts, ends], np.int64)
    fixed = codes.view()
    fixed.flags.writeable = False  # As some are, or Numba would compile the kernel twice.
    cuts = bounds[: _number(fixed, spans, _FACTOR, slots, numbers, kept, bounds) + 1].tolist()
    run = kept[: cuts[-1]].tobytes().decode("utf-32-le", "surrogatepass")
    return numbers, [run[start:end] for start, end in pairwise(cuts)]


def as_written(texts: Sequence[str], words: Words, chosen: Longs) -> tuple[Longs, list[str]]:
    """The same for some of the texts' words, as they were before normalising."""
    texts, words = without_markup(texts, words)
    codes = np.frombuffer("".join(texts).encode("utf-32-le", "surrogatepass"), np.uint32)
    offsets = np.fromiter(chain([0], map(len, texts)), np.int64).cumsum()[words.texts_of(chosen)]
    return distinct(codes, offsets + words.starts[chosen], offsets + words.ends[chosen])


@kernel
def _number(
    codes: Codes,
    spans: Longs,
    factor: int,
    slots: Ints,
    numbers: Longs,
    kept: Codes,
    bounds: Longs,
) -> int:
    """A hash table whose slots hold a number plus one. New strings are copied to `kept`."""
    count, mask = 0, len(slots) - 1
    for index in range(len(numbers)):
        start, size = spans[0, index], spans[1, index] - spans[0, index]
        mixed = np.int64(0)
        for at in range(size):
            mixed = (mixed ^ (mixed >> 29) ^ np.int64(codes[start + at])) * factor
        slot = (mixed >> 32) & mask
        while slots[slot]:
            own, same = bounds[slots[slot] - 1], 0
            if bounds[slots[slot]] - own == size:
                while same < size and kept[own + same] == codes[start + same]:
                    same += 1
                if same == size:
                    break
            slot = (slot + 1) & mask
        if not slots[slot]:
            for at in range(size):
                kept[bounds[count] + at] = codes[start + at]
            bounds[count + 1] = bounds[count] + size
            count += 1
            slots[slot] = count
        numbers[index] = slots[slot] - 1
    return count
