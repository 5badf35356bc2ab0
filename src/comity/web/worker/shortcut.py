"""Short texts are tried on the event loop, since a thread costs more than the small network."""

import asyncio
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice

from comity.detect.cost import is_slow
from comity.detect.detector import Detector
from comity.models.stopping import until
from comity.types import Result

_CHARACTERS_A_TURN = 6000  # Under a millisecond of the event loop.
_STOPPED = threading.Event()
_STOPPED.set()

Answer = asyncio.Future[list[Result] | None]
Batch = dict[Answer, list[str]]


class Shortcut:
    """Checks as one batch the texts that arrive together.

    The work is told to stop before it begins. The small network has no checkpoint, and so finishes,
    but the encoder gives up before it reads a word.
    """

    def __init__(self) -> None:
        self._batches: dict[tuple[Detector, str | None], Batch] = defaultdict(dict)
        self._size = 0

    async def check(
        self, detector: Detector, texts: list[str], language: str | None, size: int
    ) -> list[Result] | None:
        """None if the texts must go to a thread after all."""
        is_quick = detector.model.manifest.kind == "compact" and not is_slow(detector)
        if not is_quick or self._size + size > _CHARACTERS_A_TURN:
            return None
        loop = asyncio.get_running_loop()
        if not self._batches:
            loop.call_soon(self._run)
        answer: Answer = loop.create_future()
        self._batches[detector, language][answer] = texts
        self._size += size
        return await answer

    def _run(self, size_before: int = 0) -> None:
        """A call costs as much as dozens of tweets, so it waits while each turn brings more."""
        if size_before < self._size < _CHARACTERS_A_TURN // 2:
            asyncio.get_running_loop().call_soon(self._run, self._size)
            return
        batches, self._batches, self._size = self._batches, defaultdict(dict), 0
        for (detector, language), batch in batches.items():
            results = _attempt(detector, list(chain(*batch.values())), language)
            for answer, texts in batch.items():
                own = list(islice(results, len(texts))) if results else None
                if not answer.done():
                    answer.set_result(own)


def _attempt(detector: Detector, texts: list[str], language: str | None) -> Iterator[Result] | None:
    with suppress(Exception):  # A fault will recur on a thread, and be told to its own request.
        return iter(until(_STOPPED, lambda: list(detector.check_many(texts, language))))
    return None
