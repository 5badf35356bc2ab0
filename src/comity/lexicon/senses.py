"""Whether a match is used in an abusive sense or an innocent one, by a model's evidence."""

from collections.abc import Iterable, Sequence
from typing import Protocol

import numpy as np

from comity.arrays import Floats
from comity.lexicon.matcher import Matches
from comity.text.sentences import sentence_around
from comity.types import Result

ABUSIVE_FROM = 0.5


class Checker(Protocol):
    """Such as a `Detector`."""

    main_label: str | None

    def check_many(self, texts: list[str]) -> Iterable[Result]: ...


def sense_scores(texts: Sequence[str], found: Matches, model: Checker) -> Floats:
    """For each match, the geometric mean of its sentence's score and its own part in that.

    Its part is its score as a span there, or alone if that is more. A low score in a language that
    the model does not support says nothing, and is NaN.
    """
    uses = []
    for row, start, end in zip(found.texts, found.starts, found.ends, strict=True):
        left, right = sentence_around(texts[row], start, end)
        uses.append((texts[row][left:right], start - left, end - left))
    asked = dict.fromkeys(own for text, start, end in uses for own in (text, text[start:end]))
    results = {result.text: result for result in model.check_many(list(asked))}

    def score(text: str) -> float:
        return results[text].scores.get(model.main_label or "") or 0

    scores = np.empty(len(uses), np.float32)
    for at, (text, start, end) in enumerate(uses):
        spans = (own.score for own in results[text].spans if own.start < end and start < own.end)
        mean = (score(text) * max([score(text[start:end]), *spans])) ** 0.5
        scores[at] = mean if mean >= ABUSIVE_FROM or results[text].supported else np.nan
    return scores
