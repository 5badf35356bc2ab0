"""What each threshold would have done on the community's own comments."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import sqlalchemy as sa

from comity.detect.detector import Detector
from comity.detect.policy import Policy
from comity.review.moderation.intake import SAMPLED_ONE_IN, threshold
from comity.review.schema import VERDICTS, decisions, items
from comity.review.store import Store, last_id
from comity.review.tuning.learning import DECIDED, HELD_OUT

if TYPE_CHECKING:
    from comity.evaluate.audit.rates import Rate

CUTS = np.arange(1, 100) / 100
_MOST_DECISIONS, _MOST_TRAFFIC, _RECENT = 5000, 3000, 100_000
_LONGEST_TEXT = 5000


@dataclass(frozen=True)
class Tradeoff:
    """Each list has a value for each of `CUTS`. `queued` is a share of all comments."""

    abusive: int
    fine: int
    caught: list[int]
    false_alarms: list[int]
    queued: list[float]
    per_day: float | None


def tradeoff(store: Store, detector: Detector, label: str, taught_until: int = 0) -> Tradeoff:
    """The rest of the policy stays as it is. Decisions that the model learnt from are left out."""
    unseen = DECIDED.where(HELD_OUT | (decisions.c.id > taught_until))
    with store.read() as db:
        decided = db.execute(unseen.order_by(decisions.c.id.desc()).limit(_MOST_DECISIONS)).all()
        last = last_id(db, items)
        recent = range(max(last - _RECENT, 0) + 1, last + 1)
        spread = recent[:: len(recent) // _MOST_TRAFFIC + 1]
        query = sa.select(items.c.text, items.c.time).where(items.c.text.is_not(None))
        traffic = db.execute(query.where(items.c.id.in_(spread))).all()
    truth = np.array([row.verdict == "abusive" for row in decided], bool)
    flags = _flags(detector, label, [row.text[:_LONGEST_TEXT] for row in (*decided, *traffic)])
    judged, share = flags[: len(decided)], flags[len(decided) :].sum(0) / max(len(traffic), 1)
    return Tradeoff(
        abusive=int(truth.sum()),
        fine=int((~truth).sum()),
        caught=judged[truth].sum(0).tolist(),
        false_alarms=judged[~truth].sum(0).tolist(),
        queued=(share + (1 - share) / SAMPLED_ONE_IN).round(5).tolist(),
        per_day=_per_day([row.time for row in traffic if row.time is not None], spread.step),
    )


def sample_outcome(store: Store) -> "Rate":
    """The share found abusive, of the randomly drawn items that are not flagged."""
    import polars as pl

    from comity.evaluate.audit.rates import rate

    drawn = (items.c.state.in_(VERDICTS), items.c.drawn, ~items.c.flagged)
    with store.read() as db:
        states = db.scalars(sa.select(items.c.state).where(*drawn)).all()
    return rate(pl.Series(states, dtype=pl.String) == "abusive", "none is decided")


def _flags(detector: Detector, label: str, texts: list[str]) -> np.ndarray[Any, Any]:
    """A row for each text, and a column for each cut."""
    policy = detector.policy or Policy()
    without = replace(policy, thresholds={**policy.thresholds, label: False})
    frame = Detector(detector.model, without, detector.effort).score(texts)
    anyway, scores = frame["flagged"].to_numpy(), frame[label].fill_null(0).to_numpy().copy()
    own = {tag for tag, table in policy.languages.items() if label in table}
    scores[[bool(own & {tag, tag.split("-")[0]}) for tag in frame["language"]]] = 0
    if policy.matchers()[0] and (cut := threshold(detector, label)):  # Allowed terms excuse some.
        high = np.flatnonzero(scores >= cut)
        scores[high] *= detector.score([texts[at] for at in high])["flagged"].to_numpy()
    return np.asarray(anyway[:, None] | (scores[:, None] >= CUTS.astype(np.float32)))


def _per_day(times: Sequence[float], step: int) -> float | None:
    """From the middle nine tenths, so that a stray old comment does not stretch the period."""
    if not times:
        return None
    first, last = np.quantile(times, [0.05, 0.95])
    return float(len(times) * step / max((last - first) / 0.9 / 86400, 1))
