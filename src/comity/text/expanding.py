"""Turn each character of a batch of texts into its readings: none, one or several."""

from typing import NamedTuple

import numpy as np

from comity.arrays import Codes, Flags, Ints, Places
from comity.kernels import inline, kernel
from comity.text import letters
from comity.text.letters import FOREIGN, READING, Readings
from comity.text.markup.resolve import Packed

PADDING = 8  # Spaces around each text, so that a short look either way needs no bounds check.
LONGEST_WORD = 48


class Expanded(NamedTuple):
    """Text `t` is `read[firsts[t]:firsts[t + 1] - PADDING]`."""

    read: Readings
    offsets: Ints  # For each reading, its character's in the text.
    firsts: Places
    foreign: Flags  # For each text, whether it has letters of an alphabet with look-alikes.


def expand(packed: Packed) -> Expanded:
    texts, characters = len(packed.starts), int((packed.ends - packed.starts).sum())
    firsts, foreign = np.empty(texts + 1, np.intp), np.empty(texts, np.bool_)
    room = characters + characters // 8 + PADDING * (texts + 1)
    while True:
        read, offsets = np.empty(room, READING), np.empty(room, np.int32)
        if not _expand(*packed, letters.PLACES, letters.READINGS, read, offsets, firsts, foreign):
            letters.learn(np.unique(packed.codes[letters.PLACES[packed.codes] == 0]).tolist())
        elif firsts[-1] <= room:
            return Expanded(read[: firsts[-1]], offsets, firsts, foreign)
        room = max(room, firsts[-1])


@kernel
def _expand(
    codes: Codes,
    starts: Places,
    ends: Places,
    places: Ints,
    readings: Readings,
    read: Readings,
    offsets: Ints,
    firsts: Places,
    foreign: Flags,
) -> bool:
    """Say whether every character has been learnt. Readings that find no room are only counted."""
    known, copies = readings.view(np.int64), read.view(np.int64)  # Numba copies a record bytewise.
    space = copies[:PADDING] = known[places[32] >> 5]
    at, last, learnt = PADDING, len(read) - 1, True
    for text in range(len(starts)):
        firsts[text], own = at, codes[starts[text] : ends[text]]
        for offset in range(len(own)):
            place, to = places[own[offset]], np.uint64(min(at, last))
            if place & 31 == 1:
                copies[to], offsets[to], at = known[np.uint64(place >> 5)], offset, at + 1
                continue
            learnt &= place != 0
            for row in range(place >> 5, (place >> 5) + (place & 31)):
                copies[min(at, last)], offsets[min(at, last)], at = known[row], offset, at + 1
        if at + PADDING <= len(read):
            for gap in range(PADDING):
                copies[np.uint64(at + gap)] = space
            offsets[at], foreign[text] = len(own), _count_plain(read[firsts[text] : at])
        at += PADDING
    firsts[-1] = at
    return learnt


@inline
def _count_plain(text: Readings) -> bool:
    """Turn each `plain` into a count, and say whether any letter is `FOREIGN`."""
    plain = following = beyond = kinds = 0
    for at in range(len(text) - 1, -1, -1):
        reading = text[np.uint64(at)]
        stretched = (reading.first == following) & (reading.first == beyond)
        plain = (plain + 1) * (reading.plain > stretched)
        reading.plain = min(plain, LONGEST_WORD)
        following, beyond, kinds = reading.first, following, kinds | 1 << reading.kind
    return bool(kinds & 1 << FOREIGN)
