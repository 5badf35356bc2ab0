"""Keeping stored scores in step with the model and the policy in service."""

from contextlib import suppress
from typing import Any

import sqlalchemy as sa

from comity.detect.detector import Detector
from comity.errors import InputError
from comity.review.intake import BATCH, SCORED_WITH, Scored, score, state_of
from comity.review.jobs import Job, JobRecord, cancel_job, list_jobs, start_job
from comity.review.schema import UNDECIDED, items
from comity.review.store import Store, get_setting, set_setting

KIND = "rescore"
_HAS_TEXT = items.c.text.is_not(None)


def keep_current(
    store: Store, detector: Detector, model: str, policy: str | None
) -> JobRecord | None:
    """Score a small store again at once, and a large one in a job, which is returned."""
    with store.read() as db:
        if get_setting(db, SCORED_WITH, detector.fingerprint) == detector.fingerprint:
            return None
        aim, last = get_setting(db, "scoring_with", None), _last_id(db)
    for job in list_jobs(store, KIND, 1):
        if job.state == "running" and aim == detector.fingerprint:
            return job
        cancel_job(store, job.id)
    if last <= BATCH:
        rescore(store, detector, sa.true())
        _note(store, SCORED_WITH, detector)
        return None
    _note(store, "scoring_with", detector)
    with suppress(InputError):  # Another worker has just started it.
        start_job(store, KIND, "Scoring again", "", rescore_all, model=model, policy=policy)
    return list_jobs(store, KIND, 1)[0]


def rescore_all(job: Job, model: str, policy: str | None) -> None:
    """The newest first, since those are what moderators wait for."""
    detector = Detector(model, policy)
    with job.store.write() as db:
        last = _last_id(db)
        set_setting(db, SCORED_WITH, "several")
    for end in range(last, 0, -BATCH):
        job.progress(1 - end / last, f"{last - end:,} of {last:,} items")
        rescore(job.store, detector, items.c.id.between(end - BATCH + 1, end))
    _note(job.store, SCORED_WITH, detector)


def rescore(store: Store, detector: Detector, which: sa.ColumnElement[bool]) -> None:
    """Bring items up to date with a new model or policy. Decisions stay as they are."""
    query = sa.select(*items.c["id", "post_id", "text", "drawn", "flagged", "labels", "scores"])
    with store.read() as db:
        rows = db.execute(query.where(which, _HAS_TEXT)).all()
    changes = [
        {f"new_{name}": value for name, value in own._asdict().items()}
        | {"new_state": state_of(own.flagged, row.drawn), "item": row.id}
        for row, own in zip(rows, score(detector, rows), strict=True)
        if (own.flagged, own.labels, own.scores) != row[-3:]
    ]
    values: dict[str, Any] = {name: sa.bindparam(f"new_{name}") for name in Scored._fields}
    undecided = sa.or_(*(items.c.state == state for state in UNDECIDED))
    values["state"] = sa.case((undecided, sa.bindparam("new_state")), else_=items.c.state)
    if changes:
        with store.write() as db:
            update = items.update().where(items.c.id == sa.bindparam("item"), _HAS_TEXT)
            db.execute(update.values(values), changes)


def _last_id(db: sa.Connection) -> int:
    return db.scalar(sa.select(sa.func.max(items.c.id))) or 0


def _note(store: Store, name: str, detector: Detector) -> None:
    with store.write() as db:
        set_setting(db, name, detector.fingerprint)
