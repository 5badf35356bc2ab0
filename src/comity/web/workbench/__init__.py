"""The workbench. Each module of `PAGES` has a `router` and its `LINKS`, in the menu's order."""

import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from functools import partial
from importlib import import_module
from pathlib import Path

from fastapi import APIRouter, FastAPI
from fastapi.staticfiles import StaticFiles

from comity.connect.supervisor import connected
from comity.review.accounts import invite_first_admin
from comity.review.jobs import clear_leftovers
from comity.review.store import Store
from comity.review.tuning import served
from comity.web.api import hooks, items
from comity.web.service import Service
from comity.web.settings import Settings
from comity.web.workbench import own_policy
from comity.web.workbench.context import no_such_page

PAGES = (
    *("queue", "search", "trying", "community", "thresholds", "learning"),
    *("lab", "annotation", "lexicons", "data", "connections", "people", "tasks"),
)


def prepare(settings: Settings) -> None:
    with closing(Store(settings.data, settings.database)) as store:
        clear_leftovers(store)
        served.note(store, settings.model, settings.policy, settings.effort)
        if token := invite_first_admin(store):
            link = f"{settings.url}/join?token={token}"
            print(f"To create the admin, open this link, which works once: {link}", file=sys.stderr)


def mount(app: FastAPI, service: Service) -> None:
    store = Store(service.settings.data, service.settings.database)
    app.state.store, app.state.links = store, []

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        connections = connected(
            store, lambda: service.live.detector, service.settings.url, service.metrics.arrived
        )
        with closing(store), own_policy.following(service, store), connections:
            yield

    app.include_router(APIRouter(lifespan=lifespan))
    app.include_router(items.router)
    app.include_router(hooks.router)
    service.on_suggestion = partial(items.take_suggestion, service, store)
    for name in PAGES:
        module = import_module(f"{__name__}.pages.{name}")
        app.include_router(module.router)
        app.state.links += module.LINKS
    for status in (404, 405):
        app.add_exception_handler(status, no_such_page)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
