"""Rule out, without a Python step for each, the words that cannot be a lexicon's."""

from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

from comity.arrays import Codes, Flags, Ints
from comity.kernels import kernel
from comity.text.normalise import Words

LEET = str.maketrans("l01345789", "ioieastbg")  # The normaliser leaves 9, and reads every 1 as i.
_FOLDED = np.array([LEET.get(code, code) for code in range(128)], np.uint32)
_STAR, _APOSTROPHE = map(ord, "*'")
_WHOLE, _PREFIX = 1, 2
_FACTOR = 0x2545F4914F6CDD1D

Marks = NDArray[np.uint8]


class Sieve:
    """A Bloom filter of outlines: words up to any apostrophe, without leetspeak or double letters.

    A masked word always passes.
    """

    def __init__(self, whole: Collection[str], prefixes: Collection[str]) -> None:
        self._marks = np.zeros(1 << (len(whole) + len(prefixes) + 999).bit_length() + 4, np.uint8)
        for keys, mark in ((whole, _WHOLE), (prefixes, _PREFIX)):
            codes = np.frombuffer("".join(keys).encode("utf-32-le"), np.uint32).copy()
            _sift(codes, np.cumsum([0, *map(len, keys)], dtype=np.int32), self._marks, mark)

    def passes(self, words: Words) -> Flags:
        return _sift(words.codes, words.bounds, self._marks, 0)


@kernel
def _sift(codes: Codes, bounds: Ints, marks: Marks, added: int) -> Flags:
    """Whether each word may be marked. It then gets the mark `added`."""
    passes = np.zeros(len(bounds) - 1, np.bool_)
    for word in range(len(passes)):
        slot, previous, passed = 0, 0, False
        for at in range(bounds[word], bounds[word + 1]):
            code = _FOLDED[codes[at]] if codes[at] < 128 else codes[at]
            if code == _APOSTROPHE:
                break
            if code != previous:
                slot, previous = ((slot << 21 ^ code) * _FACTOR >> 32) & (len(marks) - 1), code
                passed |= code == _STAR or marks[slot] >= _PREFIX
        passes[word] = passed or marks[slot] > 0
        if added:
            marks[slot] |= added
    return passes
