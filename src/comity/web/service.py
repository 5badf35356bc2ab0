"""What the routes of one worker share."""

import asyncio

from starlette.requests import Request

from comity.review.store import Store
from comity.web.auth.keys import Keys
from comity.web.auth.rates import Rates
from comity.web.http.bodies import Bodies
from comity.web.settings import Settings
from comity.web.worker.live import Live
from comity.web.worker.metrics import Metrics
from comity.web.worker.scoring import Scorer


class Service:
    def __init__(self, settings: Settings) -> None:
        self.settings, self.needs_keys = settings, settings.needs_keys
        self.storing = asyncio.Semaphore(2)  # Or writers would hold every thread that pages need.
        self.live, self.scorer, self.bodies = Live(settings), Scorer(), Bodies()
        self.keys, self.rates = Keys(settings.data), Rates(settings.scratch)
        self.metrics = Metrics(settings.scratch)
        self.store = Store(settings.data, settings.database)


def service_of(request: Request) -> Service:
    service: Service = request.scope["comity"]
    return service


def root_url(request: Request) -> str:
    """Where this request's client finds the server."""
    return (service_of(request).settings.public_url or str(request.base_url)).rstrip("/")
