"""Saying why a call failed, without a secret and without a user's text."""

import asyncio
import logging
import traceback
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import aiohttp

from comity.connect.interface import Connector, UnavailableError
from comity.errors import ComityError
from comity.review.disk import DISK_FULL, is_disk_full
from comity.review.store import storable

TIMEOUT_SECONDS = 25
_log = logging.getLogger("comity")


@asynccontextmanager
async def explained(connector: Connector, limited: bool = True) -> AsyncIterator[None]:
    """Whatever goes wrong in the block is a ComityError, and so is taking too long."""
    try:
        async with asyncio.timeout(TIMEOUT_SECONDS if limited else None):
            yield
    except Exception as error:
        while isinstance(error, ExceptionGroup):
            error = error.exceptions[0]
        known = error if isinstance(error, ComityError) else connector.explain(error)
        known = known or _explain(error)
        message = str(known)
        for field in connector.fields:
            if field.kind == "secret" and (secret := connector.settings.get(field.name)):
                message = message.replace(secret, "…")
        known.args = (storable(message, 500),)
        raise known from None


@asynccontextmanager
async def closing(connector: Connector) -> AsyncIterator[Connector]:
    try:
        yield connector
    finally:
        with suppress(ComityError):
            async with explained(connector):
                await connector.close()


def log_failure(error: Exception) -> None:
    """Its message may quote a comment, so only its place is logged."""
    place = "".join(traceback.format_tb(error.__traceback__))
    _log.error("A connection failed with %s:\n%s", type(error).__name__, place)


def _explain(error: Exception) -> ComityError:
    if is_disk_full(error):
        return UnavailableError(DISK_FULL)
    if isinstance(error, TimeoutError):
        return UnavailableError("The other side took too long to answer")
    if isinstance(error, aiohttp.ClientSSLError):
        return UnavailableError("The other side has no valid certificate: check its address")
    if isinstance(error, OSError | aiohttp.ClientError):
        return UnavailableError("The other side cannot be reached: check its address")
    log_failure(error)
    return UnavailableError("Comity failed on this: its log says where")
