"""Scoring items and putting them in the store."""

import hashlib
import random
import time
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
import orjson
import sqlalchemy as sa

from comity.detect.detector import Detector
from comity.errors import InputError
from comity.review import search
from comity.review.schema import UNDECIDED, items
from comity.review.store import Store

SAMPLED_SHARE = 0.02
LONGEST_ID = 500
BATCH = 2000
Outcome = Literal["created", "exists", "conflict"]


class NewItem(NamedTuple):
    post_id: str
    text: str
    author: str | None = None
    time: float | None = None
    parent_id: str | None = None
    thread_id: str | None = None
    context: str | None = None


class Scored(NamedTuple):
    """The columns of an item that come from the model and the policy."""

    flagged: bool
    score: float
    doubt: float
    language: str
    labels: str
    scores: str


_COLUMNS = (*NewItem._fields, *Scored._fields, "state", "drawn", "words", "fingerprint", "received")


def add_items(
    store: Store, detector: Detector, new: Sequence[NewItem], scored: Sequence[Scored] | None = None
) -> list[Outcome]:
    """All of them or none. An id that is already stored keeps its item.

    That is a conflict if the stored text is another one.
    """
    texts = [item.text for item in new]
    scored, words = scored or score(detector, texts), search.words_of(texts)
    prints, now = list(map(fingerprint, words)), time.time()
    outcomes: list[Outcome] = []
    rows = []
    with store.write() as db:
        ids = one_of(db, items.c.post_id, [item.post_id for item in new])
        known = dict(db.execute(sa.select(items.c.post_id, items.c.text).where(ids)).all())
        seen = _seen(db, prints)
        for item, own, spelt, mark in zip(new, scored, words, prints, strict=True):
            if item.post_id in known:
                outcomes.append(
                    "exists" if known[item.post_id] in (item.text, None) else "conflict"
                )
                continue
            drawn = random.random() < SAMPLED_SHARE
            doubt = None if mark in seen else own.doubt
            rest = (state_of(own.flagged, drawn), drawn, spelt, mark, now)
            rows.append((*item, *own[:2], doubt, *own[3:], *rest))
            known[item.post_id] = item.text
            seen.add(mark)
            outcomes.append("created")
        if rows:
            last = db.scalar(sa.select(sa.func.max(items.c.id))) or 0
            _insert(db, rows)
            search.index(db, items.c.id > last)
    return outcomes


def rescore(store: Store, detector: Detector, which: sa.ColumnElement[bool]) -> None:
    """Bring items up to date with a new model or policy. Decisions stay as they are."""
    with store.read() as db:
        query = sa.select(items.c.id, items.c.text, items.c.drawn, items.c.scores, items.c.flagged)
        rows = db.execute(query.add_columns(items.c.doubt).where(which, has_text)).all()
    changes = [
        {f"new_{name}": value for name, value in own._asdict().items()}
        | {"new_state": state_of(own.flagged, row.drawn), "item": row.id}
        for row, own in zip(rows, score(detector, [row.text for row in rows]), strict=True)
        if (own.scores, own.flagged) != (row.scores, row.flagged)
        or row.doubt not in (None, own.doubt)
    ]
    values: dict[str, Any] = {name: sa.bindparam(f"new_{name}") for name in Scored._fields}
    values["doubt"] = sa.case((items.c.doubt.is_not(None), values["doubt"]))
    undecided = sa.or_(*(items.c.state == state for state in UNDECIDED))
    values["state"] = sa.case((undecided, sa.bindparam("new_state")), else_=items.c.state)
    if changes:
        with store.write() as db:
            update = items.update().where(items.c.id == sa.bindparam("item"), has_text)
            db.execute(update.values(values), changes)


def rescore_all(store: Store, detector: Detector, report: Callable[[float], None]) -> None:
    """The newest first, since those are what moderators wait for."""
    with store.read() as db:
        last = db.scalar(sa.select(sa.func.max(items.c.id))) or 0
    for end in range(last, 0, -BATCH):
        rescore(store, detector, items.c.id.between(end - BATCH + 1, end))
        report(1 - max(end - BATCH, 0) / last)


def score(detector: Detector, texts: list[str]) -> list[Scored]:
    import polars as pl

    main, frame = main_label(detector), detector.score(texts)
    rounded = frame.select(pl.col(label).cast(pl.Float64).round(4) for label in detector.labels)
    found = [
        pl.when(pl.col(label) >= min(threshold(detector, label) or 0.5, 0.5)).then(pl.lit(label))
        for label in detector.labels
    ]
    labels = rounded.select("," + pl.concat_str(found, separator=",", ignore_nulls=True) + ",")
    scores = rounded[main].fill_null(0).to_numpy()
    columns = (
        frame["flagged"].to_list(),
        scores.tolist(),
        np.abs(scores - (threshold(detector, main) or 0.5)).round(4).tolist(),
        frame["language"].to_list(),
        labels.to_series().to_list(),
        [orjson.dumps(row).decode() for row in rounded.iter_rows(named=True)],
    )
    return list(map(Scored, *columns))


def main_label(detector: Detector) -> str:
    if detector.main_label is None:
        raise InputError("This model has no class that means abusive: serve another with --model")
    return detector.main_label


def threshold(detector: Detector, label: str) -> float | None:
    """Where a label flags a text, unless its language has a threshold of its own."""
    default = detector.model.manifest.threshold if label == detector.main_label else False
    cut = detector.policy.thresholds.get(label, default) if detector.policy else default
    return None if cut is False else cut


def state_of(flagged: bool, drawn: bool) -> str:
    return "flagged" if flagged else "sampled" if drawn else "passed"


def fingerprint(words: str) -> int:
    return int.from_bytes(hashlib.blake2b(words.encode(), digest_size=7).digest())


def one_of(db: sa.Connection, column: sa.Column[Any], values: list[Any]) -> sa.ColumnElement[bool]:
    """IN, with any number of values as one parameter."""
    if db.dialect.name == "sqlite":
        listed = sa.func.json_each(orjson.dumps(values).decode()).table_valued("value")
        return column.in_(sa.select(listed.c.value))
    return column == sa.any_(sa.literal(values, sa.ARRAY(column.type)))


has_text = items.c.text.is_not(None)


def _seen(db: sa.Connection, prints: list[int]) -> set[int]:
    firsts = (one_of(db, items.c.fingerprint, prints), items.c.doubt.is_not(None))
    return set(db.scalars(sa.select(items.c.fingerprint).where(*firsts)))


def _insert(db: sa.Connection, rows: list[tuple[Any, ...]]) -> None:
    """By each driver's own bulk path."""
    target = f"items ({', '.join(_COLUMNS)})"
    if db.dialect.name == "sqlite":
        db.exec_driver_sql(f"INSERT INTO {target} VALUES ({', '.join('?' * len(_COLUMNS))})", rows)
        return
    with db.connection.cursor().copy(f"COPY {target} FROM STDIN") as copy:
        for row in rows:
            copy.write_row(row)
