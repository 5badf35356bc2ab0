"""Share scoring out, so that costly requests never hold up cheap ones."""

import asyncio
import time
from bisect import bisect_left
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

from comity.detect.cost import core_seconds, cost_of, size_of, steps
from comity.detect.detector import Detector
from comity.errors import TextTooLongError
from comity.types import MAX_TEXT_BYTES, Result
from comity.web.http.callers import CLIENT, while_connected
from comity.web.worker.backlog import Backlog
from comity.web.worker.lanes import Job, Lane, Work
from comity.web.worker.shortcut import Shortcut

T = TypeVar("T")

# Classes go by size, since at any effort the encoder may have to read every character.
_CLASS_LIMITS = 1000, 12_000, 100_000
_THREADS = 2
_SLICE_SECONDS, _LARGEST_SLICE = 0.1, 8000
_OVERTAKING = 50  # A request is overtaken by cheaper ones for this many times its cost.
_IMAGE_SECONDS, _READINGS_A_NAME = 2, 4


class Scorer:
    """Each class of size has a lane and a backlog of its own, and so do images.

    A request of many texts is cut into slices. It counts in the backlog of its whole size, and each
    slice runs in the lane of its own.
    """

    def __init__(self) -> None:
        classes = range(len(_CLASS_LIMITS) + 1)
        self._lanes = [Lane(_THREADS) for _ in classes]
        self._backlogs = [Backlog() for _ in classes]
        self._image_lane, self._image_backlog = Lane(_THREADS), Backlog()
        self._shortcut = Shortcut()

    async def check(
        self, detector: Detector, texts: list[str], language: str | None = None
    ) -> list[Result]:
        is_small = (size := size_of(texts)) <= _CLASS_LIMITS[0]
        if is_small and (results := await self._shortcut.check(detector, texts, language, size)):
            return results
        work = partial(detector.check_many, language=language)
        return await self.map(work, texts, detector, texts)

    async def check_names(
        self, detector: Detector, names: list[str], language: str | None
    ) -> list[Result]:
        work = partial(detector.check_names, language=language)
        return await self.map(work, names, detector, [name * _READINGS_A_NAME for name in names])

    async def map(
        self, work: Work, inputs: Sequence[object], detector: Detector, texts: Sequence[str]
    ) -> list[Any]:
        """What `work` gives for `inputs`, when it scores their `texts` with `detector`."""
        # The detector would refuse it only in its turn, and by its place in a slice.
        for index, text in enumerate(texts):
            if len(text) > MAX_TEXT_BYTES // 4 and len(text.encode()) > MAX_TEXT_BYTES:
                raise TextTooLongError(index)
        client, cost = CLIENT.get(), cost_of(detector, texts)
        rank, size_class = time.monotonic() + _OVERTAKING * cost, _class_of(size_of(texts))

        async def run(part: slice) -> list[Any]:
            size = size_of(texts[part])
            job = Job(client, rank, size, core_seconds(detector, size, 0), work, inputs[part])
            return await self._lanes[_class_of(size)].run(job)

        async def run_in_slices() -> list[Any]:
            seconds = min(_SLICE_SECONDS, core_seconds(detector, _LARGEST_SLICE))
            parts, results = steps(detector, map(len, texts), seconds), list[Any]()
            for at in range(0, len(parts), _THREADS):
                for found in await asyncio.gather(*map(run, parts[at : at + _THREADS])):
                    results += found
            return results

        if not texts:
            return []
        with self._backlogs[size_class].holding(client, cost):
            return await while_connected(run_in_slices() if size_class else run(slice(None)))

    async def read_image(self, work: Callable[[], T]) -> T:
        read = partial(lambda _: [work()])
        job = Job(CLIENT.get(), time.monotonic(), 1, _IMAGE_SECONDS, read, [None])
        with self._image_backlog.holding(job.client, job.seconds):
            found: list[T] = await while_connected(self._image_lane.run(job))
        return found[0]


def _class_of(size: int) -> int:
    return bisect_left(_CLASS_LIMITS, size)


def warm(detector: Detector) -> Detector:
    """Load the kernels and the encoder, which would otherwise delay the first requests."""
    list(detector.check_many(["hello", "What an idiot. " * 15]))
    detector.model.prepare()
    return detector
