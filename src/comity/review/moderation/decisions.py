"""Deciding and undoing. Each adds an entry, and the database refuses to change one."""

import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import sqlalchemy as sa

from comity.review.live import consequences
from comity.review.moderation.intake import undecided_state
from comity.review.moderation.queue import held_by_another
from comity.review.schema import EDIT, LOG, NOT_ERASED, claims, decisions, items
from comity.review.stale import ConflictError, check_unchanged, version
from comity.review.store import Condition, Row, Store, last_id, one_of

REOPENED = "undecided"
STANDING = items.join(
    decisions, (decisions.c.item_id == items.c.id) & (items.c.decision_id == decisions.c.id)
)

_STATES = sa.select(*items.c["id", "post_id", "state", "decision_id", "revision"])


class Decision(NamedTuple):
    """`labels` has only those that the person gave an opinion on."""

    post_id: str
    verdict: str
    who: str
    labels: Mapping[str, bool] = {}
    time: float | None = None
    upload: int | None = None


def version_of(item: Row) -> str:
    return version(item.post_id, item.decision_id, item.revision)


def decider_of(db: sa.Connection, item: Row) -> str | None:
    return db.scalars(sa.select(decisions.c.who).where(decisions.c.id == item.decision_id)).first()


def decide(store: Store, decision: Decision, user_id: int, seen: str) -> int:
    """A moderator's decision on the version of the item that they saw. Gives its entry."""
    with store.write() as db:
        item = db.execute(_STATES.where(items.c.post_id == decision.post_id)).first()
        if item is None or item.state == "erased":
            raise ConflictError("That item has been erased")
        check_unchanged(seen, version_of(item), "this item", "decide again, or skip it")
        if held_by_another(db, user_id, item.id):
            raise ConflictError("Another moderator is on this item, so nothing was saved")
        return settle(db, item, decision)


def settle(db: sa.Connection, item: Row, decision: Decision) -> int:
    """Record a person's decision, with its consequences, and give its entry."""
    last = last_id(db, decisions)
    _append(db, [(item, decision)])
    db.execute(claims.delete().where(claims.c.item_id == item.id))
    consequences.of_decisions(db, last)
    return last_id(db, decisions)


def record(store: Store, made: Sequence[Decision], *, only_new: bool = False) -> int:
    with store.write() as db:
        return record_in(db, made, only_new=only_new)


def record_in(db: sa.Connection, made: Sequence[Decision], *, only_new: bool = False) -> int:
    """Decisions from a platform or a file. Gives the number that changed something.

    One that repeats the sender's last is left out, so that a retry does not reverse a correction.
    With `only_new`, so is any that the text has ever had, for a file may be an old one. A file's
    decisions also set off no webhook and no action.
    """
    latest = {decision.post_id: decision for decision in made}
    named = one_of(db, items.c.post_id, list(latest))
    past = LOG.add_columns(items.c.decision_id)
    heard, taken_back, edited = set(), set(), set()
    for old in db.execute(past.where(named).order_by(decisions.c.id.desc())).all():
        if old.undo and old.upload:
            taken_back.add(old.upload)
        if old.who == EDIT:
            edited.add(old.post_id)
        new = None if old.post_id in edited else latest.get(old.post_id)
        if new is None or old.upload in taken_back:
            continue
        own_last = old.who == new.who and old.post_id not in heard
        if own_last:
            heard.add(old.post_id)
        same = new.verdict == old.verdict and new.labels.items() <= old.labels.items()
        if same and (only_new or own_last or old.id == old.decision_id):
            del latest[old.post_id]
    found = db.execute(_STATES.where(named, items.c.state != "erased").order_by(items.c.id))
    changes = [(item, latest[item.post_id]) for item in found if item.post_id in latest]
    if changes:
        last = last_id(db, decisions)
        _append(db, changes)
        if not only_new:
            consequences.of_decisions(db, last)
    return len(changes)


def undo(store: Store, who: str, entry: int) -> None:
    """Take back that decision of `who`, if it still stands."""
    own = (decisions.c.id == entry, decisions.c.who == who, NOT_ERASED)
    with store.write() as db:
        if not retract(db, who, *own):
            raise ConflictError(
                "Your decision on this item no longer stands, so nothing was undone"
            )


def retract(db: sa.Connection, who: str, *which: Condition) -> int:
    """`take_back`, with its consequences."""
    last, count = last_id(db, decisions), take_back(db, who, *which)
    consequences.of_decisions(db, last)
    return count


def reopen(db: sa.Connection, item: Row, cause: str) -> None:
    """No decision stands on the item any more. The caller gives it its new state.

    An edit is logged after an undone decision too, to show which entries were about the old text.
    """
    if item.decision_id is None and not (cause == EDIT and consequences.has_been_judged(db, item)):
        return
    last = last_id(db, decisions)
    entry = {"verdict": REOPENED, "labels": {}, "replaces": item.decision_id, "undo": True}
    db.execute(decisions.insert().values(item_id=item.id, who=cause, time=time.time(), **entry))
    db.execute(items.update().where(items.c.id == item.id).values(decision_id=None))
    consequences.of_decisions(db, last)


def take_back(db: sa.Connection, who: str, *which: Condition) -> int:
    """Undo the standing decisions that meet the conditions, and count them."""
    query = sa.select(decisions).select_from(STANDING)
    standing = db.execute(query.where(*which).order_by(decisions.c.id)).all()
    for last in standing:
        before = db.execute(sa.select(decisions).where(decisions.c.id == last.replaces)).first()
        verdict, labels = (before.verdict, before.labels) if before else (REOPENED, {})
        entry = {"verdict": verdict, "labels": labels, "replaces": last.id, "undo": True}
        entry["upload"] = last.upload
        db.execute(
            decisions.insert().values(item_id=last.item_id, who=who, time=time.time(), **entry)
        )
        state = verdict if before else undecided_state
        item = items.update().where(items.c.id == last.item_id)
        db.execute(item.values(state=state, decision_id=last.replaces))
    return len(standing)


def feed(store: Store, after: int, limit: int) -> Sequence[Row]:
    query = LOG.where(decisions.c.id > after).order_by(decisions.c.id).limit(limit)
    with store.read() as db:
        return db.execute(query).all()


def _append(db: sa.Connection, changes: Sequence[tuple[Row, Decision]]) -> None:
    now = time.time()
    entries = [
        {"item_id": item.id, "replaces": item.decision_id, "undo": False, "time": new.time or now}
        | {"verdict": new.verdict, "labels": dict(new.labels), "who": new.who.replace("\0", "")}
        | {"upload": new.upload}
        for item, new in changes
    ]
    added = decisions.insert().returning(decisions.c.id, decisions.c.item_id, decisions.c.verdict)
    update = items.update().where(items.c.id == sa.bindparam("item"))
    rows = db.execute(added, entries)
    db.execute(update, [{"decision_id": row[0], "item": row[1], "state": row[2]} for row in rows])
