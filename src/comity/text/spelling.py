"""Spell each word as a model reads it, undoing look-alikes, leetspeak and stretching."""

import numpy as np

from comity.arrays import Codes, Flags, Ints, Places
from comity.kernels import inline, kernel
from comity.text.expanding import PADDING, Expanded
from comity.text.letters import (
    DIGIT,
    FOREIGN,
    IN_ADDRESS,
    LATIN,
    SPACE,
    STOP,
    SYMBOL,
    Readings,
    among,
)
from comity.text.words import Words

_STAR, _HASH, _S = map(ord, "*#s")
_DOUBLES = among("eoslgt")  # A stretched run of these ends as two letters, of others as one.
_WEAK_TWINS = among("bhkmt")  # Too unlike the Latin letters to make a whole word of.


def spell(expanded: Expanded, starts: Ints, ends: Ints, firsts: Ints) -> Words:
    """`starts` and `ends` place each word among the readings, and become offsets in its text."""
    codes = np.empty(2 * len(expanded.read), np.uint32)
    bounds = np.empty(len(starts) + 1, np.int32)
    _spell_all(*expanded, codes, bounds, starts, ends, firsts)
    return Words(codes[: bounds[-1]], bounds, starts, ends, firsts)


@kernel
def _spell_all(
    read: Readings,
    offsets: Ints,
    first_readings: Places,
    foreign: Flags,
    codes: Codes,
    bounds: Ints,
    starts: Ints,
    ends: Ints,
    firsts: Ints,
) -> None:
    rows = np.empty(len(read), np.uint32)
    at = bounds[0] = 0
    for text in range(len(foreign)):
        latin = foreign[text] and _is_latin(read[first_readings[text] : first_readings[text + 1]])
        for word in range(firsts[text], firsts[text + 1]):
            start, end = starts[np.uint64(word)], ends[np.uint64(word)]
            first = read[np.uint64(start)]
            if first.plain >= end - start:
                for index in range(PADDING):  # Too many, as a loop of fixed length is quicker.
                    codes[np.uint64(at + index)] = read[np.uint64(start + index)].first
                for index in range(PADDING, end - start):
                    codes[np.uint64(at + index)] = read[np.uint64(start + index)].first
                at += end - start
            elif first.kind in (STOP, SYMBOL):
                codes[at], at = first.first, at + 1
            else:
                count = 0
                for row in range(start, end):
                    rows[count], count = row, count + (read[row].kind != SPACE)
                at = _spell(read, rows[:count], latin, codes, at)
            bounds[np.uint64(word + 1)] = at
            starts[np.uint64(word)] = offsets[np.uint64(start)]
            ends[np.uint64(word)] = max(offsets[np.uint64(end)], offsets[np.uint64(end - 1)] + 1)


@inline
def _is_latin(text: Readings) -> bool:
    """Whether a text is in Latin script, look-alikes and all."""
    lead = 0
    for reading in text:
        kind, twin = reading.kind, reading.twin
        lead += 2 * (kind == LATIN) - (kind == FOREIGN) * (1 if twin else 4)
    return lead > 0


@inline
def _spell(read: Readings, rows: Codes, latin_text: bool, codes: Codes, at: int) -> int:
    """Write one word into `codes` from `at`, and give its end."""
    latin = foreign = sure_foreign = weak = digits = 0
    numeric = False
    for row in rows:
        kind, twin = read[row].kind, read[row].twin
        latin += kind == LATIN
        foreign += kind == FOREIGN
        sure_foreign += kind == FOREIGN and twin == 0
        weak += kind == FOREIGN and _WEAK_TWINS[twin]
        digits += kind == DIGIT
        numeric |= kind == DIGIT and twin == 0
    as_latin = latin > foreign or (latin_text and sure_foreign == 0 and (latin > 0 or weak == 0))
    leet = not numeric and (digits == 0 or _is_leet(read, rows, latin + foreign))
    start, previous, run = at, 0, 0
    for row in rows:
        kind, code, second = read[row].kind, read[row].first, read[row].second
        if kind == LATIN:
            stands_in = foreign > 0 and not as_latin
        else:
            stands_in = as_latin if kind == FOREIGN else leet
        if stands_in and read[row].twin:
            code, second = read[row].twin, 0
        elif code == _HASH:
            code = _STAR
        run = run + 1 if code == previous else 1
        previous = code
        if run > 2 and code != _STAR and (kind != DIGIT or stands_in):
            if at - start == run - 1 == 2 and row == rows[-1]:
                pass  # Three of one letter are an abbreviation.
            else:
                at -= run == 3 and not (code < 128 and _DOUBLES[code])
                continue
        codes[at] = code
        at += 1
        if second:
            codes[at] = previous = second
            at += 1
    return at


@inline
def _is_leet(read: Readings, rows: Codes, letters: int) -> bool:
    """Whether a word's digits stand for letters, and do not make it a number or an id."""
    digits = run = 0
    for index, row in enumerate(rows):
        run = run + 1 if read[row].kind == DIGIT else 0
        digits += run > 0
        if run > 3 or (run == 2 and index == 1 and letters < 3):
            return False
    if run > 2 or letters < 2 or digits > letters + 1:
        return False
    if read[rows[0]].kind == DIGIT and digits == 1 and letters < 3:  # 1st, 5pm
        return False
    if letters == 2 and read[rows[-1]].first == _S and read[rows[0]].kind == LATIN:
        return False  # A55s
    return not (_joins_digit(read, int(rows[0]), -1) or _joins_digit(read, int(rows[-1]), 1))


@inline
def _joins_digit(read: Readings, at: int, way: int) -> bool:
    code = read[at + way].first
    return bool(code < 128 and IN_ADDRESS[code] and read[at + 2 * way].kind == DIGIT)
