"""Which item comes next, and who holds it."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import sqlalchemy as sa

from comity.review import search
from comity.review.intake import one_of
from comity.review.schema import STATES, UNDECIDED, claims, decisions, items, skips
from comity.review.store import Store

CLAIM_SECONDS = 600
SAMPLE_EVERY = 10
MOST_COUNTED = 10_000
Row = sa.Row[Any]
Condition = sa.ColumnElement[bool]


@dataclass(frozen=True)
class Filters:
    order: Literal["severity", "teach"] = "severity"
    state: Literal["", "flagged", "sampled", "passed", "abusive", "fine", "erased"] = ""
    label: str = ""
    language: str = ""
    author: str = ""
    q: str = ""


def hand_out(store: Store, user_id: int, filters: Filters) -> int | None:
    """Claim the next item that no one else holds and that the user has not skipped."""
    while True:
        with store.read() as db:
            best = _next(db, user_id, filters)
        if best is None:
            with store.write() as db:
                db.execute(claims.delete().where(claims.c.user_id == user_id))
            return None
        if claim(store, user_id, best, UNDECIDED):
            return best


def claim(store: Store, user_id: int, item_id: int, states: Sequence[str] = STATES) -> bool:
    """A user holds one item at a time, until they move on or fall silent."""
    now = time.time()
    with store.write() as db:
        db.execute(claims.delete().where((claims.c.user_id == user_id) | (claims.c.expires < now)))
        held = db.scalar(sa.select(claims.c.user_id).where(claims.c.item_id == item_id))
        if held or db.scalar(sa.select(items.c.state).where(items.c.id == item_id)) not in states:
            return False
        db.execute(claims.insert().values((item_id, user_id, now + CLAIM_SECONDS)))
    return True


def skip(store: Store, user_id: int, item_id: int) -> None:
    with store.write() as db:
        db.execute(skips.delete().where(skips.c.user_id == user_id, skips.c.item_id == item_id))
        item = sa.select(sa.literal(user_id), items.c.id).where(items.c.id == item_id)
        db.execute(skips.insert().from_select(["user_id", "item_id"], item))


def unskip(store: Store, user_id: int) -> None:
    with store.write() as db:
        db.execute(skips.delete().where(skips.c.user_id == user_id))


def count_skipped(db: sa.Connection, user_id: int) -> int:
    undecided = sa.select(items.c.decision_id).where(items.c.id == skips.c.item_id)
    own = (skips.c.user_id == user_id, undecided.scalar_subquery().is_(None))
    return db.scalar(sa.select(sa.func.count()).select_from(skips).where(*own)) or 0


def count_waiting(db: sa.Connection) -> int:
    """Up to `MOST_COUNTED`."""
    waiting = sa.select(items.c.id).where(items.c.state.in_(["flagged", "sampled"]))
    return (
        db.scalar(sa.select(sa.func.count()).select_from(waiting.limit(MOST_COUNTED).subquery()))
        or 0
    )


def find(db: sa.Connection, filters: Filters, offset: int, limit: int) -> list[Row]:
    states = [filters.state] if filters.state else [state for state in STATES if state != "erased"]
    ids = _Finder(db, filters).best(states, offset + limit)[offset:]
    rows = {row.id: row for row in db.execute(sa.select(items).where(items.c.id.in_(ids)))}
    return [rows[item_id] for item_id in ids]


def author_record(db: sa.Connection, author: str) -> dict[str, int]:
    query = sa.select(items.c.state, sa.func.count()).where(items.c.author == author)
    return dict.fromkeys(STATES, 0) | dict(db.execute(query.group_by(items.c.state)).all())


def _next(db: sa.Connection, user_id: int, filters: Filters) -> int | None:
    others = (claims.c.user_id != user_id, claims.c.expires > time.time())
    finder = _Finder(
        db,
        filters,
        items.c.id.not_in(sa.select(claims.c.item_id).where(*others)),
        items.c.id.not_in(sa.select(skips.c.item_id).where(skips.c.user_id == user_id)),
    )
    turns = [["flagged", "passed"] if filters.order == "teach" else ["flagged"], ["sampled"]]
    decided = db.scalar(sa.select(sa.func.max(decisions.c.id))) or 0
    if filters.state:
        turns = [[filters.state]] if filters.state in UNDECIDED else []
    elif (decided + 1) % SAMPLE_EVERY == 0:  # Or a long queue would never reach the sample.
        turns.reverse()
    for states in turns:
        if found := finder.newest("sampled") if states == ["sampled"] else finder.best(states, 1):
            return found[0]
    return None


class _Finder:
    """Asks for one state at a time, so that each query reads one index in its own order."""

    def __init__(self, db: sa.Connection, filters: Filters, *conditions: Condition) -> None:
        self._db, self._order, self._conditions = db, filters.order, list(conditions)
        self._state: sa.ColumnElement[str] = items.c.state
        if filters.label:
            self._conditions.append(items.c.labels.contains(f",{filters.label},", autoescape=True))
        for column, value in (("language", filters.language), ("author", filters.author)):
            if value:
                self._conditions.append(items.c[column] == value)
        if filters.q.strip():
            if (few := search.few_holding(db, filters.q)) is None:
                self._conditions.append(search.holding(filters.q))
            else:
                self._conditions.append(one_of(db, items.c.id, few))
                self._state = items.c.state + ""  # Keeps the planner off the state's index.

    def best(self, states: Sequence[str], limit: int) -> list[int]:
        if self._order == "teach":
            query = sa.select(items.c.doubt, items.c.id).order_by(items.c.doubt, items.c.id)
        else:
            query = sa.select(-items.c.score, -items.c.id)
            query = query.order_by(items.c.score.desc(), items.c.id.desc())
        query = query.where(*self._conditions).limit(limit)
        found = [row for s in states for row in self._db.execute(query.where(self._state == s))]
        return [abs(item_id) for _, item_id in sorted(found)[:limit]]

    def newest(self, state: str) -> list[int]:
        """The random sample must not be taken in the order of its scores."""
        query = sa.select(sa.func.max(items.c.id + 0)).where(self._state == state)
        return [*filter(None, self._db.scalars(query.where(*self._conditions)))]
