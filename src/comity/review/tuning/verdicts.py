"""The detector's verdicts under other thresholds, and its reasons in words."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import orjson

from comity.arrays import Flags
from comity.detect.detector import Detector
from comity.detect.grounds import Grounds
from comity.detect.policy import Policy
from comity.review.moderation.intake import DECIMALS
from comity.review.store import Row
from comity.types import Result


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
    current: bool,
    language: str = "",
) -> Flags:
    """A row for each item, and a column for each threshold that `label` might be given.

    If the items' scores are `current`, the model reads only those that the scores do not settle.
    """
    policy, manifest = detector.policy or Policy(), detector.model.manifest
    tables = [_with_cut(policy, label, cut, language).cuts(manifest) for cut in cuts]
    texts = [row.text for row in rows]
    shape = len(rows), len(detector.labels)
    grounds = Grounds(
        np.zeros(shape, np.float32), np.zeros(len(rows), np.int32), np.zeros(len(rows), bool)
    )
    unsettled = np.ones(len(rows), bool)
    if current and rows:
        stored = (orjson.loads(row.scores) for row in rows)
        grounds.scores[:] = np.array(
            [[own[name] for name in detector.labels] for own in stored], float
        )
        grounds.languages[:] = [manifest.languages.index(row.language) for row in rows]
        rounded_onto = np.unique(tables).astype(float).round(DECIMALS).astype(np.float32)
        unsettled[:] = np.isin(grounds.scores, rounded_onto).any(axis=1)
        for matcher in filter(None, policy.matchers()):
            unsettled |= matcher.count(texts) > 0
        if addresses := policy.addresses():
            unsettled[list(addresses.find(texts))] = True
    if len(places := np.flatnonzero(unsettled)):
        for own, read in zip(grounds, detector.grounds([texts[at] for at in places]), strict=True):
            own[places] = read
    return np.column_stack([grounds.flagged(table) for table in tables])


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
