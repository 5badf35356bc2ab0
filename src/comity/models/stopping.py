"""A way to end long work on another thread, once nobody waits for it."""

import threading
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")
_STOP: ContextVar[threading.Event] = ContextVar("stop")


def until(stop: threading.Event, work: Callable[[], T]) -> T:
    """Run `work`, which ends at its next `checkpoint` once `stop` is set."""
    before = _STOP.set(stop)
    try:
        return work()
    finally:
        _STOP.reset(before)


def checkpoint() -> None:
    if (stop := _STOP.get(None)) and stop.is_set():
        raise CancelledError
