"""A connection as an admin works it, and a server that stands in for the other side."""

import asyncio
import re
import threading
import uuid
from contextlib import contextmanager
from html import unescape
from typing import NamedTuple

import sqlalchemy as sa
from aiohttp import web
from servers import wait_for

from comity.review.live import connections, outbox, schema
from comity.review.moderation import decisions
from comity.review.schema import items

RUDE = "fuck you, you stupid fucking moron"


def until(condition):
    return wait_for(condition, 60)


class Connected:
    def __init__(self, site, kind, fields):
        self.site, self.admin, name = site, site.client("admin"), uuid.uuid4().hex
        self.answer = self.admin.post(f"/connections/new/{kind}", data={"name": name, **fields})
        assert self.answer.is_success, self.answer.text
        with site.store.read() as db:
            (made,) = connections.find(db, schema.connections.c.name == name)
        self.id, self.path, self._prefix = made.id, f"/connections/{made.id}", f"{kind}{made.id}:"
        self.secret = made.settings.get("secret")
        self.wait_until_reading()

    @property
    def row(self):
        with self.site.store.read() as db:
            return connections.get(db, self.id)

    @property
    def page(self):
        return unescape(self.admin.get(self.path).text)

    def wait_until_reading(self):
        until(lambda: (row := self.row).health.get("up") and (row.cursor or row.kind == "webhook"))

    def post(self, path, **form):
        return self.admin.post(
            self.path + path, data={"seen": connections.version_of(self.row)} | form
        )

    def switch(self, state):
        assert self.post("/state", state=state).is_success

    def add_rule(self, **rule):
        """An automatic one, by way of its preview, which is returned."""
        preview = self.admin.get(self.post("/rules", **rule).json()["location"]).text
        if shown := re.search(r'name="previewed" value="(\w+)"', preview):
            assert self.post("/rules", **rule, previewed=shown[1]).is_success
        return preview

    def item(self, message):
        with self.site.store.read() as db:
            own = items.c.post_id == f"{self._prefix}{message}"
            return db.execute(sa.select(items).where(own)).first()

    def wait_for(self, message, state=None):
        return until(lambda: (it := self.item(message)) and state in (None, it.state) and it)

    def decide(self, message, verdict):
        """In the queue. Gives a function that undoes it."""
        item = self.wait_for(message)
        form = {"item": item.id, "action": verdict, "seen": decisions.version_of(item)}
        card = unescape(self.admin.post("/queue", data=form).text)
        undo = {"item": item.id, "action": "undo", "entry": re.search(r'"entry": (\d+)', card)[1]}
        return lambda: self.admin.post("/queue", data=undo)

    def tasks(self, *kinds):
        tasks = schema.outbox.c
        with self.site.store.read() as db:
            return outbox.find(db, tasks.connection_id == self.id, tasks.kind.in_(kinds))

    def ended(self, *kinds, count=1):
        """That many tasks, once none of them waits."""

        def found():
            tasks = self.tasks(*kinds)
            return len(tasks) >= count and all(task.state != "waiting" for task in tasks) and tasks

        return until(found)


class Call(NamedTuple):
    line: str
    headers: dict
    body: bytes


class StandIn:
    """`fail(pattern, *faults)` spoils the next requests whose method and path match.

    A fault is an answer, "drop", or "hang", which does the work and never answers.
    """

    def __init__(self):
        self.calls, self._faults = [], []

    def fail(self, pattern, *faults):
        self._faults += [(pattern, fault) for fault in faults]

    def made(self, pattern):
        return [call for call in self.calls if re.match(pattern, call.line)]

    async def answer(self, request):
        return web.Response(status=204)

    async def _handle(self, request):
        line = f"{request.method} {request.path}"
        self.calls.append(Call(line, request.headers, await request.read()))
        fault = next((each for each in self._faults if re.match(each[0], line)), None)
        if fault is None:
            return await self.answer(request)
        self._faults.remove(fault)
        if fault[1] == "hang":
            await self.answer(request)
            await asyncio.Future()
        if fault[1] == "drop":
            request.transport.abort()
            return web.Response()
        return fault[1]

    def run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(60)

    @contextmanager
    def running(self):
        async def start():
            runner = web.ServerRunner(
                web.Server(self._handle, handler_cancellation=True), shutdown_timeout=0.01
            )
            await runner.setup()
            await web.TCPSite(runner, "127.0.0.1", 0).start()
            return runner

        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        runner = self.run(start())
        self.url = f"http://127.0.0.1:{runner.addresses[0][1]}"
        try:
            yield self
        finally:
            self.run(runner.cleanup())
            self._loop.call_soon_threadsafe(self._loop.stop)
