"""The application of one worker."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from importlib.metadata import version

from fastapi import FastAPI
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from comity.connect.supervisor import connected
from comity.review.disk import DISK_FULL, is_disk_full
from comity.web import workbench
from comity.web.api import hooks, items, native, reference
from comity.web.http.bodies import MAX_BODY_BYTES
from comity.web.http.errors import REFUSED, Error, refuse
from comity.web.http.middleware import GuardMiddleware, failure
from comity.web.perspective import routes as perspective
from comity.web.service import Service
from comity.web.settings import Settings
from comity.web.workbench import own_policy
from comity.web.workbench.context import PageContext
from comity.web.worker.state import polling


def create_app(settings: Settings) -> GuardMiddleware:
    """Returns once the model is warm. `comity.web.server.prepare` must have run before."""
    service = Service(settings)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        live, store = service.live, service.store
        connections = connected(store, lambda: live.detector, settings.url, service.metrics.arrived)
        with closing(store), polling(live.refresh), own_policy.following(service), connections:
            yield

    app = FastAPI(
        title="Comity",
        summary="Find abusive language in many languages, with evidence.",
        version=version("comity"),
        lifespan=lifespan,
        docs_url=None,  # FastAPI's own pages load their scripts from the network.
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        redirect_slashes=not settings.prefix,  # Its redirects would lose the prefix.
        max_body_size=MAX_BODY_BYTES,
        responses={"4XX": {"model": Error, "description": "Refused"}},
        exception_handlers={**dict.fromkeys(REFUSED, _refuse), 500: _fail},
    )
    for part in (native, perspective, reference, items, hooks):
        app.include_router(part.router)
    workbench.mount(app)
    reference.describe_bodies(app, {**native.BODIES, **perspective.BODIES})
    return GuardMiddleware(app, service, {**native.DIRECT, **perspective.DIRECT})


async def _refuse(request: Request, error: Exception) -> Response:
    return refuse(error)


async def _fail(request: Request, error: Exception) -> Response:
    if isinstance(error, ClientDisconnect):
        raise error
    page: PageContext | None = getattr(request.state, "ctx", None)
    if page and is_disk_full(error):
        return await run_in_threadpool(page.refuse, 507, DISK_FULL)
    return failure(error)
