"""Which item comes next, and who holds it."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import sqlalchemy as sa

from comity.review import search
from comity.review.intake import one_of
from comity.review.schema import STATES, UNDECIDED, claims, decisions, items, skips
from comity.review.store import Row, Store

CLAIM_SECONDS = 600
SAMPLE_EVERY = 10
MOST_COUNTED = 10_000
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


def anyone_at_work(store: Store) -> bool:
    with store.read() as db:
        return bool(db.scalar(sa.select(claims.c.item_id).where(claims.c.expires > time.time())))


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

    def __init__(self, db: sa.Connection, filters: Filters, *last: Condition) -> None:
        self._db, self._filters, self._is_few = db, filters, False
        wanted = {"language": filters.language, "author": filters.author}
        conditions = [items.c[column] == value for column, value in wanted.items() if value]
        if filters.label:
            conditions.append(items.c.labels.contains(f",{filters.label},", autoescape=True))
        if filters.q.strip():
            few = search.few_holding(db, filters.q)
            self._is_few = few is not None
            conditions += [
                search.holding(filters.q) if few is None else one_of(db, items.c.id, few)
            ]
        self._conditions = [*conditions, *last]

    def best(self, states: Sequence[str], limit: int) -> list[int]:
        if self._filters.order == "teach":
            query = sa.select(items.c.doubt, items.c.id).order_by(items.c.doubt, items.c.id)
        else:
            query = sa.select(-items.c.score, -items.c.id)
            query = query.order_by(items.c.score.desc(), items.c.id.desc())
        parts = (query.where(state, *self._conditions).limit(limit) for state in self._in(states))
        found = sorted(row for part in parts for row in self._db.execute(part))
        return [abs(item_id) for _, item_id in found[:limit]]

    def newest(self, state: str) -> list[int]:
        """The random sample must not be taken in the order of its scores."""
        query = sa.select(sa.func.max(items.c.id + 0)).where(*self._in([state]), *self._conditions)
        return [*filter(None, self._db.scalars(query))]

    def _in(self, states: Sequence[str]) -> Iterator[Condition]:
        if self._is_few:  # The sum keeps the planner off the states' indexes.
            yield (items.c.state + "").in_(states)
            return
        for state in states:
            # No label scores above the main one, which rules out most of the store.
            narrow = self._filters.label and state == "passed"
            yield (items.c.state == state) & (
                items.c.score.between(0.5, 1) if narrow else sa.true()
            )
