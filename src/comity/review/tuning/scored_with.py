"""A note of what the stored items were scored with, from which follows which are out of date.

It has a digest of the model, the effort and the policy without its terms, the terms that held for
`every` item, and those that held for `some`. `model` is a digest of the model and effort alone.
"""

import hashlib
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

from comity.detect.addresses import is_domain
from comity.detect.detector import Detector
from comity.detect.policy import Policy
from comity.review.store import get_setting, set_setting
from comity.types import DEFAULT_EFFORT

if TYPE_CHECKING:
    from comity.lexicon.matcher import Matcher

_NAME, _SINCE, _LEFT = "scored_by", "scored_since", "left_to_score"


def note(db: sa.Connection, detector: Detector, every_item: bool = False) -> None:
    """Record that some of the items, or all, are scored with `detector`."""
    own = _note_of(detector)
    for name in (_NAME, _SINCE):
        new = own
        if (old := get_setting(db, name, None)) and not every_item:
            same_model = own["model"] == old.get("model") or own["rest"] == old["rest"]
            new = {
                "model": own["model"] if same_model else "several",
                "rest": own["rest"] if own["rest"] == old["rest"] else "several",
                "every": sorted({*old["every"]} & {*own["every"]}),
                "some": sorted({*old["some"], *own["some"]}),
            }
        if new != old:
            set_setting(db, name, new)


def begin_pass(db: sa.Connection, detector: Detector, last: int) -> int:
    """The id to go down from: where a pass stopped, if no other detector has scored since."""
    own = _note_of(detector)
    fingerprint, left = get_setting(db, _LEFT, (None, last))
    if fingerprint != detector.fingerprint or get_setting(db, _SINCE, None) != own:
        note_left(db, detector, left := last)
    note(db, detector)
    set_setting(db, _SINCE, own)
    return int(left)


def note_left(db: sa.Connection, detector: Detector, left: int) -> None:
    set_setting(db, _LEFT, (detector.fingerprint, left))


def end_pass(db: sa.Connection) -> None:
    """What was written meanwhile with another detector, as by an upload, is still out of date."""
    set_setting(db, _NAME, get_setting(db, _SINCE, None))


def is_current(db: sa.Connection, detector: Detector) -> bool:
    noted = get_setting(db, _NAME, own := _note_of(detector))
    return all(noted[part] == own[part] for part in ("rest", "every", "some"))


def has_scores(db: sa.Connection, detector: Detector) -> bool:
    """Whether the stored scores are this detector's, even if the verdicts are another policy's."""
    same_model = get_setting(db, _NAME, {}).get("model") == _note_of(detector)["model"]
    return same_model or is_current(db, detector)


def changed_terms(db: sa.Connection, detector: Detector) -> "Matcher | None":
    """Where the items differ only in terms, a text that holds none of these keeps its verdict."""
    noted = get_setting(db, _NAME, None)
    if noted["rest"] == "several":
        return None
    terms = [term.partition(" ")[2] for term in {*noted["some"]} - {*noted["every"]}]
    if any(map(is_domain, terms)):
        return None
    return replace(detector.policy or Policy(), allow=(), block=terms, lexicons=()).matchers()[1]


def _note_of(detector: Detector) -> dict[str, Any]:
    policy, folder = detector.policy or Policy(), detector.model.folder
    weights, unlisted = folder and folder.fingerprint, replace(policy, allow=(), block=())
    effort = "" if detector.effort == DEFAULT_EFFORT else detector.effort
    rest = hashlib.sha256(f"{weights}{unlisted!r}{effort}".encode()).hexdigest()
    terms = sorted(
        {f"{name} {term}" for name in ("allow", "block") for term in getattr(policy, name)}
    )
    return {"model": f"{weights}{effort}", "rest": rest, "every": terms, "some": terms}
