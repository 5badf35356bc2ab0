"""Tasks for a connection: webhooks, alerts and actions. The ended ones are its log.

A task is written in the transaction of its cause, and is tried until it ends. An attempt may be
made twice, as after a crash, so a repeat must do nothing more: the receiver knows it by its key,
or else it sets a state, such as "hidden", that then holds already.
"""

import random
import secrets
import time
from collections.abc import Sequence

import sqlalchemy as sa

from comity.review.live.schema import origins, outbox
from comity.review.store import Condition, Row, one_of

FLAGGED, DECIDED = "item.flagged", "item.decided"
ALERT, REFRESH = "alert", "refresh"
ACTIONS = ("hide", "delete", "timeout")
WAITS = (1, 5, 30, 300, 1800, *(3600 * hours for hours in (2, 5, 10, 14, 20, 24)))
WAITING = outbox.c.state == "waiting"
UNTRIED = WAITING & (outbox.c.attempts == 0)
_LONGEST_WAIT, _DELIVERIES_KEPT = 86400, 30 * 86400


def add(db: sa.Connection, connection_id: int, item_id: int, kind: str, **values: object) -> None:
    now = time.time()
    row = {"connection_id": connection_id, "item_id": item_id, "kind": kind, "state": "waiting"}
    row |= {"key": secrets.token_hex(12), "created": now, "time": now, "note": "", "attempts": 0}
    db.execute(outbox.insert(), row | {"undo": False, "undone": False} | values)


def find(db: sa.Connection, *conditions: Condition, limit: int | None = None) -> Sequence[Row]:
    query = sa.select(outbox).where(*conditions).order_by(outbox.c.id)
    return db.execute(query.limit(limit)).all()


def first(db: sa.Connection, *conditions: Condition) -> Row | None:
    return next(iter(find(db, *conditions, limit=1)), None)


def count(db: sa.Connection, *conditions: Condition) -> int:
    return db.scalar(sa.select(sa.func.count()).select_from(outbox).where(*conditions)) or 0


def due(connection_id: int) -> Condition:
    return (outbox.c.connection_id == connection_id) & WAITING & (outbox.c.time <= time.time())


def update(db: sa.Connection, task: Row, **values: object) -> None:
    db.execute(outbox.update().where(outbox.c.id == task.id).values(values))


def end(db: sa.Connection, task: Row, state: str, note: str = "", **values: object) -> None:
    """`state` is done, digested, cancelled or failed."""
    if state != "failed":
        values["body"] = None
    update(db, task, state=state, note=note, time=time.time(), **values)


def postpone(db: sa.Connection, task: Row, note: str, wait: float | None) -> None:
    """`task` is as it was before the attempt. `wait` is what the receiver asked for."""
    if wait is None and task.attempts >= len(WAITS):
        return end(db, task, "failed", note)
    if wait is None:
        wait = WAITS[task.attempts] * random.uniform(0.9, 1.1)
    update(db, task, note=note, time=time.time() + min(wait, _LONGEST_WAIT))


def retry_failed(db: sa.Connection, connection_id: int) -> int:
    failed = (outbox.c.connection_id == connection_id, outbox.c.state == "failed", ~outbox.c.undone)
    again = outbox.update().where(*failed).values(state="waiting", attempts=1, time=time.time())
    return db.execute(again).rowcount


def abandon(db: sa.Connection, connection_id: int) -> None:
    own = outbox.c.connection_id == connection_id
    _cancel(db, "The connection was removed", own)
    personal = outbox.c.body.is_not(None) | outbox.c.member.is_not(None)
    db.execute(outbox.update().where(own, personal).values(body=None, member=None))


def forget(db: sa.Connection, item_ids: list[int]) -> None:
    """For items that are erased. Their timeouts keep the member while one is still to be lifted."""
    own = one_of(db, outbox.c.item_id, item_ids)
    _cancel(db, "The item was erased", own, outbox.c.kind.not_in([DECIDED, "timeout"]))
    db.execute(outbox.update().where(own, ~WAITING, outbox.c.kind != DECIDED).values(body=None))
    running = sa.select(outbox.c.item_id).where(own, WAITING, outbox.c.kind == "timeout")
    over = outbox.c.item_id.not_in(db.scalars(running).all())
    db.execute(outbox.update().where(own, over).values(member=None))
    db.execute(origins.delete().where(one_of(db, origins.c.item_id, item_ids)))


def prune(db: sa.Connection, connection_id: int) -> None:
    """Alerts and actions are kept for good."""
    old = (outbox.c.connection_id == connection_id, outbox.c.kind.in_([FLAGGED, DECIDED, REFRESH]))
    db.execute(
        outbox.delete().where(*old, ~WAITING, outbox.c.created < time.time() - _DELIVERIES_KEPT)
    )


def log(db: sa.Connection, connection_id: int, offset: int, limit: int) -> Sequence[Row]:
    query = sa.select(outbox).where(outbox.c.connection_id == connection_id)
    query = query.where(outbox.c.kind != REFRESH).order_by(outbox.c.created.desc())
    return db.execute(query.offset(offset).limit(limit)).all()


def _cancel(db: sa.Connection, note: str, *conditions: Condition) -> None:
    unsent = outbox.update().where(outbox.c.state.in_(["waiting", "failed"]), *conditions)
    db.execute(unsent.values(state="cancelled", note=note, time=time.time()))
