"""Near duplicates: texts that share most of their runs of four characters.

MinHash bands propose earlier texts to compare with, and the exact Jaccard similarity decides.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from comity.arrays import Codes, Flags, Ints
from comity.data.copies import without_signs
from comity.kernels import kernel
from comity.text.normalise import Words

Letters = NDArray[np.uint16]
Shingles = NDArray[np.uint64]

LEAST_SIMILARITY = 0.7  # Below this, the bands miss too many pairs.
_BANDS, _ROWS = 12, 4
_MOST_COMPARED = 8  # In each band, which bounds the time on many texts of one template.
_SLACK = 0.25  # How far under the true similarity the signatures' estimate may fall.
_SEEDS = np.random.default_rng(0).integers(1 << 32, size=_BANDS * _ROWS, dtype=np.uint32)
_SEEDS |= 1


class Forms(NamedTuple):
    """Texts as their words alone, one after another, without handles, links and punctuation."""

    letters: Letters
    lengths: Ints


def forms_of(words: Words) -> Forms:
    words = without_signs(words)
    spaced = np.insert(words.codes, words.bounds[1:], 32)
    lengths = np.diff(words.bounds[words.firsts] + words.firsts)
    return Forms((spaced ^ (spaced >> 16 << 11)).astype(np.uint16), lengths)


def near_duplicates(batches: Sequence[Forms], skipped: Flags, similarity: float) -> Flags:
    """Whether each text is that similar to an earlier one that is kept."""
    letters = np.concatenate([batch.letters for batch in batches])
    bounds = np.append(0, np.concatenate([batch.lengths for batch in batches]).cumsum())
    return _near_duplicates(letters, bounds, skipped, similarity, _SEEDS)


@kernel
def _near_duplicates(
    letters: Letters, bounds: NDArray[np.int64], skipped: Flags, similarity: float, seeds: Codes
) -> Flags:
    count = len(skipped)
    size = 2 * count + 1
    signatures = np.zeros((count, _BANDS * _ROWS), np.uint8)
    latest = np.full((_BANDS, size), -1, np.int32)  # The last kept text of each bucket,
    earlier = np.empty((count, _BANDS), np.int32)  # and the one before each text in its own.
    compared = np.full(count, -1, np.int32)
    least = np.empty(_BANDS * _ROWS, np.uint32)
    buckets = np.empty(_BANDS, np.int64)
    found = np.zeros(count, np.bool_)
    for text in range(count):
        if skipped[text]:
            continue
        own = _shingles(letters[bounds[text] : bounds[text + 1]])
        _min_hashes(own, seeds, least)
        for place in range(len(least)):
            signatures[text, place] = (least[place] >> 8) & 255
        for band in range(_BANDS):
            key = np.int64(0)
            for place in range(band * _ROWS, (band + 1) * _ROWS):
                key = (key * 1_000_003 + np.int64(least[place])) % size
            buckets[band] = key
            other, left = latest[band, key], _MOST_COMPARED
            while other >= 0 and left and not found[text]:
                if compared[other] != text:
                    compared[other], same = text, 0
                    for place in range(len(least)):
                        same += signatures[text, place] == signatures[other, place]
                    if same >= (similarity - _SLACK) * len(least):
                        theirs = _shingles(letters[bounds[other] : bounds[other + 1]])
                        found[text] = _jaccard(own, theirs) >= similarity - 1e-9
                other, left = earlier[other, band], left - 1
        for band in range(0 if found[text] else _BANDS):
            earlier[text, band], latest[band, buckets[band]] = latest[band, buckets[band]], text
    return found


@kernel
def _shingles(letters: Letters) -> Shingles:
    """The four letters that end at each place, packed in one number."""
    shingles, packed = np.empty(len(letters), np.uint64), np.uint64(32)
    for at in range(len(letters)):
        shingles[at] = packed = packed << np.uint64(16) | np.uint64(letters[at])
    return shingles


@kernel
def _min_hashes(shingles: Shingles, seeds: Codes, least: Codes) -> None:
    least[:] = 0xFFFFFFFF
    for shingle in shingles:
        mixed = (shingle ^ shingle >> np.uint64(29)) * np.uint64(0x9E3779B97F4A7C15)
        hashed = np.uint32(mixed >> np.uint64(32))
        for place in range(len(seeds)):
            least[place] = min(least[place], np.uint32(hashed * seeds[place]))


@kernel
def _jaccard(one: Shingles, other: Shingles) -> float:
    """By one hash table, whose marks say which of the two hold each shingle."""
    size = 2 * (len(one) + len(other)) + 1
    keys, marks = np.zeros(size, np.uint64), np.zeros(size, np.uint8)
    both = either = 0
    for mark, shingles in ((1, one), (2, other)):
        for shingle in shingles:
            mixed = (shingle * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(32)
            slot = np.int64((mixed * np.uint64(size)) >> np.uint64(32))
            while marks[slot] and keys[slot] != shingle:
                slot = (slot + 1) % size
            either += marks[slot] == 0
            both += marks[slot] == 1 and mark == 2
            keys[slot], marks[slot] = shingle, marks[slot] | mark
    return both / either if either else 1.0
