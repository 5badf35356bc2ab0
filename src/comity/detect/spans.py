"""From the model's evidence on each word to spans of the original text."""

import re
from collections.abc import Callable, Iterable

import numpy as np

from comity.arrays import Flags, Floats
from comity.text.normalise import Words
from comity.types import Result, Span


def join_spans(texts: list[str], words: Words, weights: Floats) -> list[list[Span]]:
    """Each text's spans, in order. Neighbouring words make one span."""
    spans: list[list[Span]] = [[] for _ in texts]
    marked = np.flatnonzero(weights)
    if len(marked):
        owners, starts, ends = words.texts_of(marked), words.starts[marked], words.ends[marked]
        touching = (marked[1:] == marked[:-1] + 1) | (starts[1:] < ends[:-1])
        firsts = np.flatnonzero(np.append(True, ~touching | (owners[1:] != owners[:-1])))
        ends, scores = (np.maximum.reduceat(each, firsts) for each in (ends, weights[marked]))
        columns = (column.tolist() for column in (owners[firsts], starts[firsts], ends, scores))
        for text, start, end, score in zip(*columns, strict=True):
            spans[text].append(Span(start, end, texts[text][start:end], score))
    return spans


def blank(texts: list[str], words: Words, dropped: Flags) -> list[str]:
    """The texts with spaces in place of some words, so that every offset holds."""
    blanked = texts.copy()
    for row, spans in enumerate(join_spans(texts, words, dropped.astype(np.float32))):
        if spans:
            blanked[row] = rewrite(texts[row], spans, lambda text: " " * len(text))
    return blanked


def rewrite(text: str, spans: Iterable[Span], change: Callable[[str], str]) -> str:
    pieces, done = [], 0
    for span in spans:
        pieces += [text[done : span.start], change(span.text)]
        done = span.end
    return "".join([*pieces, text[done:]])


def censored(result: Result, mask: str = "*") -> str:
    """A flagged text with `mask` for each visible character of its spans."""
    spans = result.spans if result.flagged else ()
    return rewrite(result.text, spans, lambda text: re.sub(r"\S", lambda _: mask, text))
