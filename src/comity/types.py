"""Results, labels and limits."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field, fields, make_dataclass
from typing import Any, Literal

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
MAX_NAME_LENGTH = 256


@dataclass(frozen=True, slots=True)
class Span:
    """A stretch of a text that is evidence for its scores or its verdict.

    Attributes:
        start: Where it starts in the original text, in code points.
        end: Where it ends, so that `result.text[start:end]` is the span.
        text: Its characters, as they were written.
        score: How telling it is, from 0 to 1. What a policy blocks scores 1.
    """

    start: int
    end: int
    text: str
    score: float


@dataclass(frozen=True, slots=True)
class Reason:
    """One thing that flagged a text, or that spared it. `str(reason)` says it in a few words.

    Attributes:
        rule: `threshold` for a label's threshold; `stand-in` where the main label answered for
            one that the language has no score for; `block`, `domain` or `contact` for those lists
            of the policy. A text is also spared by `off`, a label that is switched off, by
            `allow`, an allowed term, and by `name`, when a user name reads as a person's.
        name: The label, the term or the domain as the policy has it, `phone` or `email`, or the
            person's name.
        score: The score that the rule read, if it read one. Allowed terms have no part in it.
        threshold: The threshold that the score was compared with.
    """

    rule: Literal["threshold", "stand-in", "block", "domain", "contact", "off", "allow", "name"]
    name: str
    score: float | None = None
    threshold: float | None = None

    def __str__(self) -> str:
        return _REASONS[self.rule].format(self)


_REASONS = {
    "threshold": "the threshold of {0.name} is {0.threshold:g}",
    "stand-in": "no score for {0.name} in this language, so its threshold holds for any abuse",
    "block": "the blocked term {0.name!r}",
    "domain": "a link to {0.name}",
    "contact": "contact details ({0.name})",
    "off": "{0.name} is switched off",
    "allow": "the allowed term {0.name!r}",
    "name": "{0.name!r} reads as a person's name",
}


@dataclass(frozen=True, slots=True)
class Result:
    """The verdict on one text, with its scores and its evidence.

    Act on `flagged`, sort a queue by `scores`, show a moderator `spans`, and log `reasons`.
    `dataclasses.asdict` gives what `comity check --json` and the server give.

    Attributes:
        text: The text as it was given. A missing one is empty.
        flagged: The policy's verdict.
        scores: The model's probability for each label, or None where the label was not measured
            for the language. The main label, which is `abusive` in the bundled models, is never
            lower than another.
        spans: The evidence, in order. A text that is not flagged may have some.
        language: A BCP 47 tag, such as `hi`, `hi-Latn` for romanised Hindi, or `und` if unknown.
        supported: Whether the model was measured on that language. If not, trust it less.
        reasons: For a flagged text, everything that flagged it. For another, what spared it, or
            nothing if it needed no sparing.
    """

    # See `_make_on_first_use` for `scores`, `spans` and `reasons`.
    text: str
    flagged: bool
    scores: dict[str, float | None]
    spans: list[Span]
    language: str
    supported: bool
    reasons: list[Reason] = field(default_factory=list)

    @property
    def listed(self) -> bool:
        """Whether it holds a term, a link or contact details that the policy blocks."""
        return any(reason.rule in ("block", "domain", "contact") for reason in self.reasons)


def _maker(kind: type[Any]) -> Callable[..., Any]:
    """Makes a frozen dataclass from all its fields in a third of the time, by freezing it last."""
    draft = make_dataclass(kind.__name__, [each.name for each in fields(kind)], slots=True)

    def make(*values: object) -> Any:
        made = draft(*values)
        made.__class__ = kind
        return made

    return make


make_span: Callable[..., Span] = _maker(Span)
make_reason: Callable[..., Reason] = _maker(Reason)
make_result: Callable[..., Result] = _maker(Result)


def _make_on_first_use(name: str, stand_in: type, make: Callable[[Any], object]) -> None:
    """Let a part of a `Result` be a `stand_in` until it is first read.

    Each dictionary and list costs time to make, and brings on a collection of the whole heap.
    """
    slot = getattr(Result, name)

    def read(result: Result) -> object:
        if type(part := slot.__get__(result)) is stand_in:
            slot.__set__(result, part := make(part))
        return part

    setattr(Result, name, property(read, slot.__set__))


def _unpacked(packed: tuple[tuple[str, ...], bytes]) -> dict[str, float | None]:
    """From the labels, and their scores as 32-bit floats, in which NaN stands for None."""
    labels, scores = packed[0], enumerate(memoryview(packed[1]).cast("f"))
    return {labels[at]: score if score == score else None for at, score in scores}


_make_on_first_use("scores", tuple, _unpacked)
_make_on_first_use("spans", type(None), lambda _: [])
_make_on_first_use("reasons", type(None), lambda _: [])
