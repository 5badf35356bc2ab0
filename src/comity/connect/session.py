"""Keeping one connection up, and its health in the store."""

import asyncio
import logging
import time
from collections.abc import Callable
from importlib import import_module

import sqlalchemy as sa

from comity.connect.failures import closing, explained, log_failure
from comity.connect.inbox import Inbox, Observer
from comity.connect.interface import Connector, Finding, GoneError, Platform, RefusedError
from comity.connect.platforms import connector_of
from comity.connect.sending import Sender, in_store
from comity.detect.detector import Detector
from comity.errors import ComityError
from comity.review.live import connections, outbox
from comity.review.store import Row, Store

FIRST_WAIT, LONGEST_WAIT = 1.0, 120.0
_HEARTBEAT_SECONDS = 60
_log = logging.getLogger("comity")


class Session:
    """Its health has `up`, the `trouble` if it is not, its `findings`, when it was last `alive`,
    and the last `gap` in its reading."""

    def __init__(
        self,
        store: Store,
        connection: Row,
        detector: Callable[[], Detector],
        workbench: str,
        observe: Observer,
    ) -> None:
        self._store, self._connection = store, connection
        self._detector, self._workbench, self._observe = detector, workbench, observe
        self._sender: Sender | None = None

    def wake(self) -> None:
        if self._sender:
            self._sender.wake()

    async def keep_up(self) -> None:
        wait, told = FIRST_WAIT, ""
        while True:
            began = time.monotonic()
            try:
                await self._connect()
            except ComityError as error:
                if time.monotonic() - began > LONGEST_WAIT:
                    wait, told = FIRST_WAIT, ""
                if told != str(error):
                    _log.warning("The connection %s is down. %s", self._connection.name, error)
                told = str(error)
                await self._note(up=False, trouble=told)
                if isinstance(error, GoneError):
                    pause = (self._store, self._connection.id, None)
                    return await asyncio.to_thread(connections.change, *pause, state="paused")
                wait = LONGEST_WAIT if isinstance(error, RefusedError) else wait
                await asyncio.sleep(max(wait, getattr(error, "wait", None) or 0))
                wait = min(2 * wait, LONGEST_WAIT)
            except Exception as error:
                log_failure(error)
                await asyncio.sleep(LONGEST_WAIT)

    async def _connect(self) -> None:
        kind = await asyncio.to_thread(connector_of, self._connection.kind)
        if issubclass(kind, Platform):  # Or the first message would wait for it.
            await asyncio.to_thread(import_module, "polars")
        async with closing(kind(self._connection.settings)) as connector:
            async with explained(connector):
                await self._note(up=False)
                await connector.open()
                findings = await connector.check()
            async with explained(connector, limited=False):
                await self._serve(connector, findings)

    async def _serve(self, connector: Connector, findings: list[Finding]) -> None:
        store, number = self._store, self._connection.id
        connection = await in_store(store, lambda db: connections.get(db, number), write=False)
        gap = [alive, time.time()] if (alive := connection.health.get("alive")) else None
        await self._note(up=True, trouble="", findings=findings, gap=gap)
        self._sender = Sender(store, number, connector, self._workbench)
        async with asyncio.TaskGroup() as group:
            group.create_task(self._sender.run())
            inbox = Inbox(store, connection, self._detector, self.wake, self._observe)
            group.create_task(connector.listen(inbox))
            await in_store(store, lambda db: outbox.prune(db, number))
            while True:
                await self._note(alive=time.time())
                await asyncio.sleep(_HEARTBEAT_SECONDS)

    async def _note(self, **health: object) -> None:
        def note(db: sa.Connection) -> None:
            if connections.get(db, self._connection.id).revision == self._connection.revision:
                connections.note(db, self._connection.id, "health", health)

        try:
            await in_store(self._store, note)
        except sa.exc.DBAPIError as error:
            log_failure(error)
