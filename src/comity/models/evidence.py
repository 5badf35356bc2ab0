"""Choose, from the evidence for each word of each window, the words that become spans."""

from typing import NamedTuple

import numpy as np

from comity.arrays import Codes, Flags, Floats, Ints
from comity.kernels import inline, kernel
from comity.models.features import SENTENCE_ENDS
from comity.models.model import NO_EVIDENCE

_TELLING = 0.1  # The least that the best word of a text that is not flagged must score.
_REACH = 16  # In words.
_SENTENCE_ENDS, _NO_EVIDENCE = (tuple(map(ord, sorted(s))) for s in (SENTENCE_ENDS, NO_EVIDENCE))


class Suspects(NamedTuple):
    """The windows that may hold evidence, in order."""

    starts: Ints
    sizes: Ints
    texts: Ints
    evidence: Floats  # From 0 to 1, for each word of each window.
    verdicts: Floats  # The score of a window that is decisive, and 0 for another.
    clear: Floats  # Unless one of its words scores this, a window's worst sentence is marked.


@kernel
def mark_words(
    codes: Codes, bounds: Ints, suspects: Suspects, sentences: Floats, sure: float, share: float
) -> Floats:
    """Each word's score as evidence, or 0. `sentences` has a logit for each word's sentence.

    A word is marked if it is `sure`, or has that `share` of the best score in its text. A decisive
    window has its best word marked in any case, unless it only borders on the evidence.
    """
    starts, sizes, texts, evidence, verdicts, clear = suspects
    weights, best = np.zeros(len(sentences), np.float32), np.zeros(texts[-1] + 1, np.float32)
    tops = np.zeros(len(starts), np.float32)
    lows, highs = np.full(len(best), len(weights)), np.zeros(len(best), np.int64)
    for window in range(len(starts)):
        for at in range(sizes[window]):
            if _is(codes, bounds, starts[window] + at, _NO_EVIDENCE):
                evidence[window, at] = 0
            tops[window] = max(tops[window], evidence[window, at])
        text, end = texts[window], starts[window] + sizes[window]
        best[text] = max(best[text], tops[window])
        lows[text], highs[text] = min(lows[text], starts[window]), max(highs[text], end)

    for window in range(len(starts)):
        start, own, top = starts[window], evidence[window][: sizes[window]], best[texts[window]]
        if top > _TELLING:
            _mark(weights, start, own, min(sure, share * top), 0)
    marked = weights > 0
    for window in range(len(starts)):
        start, own, verdict = starts[window], evidence[window][: sizes[window]], verdicts[window]
        if not verdict or not tops[window]:
            continue
        first, last = _worst_sentence(codes, bounds, start, own, sentences)
        text = texts[window]
        if _is_marked_beyond(codes, bounds, marked, first - 1, lows[text] - 1, -1):
            continue
        if _is_marked_beyond(codes, bounds, marked, last, highs[text], 1):
            continue
        if tops[window] < clear[window]:
            for word in range(first, last):
                weights[word] = max(weights[word], verdict)
        else:
            _mark(weights, start, own, tops[window], verdict * (tops[window] < sure))
    return weights


@inline
def _mark(weights: Floats, start: int, evidence: Floats, cut: float, least: float) -> None:
    for at in range(len(evidence)):
        if evidence[at] >= cut:
            weights[start + at] = max(weights[start + at], evidence[at], least)


@inline
def _is(codes: Codes, bounds: Ints, word: int, signs: tuple[int, ...]) -> bool:
    return bounds[word + 1] - bounds[word] == 1 and codes[bounds[word]] in signs


@inline
def _is_marked_beyond(
    codes: Codes, bounds: Ints, marked: Flags, start: int, stop: int, step: int
) -> bool:
    """Whether a sentence that a window cuts off goes on to a marked word."""
    for word in range(start, start + step * min(abs(stop - start), _REACH), step):
        if _is(codes, bounds, word, _SENTENCE_ENDS):
            return False
        if marked[word]:
            return True
    return False


@inline
def _worst_sentence(
    codes: Codes, bounds: Ints, start: int, evidence: Floats, sentences: Floats
) -> tuple[int, int]:
    """Its first word, and the one after its last. Of equal ones, that with the best word."""
    top = -1
    for at in range(len(evidence)):
        own = sentences[start + at], evidence[at]
        if evidence[at] > 0 and (top < 0 or own > (sentences[start + top], evidence[top])):
            top = at
    first = last = start + top
    while first > start and not _is(codes, bounds, first - 1, _SENTENCE_ENDS):
        first -= 1
    while last < start + len(evidence) and not _is(codes, bounds, last, _SENTENCE_ENDS):
        last += 1
    return first, last
