"""The compact network's input: hashed n-grams of each distinct word, and windows over each text."""

from typing import NamedTuple

import numpy as np

from comity.arrays import Codes, Flags, Ints
from comity.kernels import inline, kernel
from comity.text.normalise import Words

WINDOW, STRIDE = 48, 36
SENTENCE_ENDS = ".?!"
_SENTENCE_ENDS = tuple(map(ord, SENTENCE_ENDS))
LONG_TEXT, _LONG_SENTENCE, _CLOSE_UP, _CLOSE_STRIDE = 32, 20, 5, 3
_LONGEST_GRAM = 5  # The shortest is 2.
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
    close_ups: Flags
    fragments: Flags  # The close-ups that are only part of a sentence.


def featurise(words: Words) -> Features:
    return Features(*_featurise(words.codes, words.bounds))


def cut_windows(words: Words, long_text: int | None = None) -> Windows:
    """Every text has a window, an empty one too.

    Calm words can outweigh an insult in a wide window. So a text of over `long_text` words also
    gets close-ups: a window for each sentence, or several for a long one in a long text.
    """
    return Windows(*_cut_windows(words.codes, words.bounds, words.firsts, long_text or 0))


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
    distinct = room = longest = 0
    for word in range(count):
        whole = _START
        for at in range(word_bounds[word], word_bounds[word + 1]):
            whole = _mix(whole, codes[np.uint64(at)])
        slot = np.int64(whole >> _HALF) & (slots - 1)
        while table[slot] and wholes[table[slot] - 1] != whole:
            slot = (slot + 1) & (slots - 1)
        if not table[slot]:
            wholes[distinct], samples[distinct] = whole, word
            distinct += 1
            table[slot] = distinct
            size = word_bounds[word + 1] - word_bounds[word]
            room, longest = room + _LONGEST_GRAM * (size + 2), max(longest, size)
        ids[word] = table[slot] - 1

    hashes, bounds = np.empty(room, np.uint32), np.zeros(distinct + 1, np.int32)
    padded, used = np.full(longest + 1 + _LONGEST_GRAM, 32, np.uint32), 0
    for index in range(distinct):
        start, end = word_bounds[samples[index]], word_bounds[samples[index] + 1]
        hashes[used] = wholes[index] >> _HALF
        hashes[used + 1] = _mix(_PRIME, codes[start] >> 7) >> _HALF  # Its script, more or less.
        used += 2
        used = _hash_grams(codes[start:end], padded, hashes, used)
        bounds[index + 1] = used
    return ids, hashes[:used], bounds


@inline
def _hash_grams(word: Codes, padded: Codes, hashes: Codes, used: int) -> int:
    """Add the n-grams of a word with a space at each end. Those that run past its end are hashed
    too, and then overwritten, because a loop of fixed length is quicker."""
    for at, code in enumerate(word):
        padded[np.uint64(at + 1)] = 48 if 48 <= code <= 57 else code  # All digits are alike.
    padded[len(word) + 1] = 32
    for first in range(len(word) + 1):
        state = _mix(_HALF, padded[np.uint64(first)])
        for more in range(_LONGEST_GRAM - 1):
            state = _mix(state, padded[np.uint64(first + more + 1)])
            hashes[np.uint64(used + more)] = state >> _HALF
        used += min(_LONGEST_GRAM - 1, len(word) + 1 - first)
    return used


@inline
def _cover(found: Ints, used: int, start: int, length: int, size: int, stride: int) -> int:
    """Add full, overlapping windows over `length` words from `start`, or one that holds all."""
    beyond = max(length - size, 0)
    steps = (beyond + stride - 1) // stride
    for step in range(steps + 1):
        found[0, used + step] = start + beyond * step // max(steps, 1)
        found[1, used + step] = length - beyond
    return used + steps + 1


@kernel
def _cut_windows(
    codes: Codes, bounds: Ints, first_words: Ints, long_text: int
) -> tuple[Ints, Ints, Ints, Flags, Flags]:
    texts = len(first_words) - 1
    room = texts + first_words[texts] * (2 if long_text else 1) // 3 + 1
    found, close = np.empty((2, room), np.int32), np.zeros((2, room), np.bool_)
    firsts = np.zeros(texts + 1, np.int32)
    used = 0
    for text in range(texts):
        start, end = first_words[text], first_words[text + 1]
        wide = used = _cover(found, used, start, end - start, WINDOW, STRIDE)
        whole = end - start
        for word in range(start, end if 0 < long_text < whole else start):
            if codes[bounds[word]] in _SENTENCE_ENDS or word == end - 1:
                length = word + 1 - start
                if length > 1 and (length < whole or whole > LONG_TEXT):
                    size = _CLOSE_UP if length > _LONG_SENTENCE and whole > LONG_TEXT else length
                    first, used = used, _cover(found, used, start, length, size, _CLOSE_STRIDE)
                    close[1, first:used] = size < length
                start = word + 1
        close[0, wide:used] = True
        firsts[text + 1] = used
    return found[0, :used], found[1, :used], firsts, close[0, :used], close[1, :used]
