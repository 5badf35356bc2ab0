"""Who sent the request that is being answered, and whether they still wait."""

import asyncio
from collections.abc import Awaitable
from contextvars import ContextVar
from typing import TypeVar

from starlette.requests import ClientDisconnect
from starlette.types import Receive

T = TypeVar("T")

CLIENT = ContextVar("client", default="")  # The request's key, or else its address.
RECEIVE = ContextVar[Receive]("receive", default=asyncio.Future)
_UNWATCHED_SECONDS = 0.05


async def while_connected(work: Awaitable[T]) -> T:
    """`work` is cancelled if the client leaves. The request's body must have been read.

    Watching takes a task, which short work is spared.
    """

    watcher: asyncio.Handle | asyncio.Task[None]

    async def watch() -> None:
        await RECEIVE.get()()
        connected.reschedule(0)

    def begin() -> None:
        nonlocal watcher
        watcher = asyncio.create_task(watch())

    watcher = asyncio.get_running_loop().call_later(_UNWATCHED_SECONDS, begin)
    try:
        async with asyncio.timeout(None) as connected:
            return await work
    except TimeoutError:
        if connected.expired():
            raise ClientDisconnect from None
        raise
    finally:
        watcher.cancel()
