"""Running every connection, on a thread of its own, in one of a server's workers."""

import asyncio
import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

import sqlalchemy as sa
from filelock import FileLock, Timeout

from comity.detect.detector import Detector
from comity.review.live import connections, outbox, schema
from comity.review.store import Row, Store

if TYPE_CHECKING:
    from comity.connect.inbox import Observer
    from comity.connect.session import Session

_POLL_SECONDS, _ELECTION_SECONDS, _CLOSING_SECONDS, _GRACE_SECONDS = 0.25, 1, 2, 10
_Running = tuple["Session", asyncio.Task[None]]
_log = logging.getLogger("comity")


@contextmanager
def connected(
    store: Store,
    detector: Callable[[], Detector],
    workbench: str,
    observe: "Observer" = lambda scored: None,
) -> Iterator[None]:
    """The worker that holds the lock does the work. If it dies, another takes over."""

    def start(connection: Row) -> _Running:
        from comity.connect.session import Session  # A server without any is spared aiohttp.

        session = Session(store, connection, detector, workbench, observe)
        return session, asyncio.create_task(session.keep_up())

    def lead() -> None:
        lock = FileLock(store.folder / "connections.lock")
        while not stopped.is_set():
            with suppress(Timeout), lock.acquire(blocking=False):
                asyncio.run(_supervise(store, start, stopped))
            stopped.wait(_ELECTION_SECONDS)

    stopped = threading.Event()
    thread = threading.Thread(target=lead, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopped.set()
        thread.join(_GRACE_SECONDS)


async def _supervise(
    store: Store, start: Callable[[Row], _Running], stopped: threading.Event
) -> None:
    running: dict[tuple[int, int], _Running] = {}
    while not stopped.is_set():
        try:
            wanted, due = await asyncio.to_thread(_look, store)
        except sa.exc.SQLAlchemyError:
            _log.error("Connections are waiting for the store, which cannot be read")
            await asyncio.to_thread(stopped.wait, _GRACE_SECONDS)
            continue
        for key in running.keys() - wanted.keys():
            await _stop(running.pop(key)[1])
        for key in wanted.keys() - running.keys():
            running[key] = start(wanted[key])
        for (number, _), (session, _task) in running.items():
            if number in due:
                session.wake()
        await asyncio.sleep(_POLL_SECONDS if running else _ELECTION_SECONDS)
    await asyncio.gather(*(_stop(task) for _, task in running.values()))


async def _stop(task: asyncio.Task[None]) -> None:
    """A task group that fails while it is being cancelled forgets that it was."""
    while task.cancel():
        await asyncio.wait([task], timeout=_CLOSING_SECONDS)


def _look(store: Store) -> tuple[dict[tuple[int, int], Row], set[int]]:
    """The connections that are on, by id and revision, and those with tasks that are due."""
    tasks = schema.outbox.c
    with store.read() as db:
        found = connections.find(db, schema.connections.c.state == "on")
        due = sa.select(tasks.connection_id).where(outbox.WAITING, tasks.time <= time.time())
        due = due.where(tasks.connection_id.in_([each.id for each in found])).distinct()
        numbers = set(db.scalars(due)) if found else set()
    return {(each.id, each.revision): each for each in found}, numbers
