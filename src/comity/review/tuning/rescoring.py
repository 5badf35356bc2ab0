"""Keeping stored scores in step with the model and the policy in service."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import sqlalchemy as sa

from comity.detect.cost import core_seconds
from comity.detect.detector import Detector
from comity.errors import InputError
from comity.review.jobs import Job, JobRecord, cancel_job, list_jobs, start_job
from comity.review.moderation.intake import BATCH, read_texts, score, state_of
from comity.review.schema import NOT_ERASED, UNDECIDED, items
from comity.review.store import Condition, Store, get_setting, last_id, set_setting
from comity.review.tuning import scored_with
from comity.review.tuning.verdicts import from_stored
from comity.types import Effort

KIND = "rescore"
_AIM, _SECONDS_AT_ONCE = "scoring_with", 3


def keep_current(
    store: Store, detector: Detector, model: str, policy: str | None
) -> JobRecord | None:
    """Score a small store again at once, and a large one in a job, which is returned."""
    with store.read() as db:
        if scored_with.is_current(db, detector):
            return None
        aim, last = get_setting(db, _AIM, None), last_id(db, items)
    for job in list_jobs(store, KIND, 1):
        if job.state == "running" and aim == detector.fingerprint:
            return job
        cancel_job(store, job.id)
    with store.write() as db:
        set_setting(db, _AIM, detector.fingerprint)
    if last <= BATCH and _cost(store, detector) < _SECONDS_AT_ONCE:
        _bring_up_to_date(store, detector, lambda fraction, message: None)
        return None
    with suppress(InputError):  # Another worker has just started it.
        served: dict[str, Any] = {"model": model, "policy": policy, "effort": detector.effort}
        start_job(store, KIND, "Updating the scores", "", rescore_all, **served)
    return list_jobs(store, KIND, 1)[0]


def rescore_all(job: Job, model: str, policy: str | None, effort: Effort) -> None:
    _bring_up_to_date(job.store, Detector(model, policy, effort), job.progress)


def _cost(store: Store, detector: Detector) -> float:
    with store.read() as db:
        characters = db.scalar(sa.select(sa.func.sum(sa.func.length(items.c.text))))
    return core_seconds(detector, characters or 0)


def _bring_up_to_date(
    store: Store, detector: Detector, report: Callable[[float, str], None]
) -> None:
    """The newest first, since those are what moderators wait for."""
    with store.write() as db:
        last = last_id(db, items)
        left = scored_with.begin_pass(db, detector, last)
        terms = scored_with.changed_terms(db, detector)
        has_scores = scored_with.has_scores(db, detector)
    step = BATCH if terms is None else 5 * BATCH
    for end in range(left, 0, -step):
        report(1 - end / last, f"{last - end:,} of {last:,} items")
        which: Condition = items.c.id.between(end - step + 1, end)
        if terms is not None:
            with store.read() as db:
                rows = db.execute(
                    sa.select(items.c.id, items.c.text).where(which, NOT_ERASED)
                ).all()
            holding = np.flatnonzero(terms.count([row.text for row in rows]))
            which = items.c.id.in_([rows[at].id for at in holding.tolist()])
        _rescore(store, detector, which, has_scores)
        with store.write() as db:
            scored_with.note_left(db, detector, end - step)
    with store.write() as db:
        if get_setting(db, _AIM, detector.fingerprint) == detector.fingerprint:
            scored_with.end_pass(db)


def _rescore(store: Store, detector: Detector, which: Condition, has_scores: bool) -> None:
    """Decisions stay as they are."""
    with store.read() as db:
        rows = db.execute(sa.select(items).where(which, NOT_ERASED)).all()
    scored = score(detector, rows, from_stored if has_scores else read_texts)
    changes = [
        own._asdict()
        | {"new_state": state_of(own.flagged, row.drawn), "item": row.id, "read": row.revision}
        for row, own in zip(rows, scored, strict=True)
        if (own.flagged, own.labels, own.scores) != (row.flagged, row.labels, row.scores)
    ]
    undecided = sa.or_(*(items.c.state == state for state in UNDECIDED)) & ~items.c.must_review
    state = sa.case((undecided, sa.bindparam("new_state")), else_=items.c.state)
    if changes:
        with store.write() as db:
            update = items.update().where(items.c.id == sa.bindparam("item"), NOT_ERASED)
            unedited = update.where(items.c.revision == sa.bindparam("read"))
            db.execute(unedited.values(state=state), changes)
            scored_with.note(db, detector)
        store.checkpoint()
