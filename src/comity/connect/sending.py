"""Carrying out a connection's tasks. Each is marked as tried, then done, then marked as ended."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import NamedTuple, TypeVar

import sqlalchemy as sa

from comity.connect.alerts import alert_of, digest_of
from comity.connect.failures import explained
from comity.connect.interface import (
    Alert,
    Connector,
    GoneError,
    Place,
    Platform,
    RefusedError,
    UnavailableError,
)
from comity.errors import ComityError
from comity.review.live import connections, consequences, outbox, schema
from comity.review.live.outbox import ACTIONS, ALERT, REFRESH, WAITING
from comity.review.live.rules import WITH_ORIGIN, Rules
from comity.review.moderation.intake import text_id
from comity.review.schema import items
from comity.review.store import Row, Store, one_of

T = TypeVar("T")
DIGEST_SECONDS = 30
_MOST_DIGESTED, _LONGEST_PAUSE = 2000, 3600
_tasks = schema.outbox.c
_ALERT_LANE = _tasks.kind.in_([ALERT, REFRESH])


class Attempt(NamedTuple):
    """One call for these tasks, which then have that state."""

    tasks: Sequence[Row]
    call: Callable[[], Awaitable[str | None]]
    state: str = "done"


Chooser = Callable[[sa.Connection], Attempt | None]


async def in_store(store: Store, work: Callable[[sa.Connection], T], write: bool = True) -> T:
    def run() -> T:
        with store.write() if write else store.read() as db:
            return work(db)

    return await asyncio.to_thread(run)


class Sender:
    """Alerts and actions each have a lane, so that a raid's actions do not hold up its alerts."""

    def __init__(self, store: Store, number: int, connector: Connector, workbench: str) -> None:
        self._store, self._number, self._connector = store, number, connector
        self._workbench, self._own = workbench, _tasks.connection_id == number
        self._wakeups = asyncio.Event(), asyncio.Event()

    def wake(self) -> None:
        for wakeup in self._wakeups:
            wakeup.set()

    async def run(self) -> None:
        async with asyncio.TaskGroup() as group:
            group.create_task(self._lane(self._wakeups[0], _ALERT_LANE, self._next_alert))
            group.create_task(self._lane(self._wakeups[1], ~_ALERT_LANE, self._next_action))

    async def _lane(
        self, wakeup: asyncio.Event, kinds: sa.ColumnElement[bool], choose: Chooser
    ) -> None:
        def begin(db: sa.Connection) -> Attempt | None:
            attempt = choose(db)
            for task in attempt.tasks if attempt else ():
                outbox.update(db, task, attempts=task.attempts + 1)
            return attempt

        def is_due(db: sa.Connection) -> bool:
            return outbox.first(db, outbox.due(self._number), kinds) is not None

        while True:
            wakeup.clear()
            if not await in_store(self._store, is_due, write=False):
                await wakeup.wait()
            elif attempt := await in_store(self._store, begin):
                await self._make(attempt)

    async def _make(self, attempt: Attempt) -> None:
        posted, failure = None, None
        try:
            async with explained(self._connector):
                posted = await attempt.call()
        except ComityError as error:
            failure = error
        await in_store(self._store, partial(self._end, attempt, posted, failure))
        self.wake()
        if isinstance(failure, GoneError):
            raise failure
        if isinstance(failure, UnavailableError):
            await asyncio.sleep(min(failure.wait or outbox.WAITS[0], _LONGEST_PAUSE))

    def _end(
        self, attempt: Attempt, posted: str | None, failure: ComityError | None, db: sa.Connection
    ) -> None:
        for task in attempt.tasks:
            if failure is None:
                outbox.end(db, task, attempt.state, posted=posted)
            elif not outbox.count(db, _tasks.id == task.id, WAITING):  # It was undone meanwhile.
                continue
            elif isinstance(failure, RefusedError):
                outbox.end(db, task, "failed", str(failure))
            else:
                outbox.postpone(db, task, str(failure), getattr(failure, "wait", None))
            if task.kind in ACTIONS:
                consequences.refresh_alert(db, task.item_id)
            if task.kind == "timeout":
                _forget_if_erased(db, task)

    @property
    def _platform(self) -> Platform:
        assert isinstance(self._connector, Platform)
        return self._connector

    def _next_alert(self, db: sa.Connection) -> Attempt | None:
        due = outbox.due(self._number)
        waiting = outbox.find(db, due, _tasks.kind == ALERT, limit=_MOST_DIGESTED)
        if not waiting:
            return self._next_refresh(db)
        alerted = one_of(db, items.c.id, [task.item_id for task in waiting])
        rows = db.execute(WITH_ORIGIN.where(alerted))
        found = {item.id: item for item in rows if item.state == "flagged"}
        if settled := [task for task in waiting if task.item_id not in found]:
            for task in settled:
                outbox.end(db, task, "cancelled", "It had left the queue")
            return None
        now, task = time.time(), waiting[0]
        sent = (self._own, _tasks.state == "done", _tasks.time > now - 60, _tasks.kind == ALERT)
        room = Rules(**connections.get(db, self._number).rules).alerts_a_minute
        last = sa.select(sa.func.max(_tasks.time)).where(self._own, _tasks.state == "digested")
        if (next_digest := (db.scalar(last) or 0) + DIGEST_SECONDS) > now:
            db.execute(
                schema.outbox.update().where(due, _tasks.kind == ALERT), {"time": next_digest}
            )
            return None
        if len(waiting) + outbox.count(db, *sent) > room:
            digest = digest_of(list(found.values()), self._workbench)
            key = text_id(*(task.key for task in waiting))
            return Attempt(waiting, partial(self._platform.post, digest, key), "digested")
        item = found[task.item_id]
        if not task.attempts:
            outbox.update(db, task, revision=item.revision)
        alert = alert_of(db, item, self._workbench)
        return Attempt([task], partial(self._platform.post, alert, task.key))

    def _next_refresh(self, db: sa.Connection) -> Attempt | None:
        if not (task := outbox.first(db, outbox.due(self._number), _tasks.kind == REFRESH)):
            return None
        own = (_tasks.item_id == task.item_id, _tasks.kind == ALERT, _tasks.state == "done")
        item, sent = _item(db, task), outbox.find(db, *own)
        if not (item and sent):
            outbox.end(db, task, "cancelled")
            return None
        alert = alert_of(db, item, self._workbench)
        if sent[-1].revision != item.revision:
            alert = Alert("Edited since this alert", "", alert.status, alert.links)
        return Attempt([task], partial(self._platform.revise, sent[-1].posted, alert, task.key))

    def _next_action(self, db: sa.Connection) -> Attempt | None:
        if not (task := outbox.first(db, outbox.due(self._number), ~_ALERT_LANE)):
            return None
        if task.kind not in ACTIONS:
            return Attempt([task], partial(self._connector.deliver, task.key, task.body))
        if task.kind == "timeout":
            return self._timeout(db, task)
        if (item := _item(db, task)) is None:
            outbox.end(db, task, "cancelled", "The item was erased")
            return None
        place = Place(item.channel, item.message)
        if not task.undo:
            return Attempt([task], partial(self._platform.remove, place, task.kind, task.key))
        if self._platform.can_restore:
            return Attempt([task], partial(self._platform.restore, place, task.kind))
        outbox.end(db, task, "cancelled", "This platform cannot bring a message back")
        consequences.refresh_alert(db, task.item_id)
        return None

    def _timeout(self, db: sa.Connection, task: Row) -> Attempt | None:
        """A member's timeouts may overlap, so each task sets the latest end that still holds."""
        now, ends = time.time(), task.created + 60 * task.minutes
        if task.member is None or not (task.undo or task.attempts or ends > now):
            outbox.end(db, task, "cancelled", "Its time had passed")
            _forget_if_erased(db, task)
            return None
        same = (self._own, _tasks.kind == "timeout", _tasks.member == task.member, ~_tasks.undo)
        own = outbox.find(db, *same, (_tasks.attempts > 0) | (_tasks.id == task.id))
        ours = [each.created + 60 * each.minutes for each in own]
        holding = [end for each, end in zip(own, ours, strict=True) if not each.undone]
        until = max((end for end in holding if end > now), default=None)
        if not (task.undo or task.attempts or self._platform.timeouts_expire):
            lift = {"undo": True, "member": task.member, "minutes": task.minutes, "time": ends}
            outbox.add(db, self._number, task.item_id, "timeout", **lift)
        return Attempt([task], partial(self._platform.time_out, task.member, until, ours))


def _item(db: sa.Connection, task: Row) -> Row | None:
    return db.execute(WITH_ORIGIN.where(items.c.id == task.item_id)).first()


def _forget_if_erased(db: sa.Connection, task: Row) -> None:
    if _item(db, task) is None:
        outbox.forget(db, [task.item_id])
