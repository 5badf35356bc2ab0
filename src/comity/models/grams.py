"""The input of `linear` and `stream`: each text's hashed character and word n-grams."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from comity.arrays import Codes, Floats, Ints, Longs
from comity.errors import InputError
from comity.kernels import inline, kernel
from comity.text.normalise import normalise

BUCKETS = 1 << 22
_PRIME, _HALF, _SPARE_BITS = np.uint64(0x9E3779B97F4A7C15), np.uint64(32), np.uint64(64 - 22)
_CHARACTER_SEED, _WORD_SEED = np.uint64(11), np.uint64(13)
_LONGEST, _BATCH = 8, 2048


class Grams(NamedTuple):
    """Text `t` has the distinct `buckets[firsts[t]:firsts[t + 1]]`, each 1 + ln(count) heavy."""

    amounts: Floats
    buckets: Ints
    firsts: Longs


def hash_grams(texts: Sequence[str], characters: int, words: int) -> Iterator[Grams]:
    """Runs of up to so many `characters` of a word and the spaces around it, and of `words`.

    The texts come in batches, which bounds the memory.
    """
    for start in range(0, len(texts), _BATCH):
        codes, bounds, _, _, firsts = normalise(texts[start : start + _BATCH])
        amounts, buckets, sizes = _hash_grams(codes, bounds, firsts, characters, words)
        yield Grams(amounts, buckets, np.append(0, sizes.cumsum()))


def check_longest(characters: int, words: int) -> None:
    if min(characters, words) < 0 or not 0 < max(characters, words) <= _LONGEST:
        raise InputError(f"characters and words must be from 0 to {_LONGEST}, and not both 0")


@inline
def _mix(state: np.uint64, code: int) -> np.uint64:
    state = (state ^ np.uint64(code)) * _PRIME
    return state ^ (state >> _HALF)


@kernel
def _hash_grams(
    codes: Codes, bounds: Ints, firsts: Ints, characters: int, words: int
) -> tuple[Floats, Ints, Ints]:
    counts = firsts[1:] - firsts[:-1]
    rooms = characters * (bounds[firsts[1:]] - bounds[firsts[:-1]] + counts) + words * counts
    buckets, amounts = np.empty(rooms.sum(), np.int32), np.empty(rooms.sum(), np.float32)
    sizes = np.zeros(len(counts), np.int32)
    table = np.empty(4 * rooms.max() + 2 if len(rooms) else 0, np.int32)
    used = 0
    for text in range(len(counts)):
        found = used
        for word in range(firsts[text], firsts[text + 1]):
            start, end = bounds[word], bounds[word + 1]
            for first in range(start - 1, end):
                state = _CHARACTER_SEED
                for at in range(first, min(first + characters, end + 1)):
                    state = _mix(state, codes[at] if start <= at < end else 32)
                    buckets[found] = state >> _SPARE_BITS
                    found += at >= start
            state = _WORD_SEED
            for following in range(word, min(word + words, firsts[text + 1])):
                for at in range(bounds[following], bounds[following + 1]):
                    state = _mix(state, codes[at])
                state = _mix(state, 32)
                buckets[found] = state >> _SPARE_BITS
                found += 1
        sizes[text] = _count(buckets[used:found], amounts[used:found], table)
        used += sizes[text]
    return amounts[:used], buckets[:used], sizes


@inline
def _count(buckets: Ints, amounts: Floats, table: Ints) -> int:
    """Move the distinct buckets to the front, and give their number."""
    slots = 2
    while slots < 2 * len(buckets):
        slots *= 2
    for slot in range(slots):
        table[slot] = -1
    distinct = 0
    for bucket in buckets:
        slot = bucket & (slots - 1)
        while table[slot] >= 0 and buckets[table[slot]] != bucket:
            slot = (slot + 1) & (slots - 1)
        if table[slot] < 0:
            table[slot], buckets[distinct], amounts[distinct] = distinct, bucket, 0
            distinct += 1
        amounts[table[slot]] += 1
    for index in range(distinct):
        if amounts[index] > 1:
            amounts[index] = 1 + np.log(amounts[index])
    return distinct
