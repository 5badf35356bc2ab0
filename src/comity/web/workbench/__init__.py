"""The workbench. Each module of `PAGES` has a `router` and its `LINKS`, in the menu's order."""

import sys
from contextlib import closing
from importlib import import_module
from pathlib import Path

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from comity.review.accounts import invite_first_admin
from comity.review.jobs import clear_leftovers
from comity.review.store import Store
from comity.review.tuning import served
from comity.web.settings import Settings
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


def mount(app: FastAPI) -> None:
    app.state.links = []
    for name in PAGES:
        module = import_module(f"{__name__}.pages.{name}")
        app.include_router(module.router)
        app.state.links += module.LINKS
    for status in (404, 405):
        app.add_exception_handler(status, no_such_page)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
