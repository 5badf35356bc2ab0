"""The compact network's input: hashed n-grams of each distinct word, and windows over each text."""

from typing import NamedTuple

import numpy as np

from comity.arrays import Codes, Ints
from comity.kernels import inline, kernel
from comity.text.normalise import Words

WINDOW, STRIDE = 48, 36
_SHORTEST_GRAM, _LONGEST_GRAM = 2, 5
_START, _PRIME = np.uint64(0xCBF29CE484222325), np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)


class Features(NamedTuple):
    """Word `w` is distinct word `ids[w]`, and that has `hashes[bounds[id]:bounds[id + 1]]`."""

    ids: Ints
    hashes: Codes
    bounds: Ints


class Windows(NamedTuple):
    """Window `v` covers `sizes[v]` words from `starts[v]`. Text `t` has those from `firsts[t]`."""

    starts: Ints
    sizes: Ints
    firsts: Ints


def featurise(words: Words) -> Features:
    return Features(*_featurise(words.codes, words.bounds))


def cut_windows(words: Words) -> Windows:
    """Every text has a window, an empty one too. A long text's windows are full, and overlap."""
    return Windows(*_cut_windows(words.firsts))


@inline
def _mix(state: np.uint64, code: int) -> np.uint64:
    state = (state ^ np.uint64(code)) * _PRIME
    return state ^ (state >> _HALF)


@kernel
def _featurise(codes: Codes, word_bounds: Ints) -> tuple[Ints, Codes, Ints]:
    count = len(word_bounds) - 1
    slots = 16
    while slots < 2 * count:
        slots *= 2
    table = np.zeros(slots, np.int32)
    ids, samples = np.empty(count, np.int32), np.empty(count, np.int32)
    wholes = np.empty(count, np.uint64)
    distinct = room = 0
    for word in range(count):
        whole = _START
        for at in range(word_bounds[word], word_bounds[word + 1]):
            whole = _mix(whole, codes[at])
        slot = np.int64(whole >> _HALF) & (slots - 1)
        while table[slot] and wholes[table[slot] - 1] != whole:
            slot = (slot + 1) & (slots - 1)
        if not table[slot]:
            wholes[distinct], samples[distinct] = whole, word
            distinct += 1
            table[slot] = distinct
            room += _LONGEST_GRAM * (word_bounds[word + 1] - word_bounds[word] + 1)
        ids[word] = table[slot] - 1

    hashes, bounds = np.empty(room, np.uint32), np.zeros(distinct + 1, np.int32)
    used = 0
    for index in range(distinct):
        start, end = word_bounds[samples[index]], word_bounds[samples[index] + 1]
        hashes[used] = wholes[index] >> _HALF
        hashes[used + 1] = _mix(_PRIME, codes[start] >> 7) >> _HALF  # Its script, more or less.
        used += 2
        for first in range(start - 1, end):
            state = _HALF
            for at in range(first, min(first + _LONGEST_GRAM, end + 1)):
                code = codes[at] if start <= at < end else 32
                state = _mix(state, 48 if 48 <= code <= 57 else code)  # All digits are alike.
                if at - first >= _SHORTEST_GRAM - 1:
                    hashes[used] = state >> _HALF
                    used += 1
        bounds[index + 1] = used
    return ids, hashes[:used], bounds


@kernel
def _cut_windows(first_words: Ints) -> tuple[Ints, Ints, Ints]:
    texts = len(first_words) - 1
    room = texts + first_words[texts] // STRIDE + 1
    starts, sizes = np.empty(room, np.int32), np.empty(room, np.int32)
    firsts = np.zeros(texts + 1, np.int32)
    used = 0
    for text in range(texts):
        length = first_words[text + 1] - first_words[text]
        beyond = max(length - WINDOW, 0)
        steps = (beyond + STRIDE - 1) // STRIDE
        for step in range(steps + 1):
            starts[used] = first_words[text] + beyond * step // max(steps, 1)
            sizes[used] = length - beyond
            used += 1
        firsts[text + 1] = used
    return starts[:used], sizes[:used], firsts
