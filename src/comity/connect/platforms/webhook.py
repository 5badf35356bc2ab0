"""Flags and decisions for the admin's own program, signed as Standard Webhooks."""

import base64
import secrets
from datetime import UTC, datetime

import aiohttp
from standardwebhooks import Webhook as Signer

from comity.connect.interface import Connector, Field, GoneError, UnavailableError, retry_after
from comity.errors import InputError
from comity.review.live.connections import Settings
from comity.review.live.consequences import webhook_body


class Webhook(Connector):
    steps = (
        "Give the address at which your program takes a `POST` of JSON.",
        "Copy the secret that is then shown, and have your program check each request's "
        "signature with a Standard Webhooks library.",
    )
    fields = (
        Field("url", "Address", "address", "Comity follows no redirect from it."),
        Field("flags", "Send items that join the queue, with their text", "switch", default="on"),
        Field("decisions", "Send decisions and undos", "switch", default="on"),
    )
    made_secret = "Your program checks signatures with this secret."

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._session = aiohttp.ClientSession(cookie_jar=aiohttp.DummyCookieJar())

    async def set_up(self) -> Settings:
        if not (self.settings["flags"] or self.settings["decisions"]):
            raise InputError("Choose something to send")
        secret = base64.b64encode(secrets.token_bytes(32)).decode()
        return {"secret": f"whsec_{secret}"} | self.settings

    async def close(self) -> None:
        await self._session.close()

    async def test(self, key: str) -> None:
        await self.deliver(key, webhook_body("ping", {}))

    async def deliver(self, key: str, body: str) -> None:
        name, now = f"msg_{key}", datetime.now(UTC)
        headers = {
            "content-type": "application/json",
            "webhook-id": name,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": Signer(self.settings["secret"]).sign(name, now, body),
        }
        async with self._session.post(
            self.settings["url"], data=body.encode(), headers=headers, allow_redirects=False
        ) as answer:
            if answer.status == 410:
                raise GoneError("The address answered 410, which asks for no more webhooks")
            if not 200 <= answer.status < 300:
                wait = retry_after(answer.headers)
                raise UnavailableError(f"The address answered {answer.status}", wait)


CONNECTOR = Webhook
