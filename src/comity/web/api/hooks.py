"""Where a platform sends its webhooks. Its signature stands in for a key."""

from fastapi import APIRouter, Request
from starlette.concurrency import run_in_threadpool

from comity.connect.inbox import Inbox
from comity.connect.interface import RefusedError, UnavailableError
from comity.connect.platforms import connector_of
from comity.review.live import connections, schema
from comity.review.store import Row, Store
from comity.web.http.errors import Refusal
from comity.web.service import service_of

router = APIRouter(include_in_schema=False)


def address_of(server: str, number: int) -> str:
    return f"{server}/hooks/{number}"


@router.post("/hooks/{number}")
async def receive(request: Request, number: str) -> dict[str, bool]:
    service = service_of(request)
    store = service.store
    connection = await run_in_threadpool(_find, store, number)
    kind = await run_in_threadpool(connector_of, connection.kind) if connection else None
    if not (connection and kind and kind.takes_webhooks):
        raise Refusal(404, "No connection takes webhooks at this address")
    if connection.state == "paused":
        raise Refusal(503, "This connection is paused: resume it under Connections")
    from comity.connect.failures import explained

    connector, body = kind(connection.settings), await service.bodies.read(request)
    inbox = Inbox(store, connection, lambda: service.live.detector, observe=service.metrics.arrived)
    try:
        async with service.storing, explained(connector):
            await connector.receive(inbox, request.headers, body)
    except RefusedError as error:
        raise Refusal(403, str(error)) from None
    except UnavailableError as error:
        raise Refusal(503, str(error)) from None
    return {"received": True}


def _find(store: Store, number: str) -> Row | None:
    with store.read() as db:
        kept = connections.find(db, schema.connections.c.state != "removed")
    return next((each for each in kept if str(each.id) == number), None)
