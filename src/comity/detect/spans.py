"""From the model's evidence on each word to spans of the original text."""

from bisect import bisect
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from comity.arrays import Flags, Floats, Places
from comity.text.markup.visible import Visible
from comity.text.normalise import Words
from comity.text.shown import bare, with_attributes_of
from comity.types import Result, Span, make_span


class Rest(NamedTuple):
    """The rows that lost words, with spaces in their place so that every offset holds.

    `kept` says which words of the whole batch are `words`.
    """

    rows: list[int]
    texts: list[str]
    words: Words
    kept: Flags


def join_spans(texts: list[str], words: Words, weights: Floats) -> dict[int, list[Span]]:
    """The spans of each text that has any, in order. Neighbouring words make one span."""
    spans: dict[int, list[Span]] = {}
    (marked,) = (weights > 0).nonzero()
    if len(marked):
        owners, starts, ends = words.texts_of(marked), words.starts[marked], words.ends[marked]
        touching = (marked[1:] == marked[:-1] + 1) | (starts[1:] < ends[:-1])
        (firsts,) = np.concatenate([[True], ~touching | (owners[1:] != owners[:-1])]).nonzero()
        ends, scores = (np.maximum.reduceat(each, firsts) for each in (ends, weights[marked]))
        columns = (column.tolist() for column in (owners[firsts], starts[firsts], ends, scores))
        for text, start, end, score in zip(*columns, strict=True):
            spans.setdefault(text, []).append(make_span(start, end, texts[text][start:end], score))
    return spans


def with_blocked(text: str, spans: list[Span], places: Sequence[tuple[int, int]]) -> list[Span]:
    """The spans, with one more for each of the places, which are in order and take precedence."""
    found = [Span(start, end, text[start:end], 1.0) for start, end in places]
    starts, ends = [0, *(end for _, end in places)], [*(start for start, _ in places), len(text)]
    for span in spans:
        for gap in range(bisect(ends, span.start), bisect(starts, span.end)):
            start, end = max(starts[gap], span.start), min(ends[gap], span.end)
            if piece := text[start:end].strip():
                start = text.index(piece, start)
                found.append(Span(start, start + len(piece), piece, span.score))
    return sorted(found, key=lambda span: span.start)


def without(texts: list[str], words: Words, places: Places) -> Rest:
    letters: dict[int, list[str]] = {}
    kept = np.zeros(len(words.ends), bool)
    columns = words.texts_of(places), words.starts[places], words.ends[places]
    for row, start, end in zip(*(column.tolist() for column in columns), strict=True):
        if row not in letters:
            letters[row] = list(texts[row])
            kept[words.firsts[row] : words.firsts[row + 1]] = True
        letters[row][start:end] = " " * (end - start)
    kept[places] = False
    rest = words.only(kept)
    rest = rest._replace(firsts=rest.firsts[[*letters, -1]])
    shorter = [with_attributes_of(texts[row], "".join(own)) for row, own in letters.items()]
    return Rest(list(letters), shorter, rest, kept)


def censored(result: Result, mask: str = "*") -> str:
    """A flagged text with `mask` for each visible character of its spans. Markup stays whole,
    and so does a link, unless the policy blocks it."""
    text, pieces, done = result.text, [], 0
    if not result.flagged:
        return text
    visible = bare([text]).get(0) or Visible(text)
    for span in result.spans:
        seen = range(visible.index(span.start), visible.index(span.end))
        if not visible.text[seen.start : seen.stop].strip() and span.start >= done:
            pieces += [text[done : span.start], mask * len(span.text)]
            done = span.end
        for at in seen:
            start = visible.starts[at]
            if start >= done and start not in visible.added and not visible.text[at].isspace():
                pieces += [text[done:start], mask]
                done = visible.end(at)
    return "".join([*pieces, text[done:]])
