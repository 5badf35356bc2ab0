"""Turn each character of a batch of texts into its readings: none, one or several."""

from typing import NamedTuple

import numpy as np

from comity.arrays import Codes, Flags, Ints, Places
from comity.kernels import kernel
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
    firsts = np.empty(len(packed.starts) + 1, np.intp)
    if not _measure(*packed, letters.PLACES, firsts):
        letters.learn(np.unique(packed.codes[letters.PLACES[packed.codes] == 0]).tolist())
        _measure(*packed, letters.PLACES, firsts)
    read, offsets = np.empty(firsts[-1], READING), np.empty(firsts[-1], np.int32)
    foreign = np.empty(len(packed.starts), np.bool_)
    _expand(*packed, letters.PLACES, letters.READINGS, read, offsets, firsts, foreign)
    return Expanded(read, offsets, firsts, foreign)


@kernel
def _measure(codes: Codes, starts: Places, ends: Places, places: Ints, firsts: Places) -> bool:
    """Say where each text's readings begin, and whether every character has been learnt."""
    total, learnt = PADDING, True
    for text in range(len(starts)):
        firsts[text] = total
        for code in codes[starts[text] : ends[text]]:
            total, learnt = total + (places[code] & 31), learnt & (places[code] != 0)
        total += PADDING
    firsts[-1] = total
    return learnt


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
) -> None:
    """From the end of each text, so as to count the plain letters that follow."""
    known, copies = readings.view(np.int64), read.view(np.int64)  # Numba copies a record bytewise.
    space = copies[:PADDING] = known[places[32] >> 5]
    for text in range(len(starts)):
        end, offset = firsts[text + 1] - PADDING, ends[text] - starts[text]
        for gap in range(PADDING):
            copies[np.uint64(end + gap)] = space
        offsets[end] = offset
        place = rows = plain = following = beyond = look_alikes = 0
        for at in range(end - 1, firsts[text] - 1, -1):
            while not rows:
                offset -= 1
                place = places[codes[np.uint64(starts[text] + offset)]]
                rows = place & 31
            rows -= 1
            row = np.uint64((place >> 5) + rows)
            reading = readings[row]
            stretched = (reading.first == following) & (reading.first == beyond)
            plain = (plain + 1) * (reading.plain > stretched)
            following, beyond = reading.first, following
            look_alikes |= reading.kind == FOREIGN
            copies[np.uint64(at)], offsets[np.uint64(at)] = known[row], offset
            read[np.uint64(at)].plain = min(plain, LONGEST_WORD)
        foreign[text] = look_alikes
