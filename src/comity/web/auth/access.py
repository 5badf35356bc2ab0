"""Who may call a route, and how often."""

import math
import re
from collections.abc import Mapping
from typing import Annotated
from urllib.parse import unquote

from fastapi import Security
from fastapi.security import HTTPBearer
from starlette.requests import Request

from comity.web.auth.keys import Key
from comity.web.http.callers import CLIENT
from comity.web.http.errors import Refusal
from comity.web.service import Service, service_of

BEARER = Security(HTTPBearer(auto_error=False, description="A key from `comity keys create`."))
_CHALLENGE = {"WWW-Authenticate": "Bearer"}
_KEY_PARAMETER = re.compile(r"(?:^|&)key=([^&]+)")
_PROXIES = {
    *(b"forwarded", b"via", b"x-real-ip", b"cf-connecting-ip"),
    *(b"x-forwarded-for", b"x-forwarded-host", b"x-forwarded-proto"),
}


class NoKey(Refusal):
    def __init__(self, offered: bool) -> None:
        cause = "The API key is not valid" if offered else "This needs an API key"
        cure = "make one with `comity keys create`, and send it as `Authorization: Bearer KEY`"
        super().__init__(401, f"{cause}: {cure}", headers=_CHALLENGE)
        self.offered = offered


class TooFast(Refusal):
    def __init__(self, rate: float, wait: float) -> None:
        message = f"This key may make {rate:g} requests a second: wait, and try again"
        super().__init__(429, message, headers={"Retry-After": str(math.ceil(wait))})
        self.rate = rate


def key_in(query: str, headers: Mapping[str, str]) -> str | None:
    if parameter := _KEY_PARAMETER.search(query):
        return unquote(parameter[1])
    scheme, _, token = headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return token.strip()
    return headers.get("x-api-key") or headers.get("x-goog-api-key")


def offered_key(request: Request) -> str | None:
    return key_in(request.scope["query_string"].decode("latin-1"), dict(request.headers.items()))


def admit_to_score(request: Request, secret: str | None, counted: bool = True) -> Key | None:
    """Where keys are optional any will do, since Perspective's clients insist on sending one.

    They are not optional once one has been made, since a proxy need give no sign of itself.
    """
    service = service_of(request)
    key = service.keys.find(secret) if secret else None
    if not key and (service.needs_keys or service.keys.in_use or _is_proxied(request)):
        raise NoKey(bool(secret))
    if counted:
        _count(service, key)
    return key


def _is_proxied(request: Request) -> bool:
    """Unless it is told otherwise, nginx has long added no header, and spoken HTTP/1.0."""
    scope = request.scope
    return scope["http_version"] == "1.0" or not _PROXIES.isdisjoint(dict(scope["headers"]))


def admit_to_store(service: Service, secret: str | None) -> Key:
    if not secret or not (key := service.keys.find(secret)):
        raise NoKey(bool(secret))
    if key.score_only:
        raise Refusal(403, "This key may only score: make another without --score-only")
    _count(service, key)
    return key


async def store_key(request: Request, _: Annotated[object, BEARER] = None) -> Key:
    """The dependency of a route that reads or writes the store, on loopback too."""
    return admit_to_store(service_of(request), offered_key(request))


def policy_for(key: Key | None, asked: str | None) -> str | None:
    """A key that has a named policy may ask for no other."""
    own = key.policy if key else None
    if own and asked not in (None, own):
        raise Refusal(403, f"This key has the policy {own!r}: leave out policy, or use another key")
    return own or asked


def _count(service: Service, key: Key | None) -> None:
    """Against the rate limit, and from here on against the client's share of the threads."""
    if key:
        CLIENT.set(key.digest)
    rate = (key and key.rate_limit) or service.settings.rate_limit
    if rate and (wait := service.rates.wait(key.digest if key else "anyone", rate)):
        raise TooFast(rate, wait)
