"""A way to end long work on another thread, once nobody waits for it."""

import threading
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")
_STOPS: ContextVar[tuple[threading.Event, ...]] = ContextVar("stops", default=())


def until(stop: threading.Event, work: Callable[[], T]) -> T:
    """Run `work`, which ends at its next `checkpoint` once `stop`, or an outer one, is set."""
    before = _STOPS.set((*_STOPS.get(), stop))
    try:
        return work()
    finally:
        _STOPS.reset(before)


def checkpoint() -> None:
    if any(stop.is_set() for stop in _STOPS.get()):
        raise CancelledError
