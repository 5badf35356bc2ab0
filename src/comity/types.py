"""Results, labels and limits."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

Target = Literal["binary", "multi-class", "multi-label"]
FilePath = str | os.PathLike[str]
Report = Callable[[float, float], None]  # Told the work done, and the work in all.
OpenReport = Callable[[float, float | None], None]  # The same, where the total may be unknown.

LABELS = (
    *("abusive", "profanity", "insult", "hate", "threat", "severe", "gendered", "covert"),
    *("sexual", "personal", "political"),
)
Effort = Literal["thorough", "fast"]
DEFAULT_EFFORT: Effort = "thorough"
UNKNOWN_LANGUAGE = "und"
MAX_TEXT_BYTES = 1 << 20


@dataclass(frozen=True, slots=True)
class Span:
    """Evidence for a score: `text == original[start:end]`."""

    start: int
    end: int
    text: str
    score: float


@dataclass(frozen=True, slots=True)
class Result:
    """The verdict on one text. A label that was not measured for its language scores None."""

    text: str
    flagged: bool
    scores: dict[str, float | None]
    spans: list[Span]
    language: str
    supported: bool
