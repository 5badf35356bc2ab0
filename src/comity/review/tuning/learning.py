"""Adapting the model to the decisions, and comparing it with the one in service."""

from collections.abc import Sequence
from dataclasses import asdict
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import sqlalchemy as sa

from comity.detect.detector import Detector
from comity.errors import InputError
from comity.models.kinds import CORRECTION_KIND
from comity.review.jobs import Job, amend_result, job_folder
from comity.review.moderation.decisions import STANDING
from comity.review.moderation.intake import main_label
from comity.review.moderation.queue import count_by_state
from comity.review.schema import NOT_ERASED, VERDICTS, decisions, items, jobs
from comity.review.store import Query, Row, Store, last_id
from comity.types import Effort

if TYPE_CHECKING:
    import polars as pl

KIND, COMPARING = "learn", "compare"
FEWEST_OF_EACH = 10
FEWEST_FOR_A_RATE = 20
_MOST_CHANGES = 200
_TRAINED = (jobs.c.kind == KIND) & (jobs.c.state == "done")
HELD_OUT = items.c.lot % 5 == 0
DECIDED = (
    sa.select(items.c.id, items.c.text, decisions.c.verdict, decisions.c.labels)
    .select_from(STANDING)
    .where(items.c.state.in_(VERDICTS))
)


def model_folder(store: Store, job_id: int) -> Path:
    return job_folder(store, job_id) / "model"


def count_decided(store: Store) -> dict[str, int]:
    with store.read() as db:
        counts = count_by_state(db, items.c.state.in_(VERDICTS))
    return {verdict: counts[verdict] for verdict in VERDICTS}


def check_enough(store: Store) -> None:
    if min((counts := count_decided(store)).values()) < FEWEST_OF_EACH:
        raise InputError(
            f"Learning needs {FEWEST_OF_EACH} decisions of each kind, and there are "
            f"{counts['abusive']:,} abusive and {counts['fine']:,} fine: decide more in the queue"
        )


def untaught(db: sa.Connection, query: Query, until: int) -> list[Row]:
    """The rows that a model which learnt up to the entry `until` has not seen, even as copies."""
    from comity.data.copies import have_copies

    if not until:
        return list(db.execute(query))
    early = decisions.alias()
    taught = ~HELD_OUT & items.c.id.in_(sa.select(early.c.item_id).where(early.c.id <= until))
    rows = db.execute(query.where(~taught)).all()
    texts = db.scalars(sa.select(items.c.text).where(taught, NOT_ERASED)).all()
    return list(compress(rows, ~have_copies([row.text for row in rows], texts)))


def is_telling(comparison: dict[str, Any]) -> bool:
    """Whether it rests on enough texts, and of both verdicts."""
    return comparison["held"] >= FEWEST_FOR_A_RATE and comparison["new"]["auc"] is not None


def learn(job: Job, base: str, model: str, policy: str | None, effort: Effort) -> dict[str, Any]:
    """Always from `base` and on all decisions, so that an undone decision is unlearnt."""
    job.progress(None, "Getting ready")
    from comity.train import train

    with job.store.read() as db:
        last = last_id(db, decisions)
        earlier = db.scalar(sa.select(sa.func.count()).where(_TRAINED)) or 0
        known = DECIDED.where(decisions.c.id <= last).order_by(decisions.c.id)
        taught, held = db.execute(known.where(~HELD_OUT)).all(), untaught(db, known, last)
    old = Detector(model, policy, effort)
    data = _examples(taught, old)

    def report(done: float, total: float | None) -> None:
        job.progress(0.95 * done / total if total else None, f"From {len(taught):,} decisions")

    folder = model_folder(job.store, job.id)
    columns = data.drop("text").columns
    train(
        data,
        folder,
        name="decisions",
        kind=CORRECTION_KIND,
        start=base,
        label_column=columns,
        report=report,
    )
    job.progress(0.95, "Comparing it with the model in service")
    comparison = compare(held, old, Detector(folder, policy, effort))
    about = {"number": earlier + 1, "taught": len(taught), "last_decision": last, "against": model}
    return about | comparison


def compare_again(
    job: Job, trained: int, until: int, model: str, policy: str | None, effort: Effort
) -> None:
    """With the model now in service. Neither has learnt from an entry after `until`."""
    with job.store.read() as db:
        held = untaught(db, DECIDED.order_by(decisions.c.id), until)
    old, new = (
        Detector(each, policy, effort) for each in (model, model_folder(job.store, trained))
    )
    amend_result(job.store, trained, compare(held, old, new) | {"against": model})


def compare(held: Sequence[Row], old: Detector, new: Detector) -> dict[str, Any]:
    """Items are named by id, so that an erased text is in no report."""
    from comity.evaluate.metrics import figures

    truth = np.array([row.verdict == "abusive" for row in held], bool)
    sides, right = {}, {}
    for name, detector in (("old", old), ("new", new)):
        frame = detector.score([row.text for row in held])
        flagged = frame["flagged"].to_numpy()
        errors = {"false_alarms": flagged & ~truth, "misses": ~flagged & truth}
        sides[name] = asdict(figures(truth, flagged, frame[main_label(detector)].fill_null(0)))
        sides[name] |= {kind: int(which.sum()) for kind, which in errors.items()}
        right[name] = flagged == truth
    fixed, broken = right["new"] & ~right["old"], right["old"] & ~right["new"]
    changes = [
        {"item": held[at].id, "flagged": bool(truth[at] == fixed[at]), "right": bool(fixed[at])}
        for which in (broken, fixed)
        for at in np.flatnonzero(which)[: _MOST_CHANGES // 2]
    ]
    counts = {"fixed": int(fixed.sum()), "broken": int(broken.sum())}
    return {"held": len(held), **sides, **counts, "changes": changes, "outcome": _outcome(**counts)}


def _outcome(fixed: int, broken: int) -> str:
    """McNemar's exact test, at 5%."""
    from scipy.stats import binomtest

    if fixed == broken or binomtest(fixed, fixed + broken).pvalue > 0.05:
        return "unclear"
    return "better" if fixed > broken else "worse"


def _examples(rows: Sequence[Row], detector: Detector) -> "pl.DataFrame":
    """A label other than the main one is taught once a moderator has given it to an item."""
    import polars as pl

    main = main_label(detector)
    columns = {main: [int(row.verdict == "abusive") for row in rows]}
    for label in detector.labels:
        flags = [row.labels.get(label) if row.verdict == "abusive" else False for row in rows]
        if label != main and any(flags):
            columns[label] = flags
    frame = pl.DataFrame([pl.Series(name, own).cast(pl.Int8) for name, own in columns.items()])
    return frame.with_columns(text=pl.Series([row.text for row in rows]))
