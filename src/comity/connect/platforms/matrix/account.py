"""Comity's account on a homeserver: its rooms, and its calls."""

import logging
import re
from collections.abc import Awaitable
from typing import Any
from urllib.parse import quote

import nio

from comity.connect.interface import RefusedError, UnavailableError
from comity.connect.platforms.matrix.rooms import Json, Room

logging.getLogger("nio").setLevel(logging.CRITICAL)  # Its warnings quote events.


class Account:
    alerts: Room

    def __init__(self, url: str, user: str, token: str) -> None:
        config = nio.AsyncClientConfig(max_limit_exceeded=0, max_timeouts=0)
        self.client = nio.AsyncClient(url.rstrip("/"), user, config=config)
        self.client.access_token, self.user = token, user
        self.watched: dict[str, Room] = {}

    async def join(self, name: str) -> Room:
        try:
            room = Room((await answer(self.client.join(name))).room_id, name)
        except RefusedError:
            raise RefusedError(
                f"Comity cannot join {name}: check its spelling, and invite {self.user}"
            ) from None
        room.remember((await answer(self.client.room_get_state(room.id))).events)
        return room

    async def send(self, kind: str, content: Json, key: str | None = None) -> str:
        """To the room for alerts. Gives the event's id."""
        sent = await answer(self.client.room_send(self.alerts.id, kind, content, key))
        return str(sent.event_id)

    async def event(self, room: str, name: str) -> Json:
        """Nothing, if there is no such event."""
        if not re.fullmatch(r"\$[!-~]{1,254}", name):
            return {}
        path = f"/_matrix/client/v3/rooms/{quote(room)}/event/{quote(name, '')}"
        return await self.get(path) or {}

    async def reports(self, start: int = 0) -> Json | None:
        return await self.get(f"/_synapse/admin/v1/event_reports?dir=b&limit=20&from={start}")

    async def get(self, path: str) -> Json | None:
        """For what the library lacks. It gives None where the server refuses."""
        headers = {"Authorization": f"Bearer {self.client.access_token}"}
        async with await self.client.send("GET", path, headers=headers) as got:
            if got.status == 429 or got.status >= 500:
                raise UnavailableError(f"The homeserver answered {got.status}")
            return await got.json() if got.ok and got.content_type == "application/json" else None


async def answer(call: Awaitable[Any]) -> Any:
    """The library gives an error as an answer."""
    got = await call
    status = got.transport_response.status
    if status < 400 and not isinstance(got, nio.ErrorResponse):
        return got
    if status == 429:
        wait = (getattr(got, "retry_after_ms", None) or 5000) / 1000
        raise UnavailableError("The homeserver limits how fast Comity may send", wait)
    if status == 401:
        raise RefusedError("The homeserver does not know the token: enter the password again")
    if 400 <= status < 500 and getattr(got, "status_code", None):
        raise RefusedError(f"The homeserver refused: {got.message}")
    raise UnavailableError(f"The address answered {status}, and not as a homeserver does")
