"""The detector's verdicts under other thresholds, and its reasons in words."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import orjson

from comity.arrays import Flags, Floats
from comity.detect.detector import Detector
from comity.detect.grounds import Grounds
from comity.detect.policy import Policy
from comity.review.moderation.intake import DECIMALS
from comity.review.store import Row
from comity.types import Result

if TYPE_CHECKING:
    import polars as pl


def reached_by(detector: Detector, label: str, language: str) -> list[str]:
    """The model's languages in which a threshold that was given to this one would hold."""
    policy, manifest = detector.policy or Policy(), detector.model.manifest
    low, high = (_with_cut(policy, label, cut, language) for cut in (0.0, 1.0))
    return [
        tag
        for tag in manifest.languages
        if low.thresholds_in(tag, manifest) != high.thresholds_in(tag, manifest)
    ]


def _with_cut(policy: Policy, label: str, cut: float, language: str) -> Policy:
    if not language:
        return replace(policy, thresholds={**policy.thresholds, label: cut}, policies={})
    table = {**policy.languages.get(language, {}), label: cut}
    return replace(policy, languages={**policy.languages, language: table}, policies={})


def flags_at(
    detector: Detector,
    label: str,
    cuts: Sequence[float],
    rows: Sequence[Row],
    has_scores: bool,
    language: str = "",
) -> Flags:
    """A row for each item, and a column for each threshold that `label` might be given."""
    policy, manifest = detector.policy or Policy(), detector.model.manifest
    tables = [_with_cut(policy, label, cut, language).cuts(manifest) for cut in cuts]
    if has_scores and rows:
        grounds = _stored_grounds(detector, rows, tables)
    else:
        grounds = detector.grounds([row.text for row in rows])
    return np.column_stack([grounds.flagged(table) for table in tables])


def from_stored(detector: Detector, rows: Sequence[Row], language: str | None) -> "pl.DataFrame":
    """What `detector.score` would give for items that have its scores."""
    import polars as pl

    cuts = (detector.policy or Policy()).cuts(detector.model.manifest)
    scores = [orjson.loads(row.scores) for row in rows]
    return pl.DataFrame(scores, dict.fromkeys(detector.labels, pl.Float64)).with_columns(
        flagged=pl.Series(_stored_grounds(detector, rows, [cuts], language).flagged(cuts)),
        language=pl.Series([row.language for row in rows]),
    )


def _stored_grounds(
    detector: Detector, rows: Sequence[Row], tables: list[Floats], language: str | None = None
) -> Grounds:
    """The model reads only the texts with a listed term, or with a score rounded onto a cut."""
    policy, tags = detector.policy or Policy(), detector.model.manifest.languages
    texts, stored = [row.text for row in rows], (orjson.loads(row.scores) for row in rows)
    grounds = Grounds(
        np.array([[own[name] for name in detector.labels] for own in stored], np.float32),
        np.array([tags.index(row.language) for row in rows], np.int32),
        np.zeros(len(rows), bool),
    )
    rounded_onto = np.unique(tables).astype(float).round(DECIMALS).astype(np.float32)
    unsettled = np.asarray(np.isin(grounds.scores, rounded_onto).any(axis=1))
    for matcher in filter(None, policy.matchers()):
        unsettled |= matcher.count(texts) > 0
    if addresses := policy.addresses():
        unsettled[list(addresses.find(texts))] = True
    if len(places := np.flatnonzero(unsettled)):
        read = detector.grounds([texts[at] for at in places], language)
        for own, fresh in zip(grounds, read, strict=True):
            own[places] = fresh
    return grounds


def reason(detector: Detector, result: Result) -> str:
    if result.listed:
        held = " and ".join(str(each) for each in result.reasons if each.score is None)
        return f"It holds {held}, which flags it whatever its scores."
    grounds = detector.grounds([result.text])
    cuts = (detector.policy or Policy()).cuts(detector.model.manifest)
    own, reached = cuts[grounds.languages[0]], grounds.reached(cuts)[0]
    margins = np.nan_to_num(grounds.scores[0] - own, nan=-np.inf, neginf=-np.inf)
    if np.isinf(margins[nearest := int(margins.argmax())]):
        return "No label that is measured in this language has a threshold."
    label, score = detector.labels[nearest], grounds.scores[0, nearest]
    excused = abs(score - (result.scores[label] or 0)) > 10**-DECIMALS
    subject = "Without its allowed terms, it" if excused else "It"
    side = "reaches" if reached[nearest] else "is under"
    threshold = f"the threshold of {own[nearest]:.1%}"
    return f"{subject} scores {score:.1%} for {label}, which {side} {threshold}."
