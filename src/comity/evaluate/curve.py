"""What each threshold would do to some rows, and which one meets an aim."""

from dataclasses import dataclass
from math import ceil, sqrt
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from comity.arrays import Doubles, Longs

Measure = Literal["false_alarms", "precision", "recall", "share"]
SHOWN = (0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
_Z_95 = 1.96
_FEWEST_ERRORS, _FEWEST_ROWS = 3, 50


@dataclass(frozen=True, slots=True)
class Rate:
    """`count` of `total` texts, with a 95% Wilson interval; or None, and the reason."""

    rate: float | None = None
    count: int = 0
    total: int = 0
    interval: tuple[float, float] | None = None
    reason: str | None = None

    @classmethod
    def of(cls, count: int, total: int, reason: str = "There are no such rows.") -> "Rate":
        if not total:
            return cls(reason=reason)
        count, total, z2 = int(count), int(total), _Z_95**2
        centre = (count + z2 / 2) / (total + z2)
        margin = _Z_95 * sqrt(count * (total - count) / total + z2 / 4) / (total + z2)
        return cls(count / total, count, total, (max(0, centre - margin), min(1, centre + margin)))


@dataclass(frozen=True, slots=True)
class Point:
    """At one threshold, the `share` of all rows flagged, the share of harmless rows flagged, which
    is the rate of `false_alarms`, and the `recall` and `precision`."""

    threshold: float | None
    share: Rate
    false_alarms: Rate
    recall: Rate
    precision: Rate


@dataclass(frozen=True)
class Curve:
    """How many of the rows, of the abusive ones and of the fine ones each of the `cuts` flags."""

    cuts: Doubles
    flagged: Longs
    caught: Longs
    false_alarms: Longs
    rows: int
    abusive: int
    fine: int

    @classmethod
    def of(cls, scores: ArrayLike, truth: ArrayLike, cuts: ArrayLike) -> "Curve":
        """`truth` is 1, 0 or NaN. Scores are compared in single precision, as a detector does."""
        scores, truth = np.asarray(scores, np.float32), np.asarray(truth)
        parts, levels = (scores, scores[truth == 1], scores[truth == 0]), np.asarray(cuts, float)
        flagged, caught, alarms = (
            len(part) - np.sort(part).searchsorted(levels.astype(np.float32)) for part in parts
        )
        return cls(levels, flagged, caught, alarms, *map(len, parts))

    def point(self, at: int) -> Point:
        caught, alarms = self.caught[at], self.false_alarms[at]
        return Point(
            float(self.cuts[at]),
            share=Rate.of(self.flagged[at], self.rows),
            false_alarms=Rate.of(alarms, self.fine),
            recall=Rate.of(caught, self.abusive),
            precision=Rate.of(caught, caught + alarms),
        )

    def points(self) -> list[Point]:
        return list(map(self.point, range(len(self.cuts))))


class Aim(NamedTuple):
    """At most this rate of false alarms or this share flagged, or at least this precision or
    recall."""

    measure: Measure
    value: float

    def __str__(self) -> str:
        bound = "at least" if self.measure in ("precision", "recall") else "at most"
        what = {"share": "of rows flagged"}.get(self.measure, self.measure.replace("_", " "))
        return f"{bound} {100 * self.value:g}% {what}"

    @property
    def fewest(self) -> int:
        """The rows that it takes to allow a few errors, without which a cut is luck."""
        errors = 1 - self.value if self.measure in ("precision", "recall") else self.value
        return max(ceil(round(_FEWEST_ERRORS / errors, 6)), _FEWEST_ROWS)

    @property
    def counts(self) -> str:
        """Which rows `fewest` counts."""
        return {"share": "row", "false_alarms": "harmless row"}.get(self.measure, "abusive row")

    def evidence(self, curve: Curve) -> int:
        return {"share": curve.rows, "false_alarms": curve.fine}.get(self.measure, curve.abusive)

    def choose(self, curve: Curve) -> int | None:
        """The place of the best cut that meets the aim, even if one more row went wrong.

        That is the conformal correction: without it, a cut that hugs these rows misses the aim on
        new ones more often than not.
        """
        caught, alarms = curve.caught, curve.false_alarms
        meets = {
            "share": (curve.flagged + 1) / (curve.rows + 1) <= self.value,
            "false_alarms": (alarms + 1) / (curve.fine + 1) <= self.value,
            "precision": caught / (caught + alarms + 1) >= self.value,
            "recall": caught / (curve.abusive + 1) >= self.value,
        }[self.measure]
        if not len(places := np.flatnonzero(meets)):
            return None
        best = places[-1 if self.measure == "recall" else 0]
        # Of the cuts that do the same to these rows, the middle one has most room on both sides.
        same = meets & (caught == caught[best]) & (alarms == alarms[best])
        if self.measure == "share":
            same &= curve.flagged == curve.flagged[best]
        return int(np.median(np.flatnonzero(same)))
