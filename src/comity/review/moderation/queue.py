"""Which item comes next, and who holds it."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import sqlalchemy as sa

from comity.review.moderation import search
from comity.review.schema import MUST_REVIEW, STATES, UNDECIDED, claims, decisions, items, skips
from comity.review.store import Condition, Query, Row, Store, last_id, one_of

CLAIM_SECONDS = 600
SAMPLE_EVERY = 10
MOST_COUNTED = 10_000
_FEW_ROWS, _FEW_ENTRIES = 5_000, 50_000  # What can be sorted in 20 ms: of the table, of an index.
_IDS = sa.select(items.c.id)


@dataclass(frozen=True)
class Filters:
    order: Literal["severity", "teach"] = "severity"
    state: Literal["", "flagged", "sampled", "passed", "abusive", "fine", "deleted", "erased"] = ""
    label: str = ""
    language: str = ""
    author: str = ""
    q: str = ""


def hand_out(store: Store, user_id: int, filters: Filters) -> int | None:
    """Claim the next item that no one else holds and that the user has not skipped."""
    while True:
        with store.read() as db:
            best = _next(db, user_id, filters)
        if best is None or claim(store, user_id, best):
            return best


def claim(store: Store, user_id: int, item_id: int) -> bool:
    """Hold an undecided item until the user decides it, skips it or falls silent."""
    now, here = time.time(), claims.c.item_id == item_id
    with store.write() as db:
        own = here & (claims.c.user_id == user_id)
        db.execute(claims.delete().where(own | (claims.c.expires < now)))
        state = db.scalar(sa.select(items.c.state).where(items.c.id == item_id))
        if state not in UNDECIDED or db.scalar(sa.select(claims.c.user_id).where(here)):
            return False
        db.execute(claims.insert().values((item_id, user_id, now + CLAIM_SECONDS)))
    return True


def held_by_another(db: sa.Connection, user_id: int, item_id: int) -> bool:
    holder = sa.select(claims.c.user_id).where(claims.c.item_id == item_id, _others(user_id))
    return db.scalar(holder.join(items).where(items.c.decision_id.is_(None))) is not None


def skip(store: Store, user_id: int, item_id: int) -> None:
    with store.write() as db:
        for table in (skips, claims):
            db.execute(table.delete().where(table.c.user_id == user_id, table.c.item_id == item_id))
        item = sa.select(sa.literal(user_id), items.c.id).where(items.c.id == item_id)
        db.execute(skips.insert().from_select(["user_id", "item_id"], item))


def unskip(store: Store, user_id: int, item_id: int | None = None) -> None:
    """One item, or else all."""
    which = sa.true() if item_id is None else skips.c.item_id == item_id
    with store.write() as db:
        db.execute(skips.delete().where(skips.c.user_id == user_id, which))


def count_skipped(db: sa.Connection, user_id: int) -> int:
    undecided = sa.select(items.c.decision_id).where(items.c.id == skips.c.item_id)
    own = (skips.c.user_id == user_id, undecided.scalar_subquery().is_(None))
    return db.scalar(sa.select(sa.func.count()).select_from(skips).where(*own)) or 0


def count_waiting(db: sa.Connection) -> int:
    """Up to `MOST_COUNTED`."""
    return _count(db, _IDS.where(items.c.state.in_(["flagged", "sampled"])), MOST_COUNTED)


def find(db: sa.Connection, filters: Filters, offset: int, limit: int) -> list[Row]:
    states = [filters.state] if filters.state else [state for state in STATES if state != "erased"]
    ids = _Finder(db, filters).best(states, offset + limit)[offset:]
    rows = {row.id: row for row in db.execute(sa.select(items).where(items.c.id.in_(ids)))}
    return [rows[item_id] for item_id in ids]


def count_by_state(db: sa.Connection, *which: Condition) -> dict[str, int]:
    query = sa.select(items.c.state, sa.func.count()).where(*which)
    return dict.fromkeys(STATES, 0) | dict(db.execute(query.group_by(items.c.state)).all())


def _others(user_id: int) -> Condition:
    return (claims.c.user_id != user_id) & (claims.c.expires > time.time())


def _next(db: sa.Connection, user_id: int, filters: Filters) -> int | None:
    finder = _Finder(
        db,
        filters,
        items.c.id.not_in(sa.select(claims.c.item_id).where(_others(user_id))),
        items.c.id.not_in(sa.select(skips.c.item_id).where(skips.c.user_id == user_id)),
    )
    turns = [["flagged", "passed"] if filters.order == "teach" else ["flagged"], ["sampled"]]
    decided = last_id(db, decisions)
    if filters.state:
        turns = [[filters.state]] if filters.state in UNDECIDED else []
    elif (decided + 1) % SAMPLE_EVERY == 0:  # Or a long queue would never reach the sample.
        turns.reverse()
    for states in turns:
        if states == ["flagged"] and (found := finder.reported()):
            return found[0]
        if found := finder.newest("sampled") if states == ["sampled"] else finder.best(states, 1):
            return found[0]
    return None


def _count(db: sa.Connection, query: Query, most: int) -> int:
    first = query.limit(most).subquery()
    return db.scalar(sa.select(sa.func.count()).select_from(first)) or 0


class _Finder:
    """Chooses between sorting a few candidates and walking an index until enough items fit.

    A planner cannot know which is quicker. Adding `""` or 0 to a column keeps it off an index.
    """

    def __init__(self, db: sa.Connection, filters: Filters, *conditions: Condition) -> None:
        self._db, self._filters, self._conditions = db, filters, list(conditions)
        self._words: Condition = sa.true()
        self._indexed: Condition | None = None
        self._listed = self._rare_language = False
        if filters.author:
            self._conditions.append(items.c.author == filters.author)
        if filters.label:
            self._conditions.append(items.c.labels.contains(f",{filters.label},", autoescape=True))
        if filters.q.strip():
            self._search(filters.q)
        if filters.language:
            spoken = items.c.language == filters.language
            if not (self._listed or filters.author):
                self._rare_language = _count(db, _IDS.where(spoken), _FEW_ENTRIES) < _FEW_ENTRIES
            unindexed = items.c.language + "" == filters.language
            self._conditions.append(spoken if self._rare_language else unindexed)

    def best(self, states: Sequence[str], limit: int) -> list[int]:
        teach = self._filters.order == "teach"
        column = items.c.doubt if teach else items.c.score
        key = column + 0 if self._listed or self._rare_language else column
        query = sa.select(column, items.c.id).where(*self._conditions)
        found: list[Row] = []
        for group in [states] if self._listed else [[state] for state in states]:
            part = query.where(self._in(group))
            if len(found) == limit:  # Only a better item is of use.
                part = part.where(key <= found[-1][0] if teach else key >= found[-1][0])
            found = sorted([*found, *self._first(part, key, limit)], reverse=not teach)[:limit]
        return [row.id for row in found]

    def reported(self) -> list[int]:
        """The worst of those that wait whatever their score, which a long queue would bury."""
        waiting = _IDS.where(MUST_REVIEW, items.c.state == "flagged")
        query = _IDS.where(items.c.id.in_(waiting), *self._conditions, self._words)
        return list(self._db.scalars(query.order_by((items.c.score + 0).desc()).limit(1)))

    def newest(self, state: str) -> list[int]:
        """The random sample must not be taken in the order of its scores."""
        fitting = _IDS.where(self._in([state]), *self._conditions)
        ids = fitting.order_by((items.c.id + 0).desc()).offset(0).subquery()  # Sorted first.
        has_words = _IDS.where(items.c.id == ids.c.id, self._words)
        query = sa.select(ids).where(has_words.scalar_subquery().is_not(None))
        return list(self._db.scalars(query.limit(1)))

    def _first(self, query: Query, key: sa.ColumnElement[float], limit: int) -> Sequence[Row]:
        """A common word is looked for at the head of the queue, and only then in its index."""
        db, ordered = self._db, query.order_by(*self._order(key, items.c.id))
        if self._indexed is None:
            return db.execute(ordered.where(self._words).limit(limit)).all()
        most = _FEW_ROWS + 20 * limit
        value, number, fits = (
            ordered.add_columns(self._words.label("fits")).limit(most).subquery().c
        )
        head = sa.select(value, number).where(fits).order_by(*self._order(value, number))
        found = db.execute(head.limit(limit)).all()
        if len(found) == limit or _count(db, query, most) < most:
            return found
        every = query.where(self._indexed, self._words).order_by(*self._order(key + 0, items.c.id))
        return db.execute(every.limit(limit)).all()

    def _order(self, *keys: sa.ColumnElement[Any]) -> list[sa.ColumnElement[Any]]:
        return [key if self._filters.order == "teach" else key.desc() for key in keys]

    def _search(self, query: str) -> None:
        ids, self._words, self._indexed = search.narrow(self._db, query)
        if ids is None:
            return
        if len(ids) <= _FEW_ROWS:
            self._listed = True
            self._conditions.append(one_of(self._db, items.c.id, ids))
        else:  # A byte for each id, which is looked up without reading the item.
            marks = np.zeros(max(ids) + 1, bool)
            marks[ids] = True
            self._conditions.append(sa.func.substr(marks[1:].tobytes(), items.c.id, 1) > b"\0")

    def _in(self, states: Sequence[str]) -> Condition:
        if self._listed:
            return (items.c.state + "").in_(states)
        if self._filters.label and states == ["passed"]:
            # No label scores above the main one, which rules out most of the store.
            return (items.c.state == "passed") & items.c.score.between(0.5, 1)
        return items.c.state == states[0]
