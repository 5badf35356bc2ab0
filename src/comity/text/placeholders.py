"""Drop links, the mentions at either end of a text, and the stops that they leave behind."""

from collections.abc import Mapping

import numpy as np

from comity.arrays import Codes, Flags, Ints
from comity.kernels import inline, kernel
from comity.text.markup.visible import Visible
from comity.text.words import LINK, MENTION, Words

_AT, _SLASH, _DOT, _COMMA, _BANG, _QUERY = map(ord, f"{MENTION}{LINK}.,!?")


def to_read(words: Words, visibles: Mapping[int, Visible], placeholders: bool = False) -> Flags:
    """Which of the words that `split` found in the visible texts are kept."""
    added, kept = np.zeros((2, len(words.starts)), np.bool_)
    for row, visible in visibles.items():
        if visible.added:
            own = slice(words.firsts[row], words.firsts[row + 1])
            added[own] = [visible.starts[at] in visible.added for at in words.starts[own].tolist()]
    _choose(added, placeholders, kept, *words)
    return kept


@kernel
def _choose(
    added: Flags,
    placeholders: bool,
    kept: Flags,
    codes: Codes,
    bounds: Ints,
    starts: Ints,
    ends: Ints,
    firsts: Ints,
) -> None:
    """A stop that a block added, or that touches a dropped word, stays only to end a sentence."""
    for text in range(len(firsts) - 1):
        first, last = firsts[text], firsts[text + 1] - 1
        doubtful = False
        for word in range(first, last + 1):
            code, kept[np.uint64(word)] = codes[np.uint64(bounds[np.uint64(word)])], True
            doubtful |= added[np.uint64(word)] | (code == _AT) | (code == _SLASH)
        if not doubtful:
            continue
        opening, in_sentence, final = True, False, first - 1
        for word in range(first, last + 1):
            sign = _sign(codes, bounds, word)
            if sign in (_SLASH, _AT):
                kept[word] = placeholders or (sign == _AT and not opening)
            elif sign:
                loose = word > first and not kept[word - 1] and ends[word - 1] == starts[word]
                if opening and word < last and sign == _DOT and not loose:  # `.@name`
                    loose = (
                        not placeholders
                        and _sign(codes, bounds, word + 1) == _AT
                        and ends[word] == starts[word + 1]
                    )
                kept[word] = in_sentence or not (loose or added[word])
            if kept[word]:
                opening, in_sentence = False, sign not in (_DOT, _BANG, _QUERY)
                final = word if sign == 0 or (placeholders and sign in (_SLASH, _AT)) else final
        in_sentence = True
        for word in range(final + 1, last + 1):
            sign = _sign(codes, bounds, word)
            loose = word > first and not kept[word - 1] and ends[word - 1] == starts[word]
            if sign == _AT or added[word] or (loose and not in_sentence):
                kept[word] = False
            in_sentence &= not kept[word]


@inline
def _sign(codes: Codes, bounds: Ints, word: int) -> int:
    """The character of a placeholder or a stop, or 0 for another word."""
    code = np.int64(codes[bounds[word]])
    lone = bounds[word + 1] - bounds[word] == 1
    return int(code) if lone and code in (_SLASH, _AT, _DOT, _COMMA, _BANG, _QUERY) else 0
