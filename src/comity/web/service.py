"""What the routes of one worker share."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from starlette.requests import Request

from comity.web.auth.keys import Key, Keys
from comity.web.auth.rates import Rates
from comity.web.http.bodies import Bodies
from comity.web.settings import Settings
from comity.web.worker.live import Live
from comity.web.worker.metrics import Metrics
from comity.web.worker.scoring import Scorer


@dataclass(frozen=True)
class Suggestion:
    """A client's own judgement of a text, with `scores` by label."""

    text: str
    scores: dict[str, float]
    parent: str | None
    token: str | None


class Service:
    on_suggestion: Callable[[Suggestion, Key], Awaitable[None]]

    def __init__(self, settings: Settings) -> None:
        self.settings, self.needs_keys = settings, settings.needs_keys
        self.storing = asyncio.Semaphore(2)  # Or writers would hold every thread that pages need.
        self.live, self.scorer, self.bodies = Live(settings), Scorer(), Bodies()
        self.keys, self.rates = Keys(settings.data), Rates(settings.scratch)
        self.metrics = Metrics(settings.scratch)


def service_of(request: Request) -> Service:
    service: Service = request.scope["comity"]
    return service


def root_url(request: Request) -> str:
    """Where this request's client finds the server."""
    return (service_of(request).settings.public_url or str(request.base_url)).rstrip("/")
