"""What each threshold would have done on the community's own comments."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import sqlalchemy as sa

from comity.detect.cost import cost_of
from comity.detect.detector import Detector
from comity.review.moderation.intake import SAMPLED_ONE_IN
from comity.review.schema import NOT_ERASED, decisions, items
from comity.review.store import Condition, Store, last_id
from comity.review.tuning import scored_with
from comity.review.tuning.learning import DECIDED, untaught
from comity.review.tuning.verdicts import flags_at, reached_by

if TYPE_CHECKING:
    from comity.evaluate.curve import Curve, Rate

CUTS = np.arange(1, 100) / 100
_MOST_DECISIONS, _MOST_TRAFFIC, _RECENT = 5000, 3000, 100_000
_SECONDS = 2.0
_SCORED = items.c["scores", "language"]


@dataclass(frozen=True)
class Tradeoff:
    """Each list has a value for each of `CUTS`. `queued` is a share of all comments."""

    abusive: int
    fine: int
    caught: list[int]
    false_alarms: list[int]
    queued: list[float]
    per_day: float | None
    flagged: list[int]
    sampled: int

    @property
    def curve(self) -> "Curve":
        from comity.evaluate.curve import Curve

        flagged, caught, alarms = map(np.array, (self.flagged, self.caught, self.false_alarms))
        return Curve(CUTS, flagged, caught, alarms, self.sampled, self.abusive, self.fine)


def tradeoff(
    store: Store, detector: Detector, label: str, taught_until: int = 0, language: str = ""
) -> Tradeoff:
    """The rest of the policy stays as it is. Decisions that the model learnt from are left out.

    With `language`, it is of that language's own threshold, on the comments which that reaches.
    """
    spoken: Condition = sa.true()
    if language:
        spoken = items.c.language.in_(reached_by(detector, label, language))
    newest = DECIDED.add_columns(*_SCORED).where(spoken).order_by(decisions.c.id.desc())
    with store.read() as db:
        has_scores = scored_with.has_scores(db, detector)
        decided = untaught(db, newest.limit(_MOST_DECISIONS), taught_until)
        last = last_id(db, items)
        recent: Sequence[int] = range(max(last - _RECENT, 0) + 1, last + 1)
        if language:
            query = sa.select(items.c.id).where(items.c.id > last - _RECENT, spoken)
            recent = db.scalars(query.order_by(items.c.id)).all()
        step = len(recent) // _MOST_TRAFFIC + 1
        texts = sa.select(items.c.text, items.c.time, *_SCORED).where(NOT_ERASED)
        traffic = db.execute(texts.where(items.c.id.in_(recent[::step]))).all()
    per_day = _per_day([row.time for row in traffic if row.time is not None], step)
    if not has_scores:  # The model must read them, and a page is waiting.
        one_in = int(cost_of(detector, [row.text for row in (*decided, *traffic)]) / _SECONDS) + 1
        decided, traffic = decided[::one_in], traffic[::one_in]
    truth = np.array([row.verdict == "abusive" for row in decided], bool)
    flags = flags_at(detector, label, CUTS.tolist(), [*decided, *traffic], has_scores, language)
    judged, flagged = flags[: len(decided)], flags[len(decided) :].sum(0)
    share = flagged / max(len(traffic), 1)
    return Tradeoff(
        abusive=int(truth.sum()),
        fine=int((~truth).sum()),
        caught=judged[truth].sum(0).tolist(),
        false_alarms=judged[~truth].sum(0).tolist(),
        queued=(share + (1 - share) / SAMPLED_ONE_IN).round(5).tolist(),
        per_day=per_day,
        flagged=flagged.tolist(),
        sampled=len(traffic),
    )


def recent_languages(store: Store) -> list[str]:
    """Those of the recent comments, the commonest first."""
    with store.read() as db:
        query = sa.select(items.c.language).where(items.c.id > last_id(db, items) - _RECENT)
        return list(db.scalars(query.group_by(items.c.language).order_by(sa.func.count().desc())))


def sample_outcome(store: Store, taught_until: int = 0) -> "Rate":
    """The share found abusive, of the random items that the model neither flags nor was taught."""
    from comity.evaluate.curve import Rate

    with store.read() as db:
        rows = untaught(db, DECIDED.where(items.c.drawn, ~items.c.flagged), taught_until)
    return Rate.of(sum(row.verdict == "abusive" for row in rows), len(rows), "none is decided")


def _per_day(times: Sequence[float], step: int) -> float | None:
    """From the middle nine tenths, so that a stray old comment does not stretch the period."""
    if not times:
        return None
    first, last = np.quantile(times, [0.05, 0.95])
    return float(len(times) * step / max((last - first) / 0.9 / 86400, 1))
