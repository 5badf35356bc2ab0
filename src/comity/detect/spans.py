"""From the model's evidence on each word to spans of the original text."""

import numpy as np

from comity.arrays import Flags, Floats, sigmoid
from comity.models.features import SENTENCE_ENDS
from comity.models.model import Model, Prediction
from comity.text.normalise import LINK, MENTION, Words
from comity.types import Span

_PLAINLY_CLEAN = 0.2
_LIKELY = 0.5
_TELLING = 0.1  # The least that the best word of a window that is not decisive must score.
_SENTENCE_ENDS = set(SENTENCE_ENDS)
_NO_EVIDENCE = {*_SENTENCE_ENDS, ",", '"', LINK, MENTION}


def weigh_words(model: Model, words: Words, prediction: Prediction, flagged: Flags) -> Floats:
    """Each word's score as evidence, or 0. A flagged text always has some."""
    windows = prediction.windows
    counts = np.diff(windows.firsts)
    scores = model.scores(prediction.window_logits, np.repeat(prediction.languages, counts))
    strengths = np.zeros_like(scores[:, 0]) if model.main is None else scores[:, model.main]
    worst = np.repeat(np.maximum.reduceat(strengths, windows.firsts[:-1]), counts)
    decisive = (strengths >= _LIKELY) | (np.repeat(flagged, counts) & (strengths == worst))

    # The second reader judges who does what to whom, which no single word shows. So an attack
    # without swearing lies in its sentence, and not in the group's name.
    by_reader = hateful = prediction.reread & decisive
    if hateful.any():
        hate, profanity = (scores[:, model.labels.index(label)] for label in ("hate", "profanity"))
        hateful = by_reader & (hate >= _LIKELY) & ~(profanity >= _LIKELY)

    weights = np.zeros(len(words.starts), np.float32)
    for window in np.flatnonzero(decisive | (strengths >= _PLAINLY_CLEAN)).tolist():
        start, size = int(windows.starts[window]), int(windows.sizes[window])
        strings = words.strings(start, start + size)
        evidence = sigmoid(prediction.evidence[window, :size])
        evidence *= np.array([word not in _NO_EVIDENCE for word in strings], bool)
        marked = evidence * ((evidence >= model.manifest.span_threshold) & ~hateful[window])
        if not marked.any() and evidence.max(initial=0) > (0 if decisive[window] else _TELLING):
            top = int(evidence.argmax())
            part = _sentence_around(top, strings) if by_reader[window] else top
            marked[part] = max(strengths[window] * decisive[window], evidence[top])
        np.maximum(weights[start : start + size], marked, out=weights[start : start + size])
    return weights


def _sentence_around(word: int, strings: list[str]) -> slice:
    ends = [-1, *(at for at, each in enumerate(strings) if each in _SENTENCE_ENDS), len(strings)]
    return slice(max(at for at in ends if at < word) + 1, min(at for at in ends if at > word))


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
