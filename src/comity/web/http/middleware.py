"""The first thing that every request meets: guards, counting and logging."""

import logging
import socket
import traceback
from collections.abc import Awaitable, Callable, Mapping
from functools import lru_cache
from time import perf_counter

from fastapi import FastAPI
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Message, Receive, Scope, Send

from comity.review.disk import DISK_FULL, is_disk_full
from comity.web.http.callers import CLIENT, RECEIVE
from comity.web.http.errors import REFUSED, Refusal, refuse
from comity.web.service import Service
from comity.web.settings import host_name, ip_address, is_loopback

Handler = Callable[[Request], Awaitable[Response]]
_CLIENT_LEFT = 499
_log = logging.getLogger("comity")


class GuardMiddleware:
    """`direct` are POST routes of `app` that read their own bodies, and skip its middleware."""

    def __init__(self, app: FastAPI, service: Service, direct: Mapping[str, Handler]) -> None:
        self.app, self.service, self._direct = app, service, direct
        self._is_own_host = lru_cache(256)(self._answers_to)
        self._public_origin = "/".join(service.settings.url.lower().split("/")[:3]).encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        start, code = perf_counter(), _CLIENT_LEFT

        async def send_noting(message: Message) -> None:
            nonlocal code
            code = message.get("status", code)
            await send(message)

        scope["comity"] = self.service
        CLIENT.set(client := (scope.get("client") or ["-"])[0])
        RECEIVE.set(receive)
        handler = self._direct.get(scope["path"]) if scope["method"] == "POST" else None
        try:
            try:
                self._guard(scope)
                answer = await handler(Request(scope, receive)) if handler else self.app
            except REFUSED as error:
                answer = refuse(error)
            await answer(scope, receive, send_noting)
        except ClientDisconnect:
            code = _CLIENT_LEFT
        except Exception as error:  # Its message may quote a comment, so only its place is logged.
            place = "".join(traceback.format_tb(error.__traceback__))
            if is_disk_full(error):
                _log.error(DISK_FULL)
            else:
                _log.error("A request failed with %s:\n%s", type(error).__name__, place)
            if code == _CLIENT_LEFT:
                await failure(error)(scope, receive, send_noting)
        route = scope["path"] if handler else getattr(scope.get("route"), "path", "other")
        self.service.metrics.answered(route, code, seconds := perf_counter() - start)
        if self.service.settings.access_log:
            _log.info("%s %s %s %d %.1f ms", client, scope["method"], route, code, 1000 * seconds)

    def _guard(self, scope: Scope) -> None:
        headers = dict(scope["headers"])
        host, origin = headers.get(b"host", b"localhost"), headers.get(b"origin")
        if not self._is_own_host(host):
            cure = "if it is this server's, start it with --allow-host NAME"
            raise Refusal(403, f"The request is for an unknown host name: {cure}")
        foreign = headers.get(b"sec-fetch-site") in (b"cross-site", b"same-site")
        if foreign and scope["method"] == "GET":  # A person may follow a link to a page.
            foreign = headers.get(b"sec-fetch-dest") != b"document"
        own = (None, self._public_origin, b"http://" + host, b"https://" + host)
        if foreign or origin not in own:
            raise Refusal(403, "Pages of other sites may not call this server: call it from yours")

    def _answers_to(self, host: bytes) -> bool:
        """A stranger can point a name of theirs at this machine, and so pass for its own site."""
        name, settings = host_name(host.decode("latin-1")), self.service.settings
        if name in settings.names or is_loopback(name):
            return True
        return settings.exposed and (bool(ip_address(name)) or name == socket.gethostname().lower())


def failure(error: Exception) -> Response:
    if is_disk_full(error):
        return refuse(Refusal(507, DISK_FULL))
    return refuse(Refusal(500, "Comity failed on this request: its log says where"))
