"""Writing a file on another thread, while its rows are still being made."""

from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from queue import SimpleQueue
from threading import Semaphore

from comity.tables.writers.plain import Part

_MOST_WAITING = 4


class Draft:
    """It takes parts from `begin` until it fails or is closed, and ignores any others."""

    def __init__(self) -> None:
        self._queue: SimpleQueue[Part | bool] = SimpleQueue()  # The parts, and then `keep`.
        self._room, self._thread = Semaphore(_MOST_WAITING), ThreadPoolExecutor(1)
        self._writing: Future[None] | None = None

    def begin(self, write: Callable[[Iterator[Part]], None]) -> None:
        room = self._room
        self._writing = self._thread.submit(write, self._parts())
        self._writing.add_done_callback(lambda _: room.release())  # `add` may be waiting.

    def add(self, part: Part) -> None:
        if self._writing and not self._writing.done():
            self._room.acquire()
            self._queue.put(part)

    def close(self, keep: bool) -> bool:
        """Whether the file was written. Without `keep`, its parts end in an error."""
        self._queue.put(keep)
        self._thread.shutdown()
        return self._writing is not None and self._writing.exception() is None

    def _parts(self) -> Iterator[Part]:
        while isinstance(item := self._queue.get(), tuple):
            self._room.release()
            yield item
        if not item:
            raise CancelledError
