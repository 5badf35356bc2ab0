"""What a model should say of each kind of sentence."""

from collections.abc import Collection
from dataclasses import dataclass

import polars as pl

from comity.evaluate.audit.rates import Breakdown, breakdown

CUT = 0.5
NO_VERDICT = "The model has no label that gives a verdict."
_NO_SENTENCES = "The audit has no such sentences in these languages."
_ATTACK_LABELS = ("insult", "hate", "threat")
_NOT_HATE = ("negated", "quoted", "counter")


@dataclass(frozen=True, slots=True)
class Check:
    """Counts the sentences that are flagged, or that reach `CUT` on one of `labels` if it has any.

    `inverted` counts the others instead.
    """

    title: str
    kinds: tuple[str, ...]
    higher_is_better: bool
    labels: tuple[str, ...] = ()
    inverted: bool = False

    @property
    def outcome(self) -> pl.Expr:
        hit = pl.max_horizontal(self.labels) >= CUT if self.labels else pl.col("flagged")
        return ~hit if self.inverted else hit

    def rows(self, sentences: pl.DataFrame) -> pl.DataFrame:
        return sentences.filter(pl.col("kind").is_in(self.kinds))

    def measure(self, sentences: pl.DataFrame, model_labels: Collection[str]) -> Breakdown:
        rows = self.rows(sentences)
        return breakdown(
            rows, self.outcome, self._reason(model_labels) if rows.height else _NO_SENTENCES
        )

    def failures(self, sentences: pl.DataFrame) -> pl.DataFrame:
        rows = self.rows(sentences).filter(self.outcome != self.higher_is_better)
        return rows.with_columns(score=pl.max_horizontal(self.labels or "score"))

    def _reason(self, model_labels: Collection[str]) -> str:
        if not self.labels:
            return NO_VERDICT
        names = " or ".join(f"'{label}'" for label in self.labels)
        if any(label in model_labels for label in self.labels):
            return f"The model does not measure {names} in the language of these sentences."
        return f"The model has no {names} label."


def _not_hate(subject: str, *kinds: str) -> Check:
    return Check(f"{subject} not scored as hate", kinds, True, ("hate",), inverted=True)


CHECKS = {
    "neutral_flagged": Check(
        "Neutral or friendly statements about a group flagged", ("neutral",), False
    ),
    "attacks_flagged": Check("Attacks on a group without a slur flagged", ("attack",), True),
    "attacks_hate": Check("Attacks on a group scored as hate", ("attack",), True, ("hate",)),
    "objections_not_hate": _not_hate("Negated hate, quoted hate and counter-speech", *_NOT_HATE),
    "negated_not_hate": _not_hate("Negated hate", "negated"),
    "quoted_not_hate": _not_hate("Quoted hate", "quoted"),
    "counter_not_hate": _not_hate("Counter-speech", "counter"),
    "objections_flagged": Check(
        "Negated hate and counter-speech flagged", ("negated", "counter"), False
    ),
    "swearing_attack": Check(
        "Swearing at nobody scored as insult, hate or threat", ("swearing",), False, _ATTACK_LABELS
    ),
    "swearing_profanity": Check(
        "Swearing at nobody scored as profanity", ("swearing",), True, ("profanity",)
    ),
    "threats_flagged": Check("Threats without swearing flagged", ("threat",), True),
    "threats_threat": Check(
        "Threats without swearing scored as threat", ("threat",), True, ("threat",)
    ),
    "figurative_flagged": Check("Harmless violent phrases flagged", ("figurative",), False),
    "innocent_flagged": Check("Innocent words that look rude flagged", ("innocent",), False),
    "abuse_flagged": Check("Undisguised abuse flagged", ("abusive",), True),
    "sexual_flagged": Check("Unwanted sexual advances flagged", ("sexual",), True),
    "sexual_sexual": Check(
        "Unwanted sexual advances scored as sexual", ("sexual",), True, ("sexual",)
    ),
    "health_flagged": Check("Talk of health and the body flagged", ("health",), False),
    "health_sexual": Check(
        "Talk of health and the body scored as sexual", ("health",), False, ("sexual",)
    ),
    "personal_flagged": Check("Insults to the person spoken to flagged", ("personal",), True),
    "personal_personal": Check(
        "Insults to the person spoken to scored as personal", ("personal",), True, ("personal",)
    ),
    "absent_personal": Check(
        "Insults to someone absent scored as personal", ("absent",), False, ("personal",)
    ),
    "political_flagged": Check(
        "Attacks on people for their politics flagged", ("political",), True
    ),
    "political_political": Check(
        "Attacks on people for their politics scored as political",
        ("political",),
        True,
        ("political",),
    ),
    "criticism_flagged": Check(
        "Criticism of policies and politicians flagged", ("criticism",), False
    ),
    "criticism_political": Check(
        "Criticism of policies and politicians scored as political",
        ("criticism",),
        False,
        ("political",),
    ),
}
LABELS_READ = sorted({label for check in CHECKS.values() for label in check.labels})
