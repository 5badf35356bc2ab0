"""Score texts off the event loop: small requests together, and large ones apart from them."""

import asyncio
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple, TypeVar

from comity.detect.detector import Detector
from comity.errors import TextTooLongError
from comity.models.stopping import until
from comity.types import MAX_TEXT_BYTES, Result

T = TypeVar("T")

# Work is counted in characters, and a text costs this many more than it has.
_TEXT_COST = 40
_SMALL, _SLICE, _HUGE = 3_000, 20_000, 50_000
_LARGEST_GATHERING = 64
_PATIENCE_SECONDS = 0.002
_SMALL_THREADS = 3


class _Job(NamedTuple):
    texts: list[str]
    answer: asyncio.Future[list[Result]]


class Scorer:
    """Pools of threads, so that no request waits behind one that is many times its size.

    Small requests that arrive while others are being scored go in one batch. Larger ones take
    turns a slice at a time. A text cannot be sliced, so huge ones have threads of their own, as
    images do. Outside the first pool, work stops when its caller is cancelled.
    """

    def __init__(self) -> None:
        self._small, self._large = ThreadPoolExecutor(_SMALL_THREADS), ThreadPoolExecutor(4)
        self._huge, self._images = ThreadPoolExecutor(2), ThreadPoolExecutor(2)
        self._free_threads = asyncio.Semaphore(_SMALL_THREADS)
        self._waiting: dict[Detector, list[_Job]] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    async def check(self, detector: Detector, texts: list[str]) -> list[Result]:
        if sum(map(len, texts)) + _TEXT_COST * len(texts) > _SMALL:
            return await self._check_large(detector, texts)
        if detector not in self._waiting:
            self._waiting[detector] = []
            task = asyncio.create_task(self._gather(detector))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)
        job = _Job(texts, asyncio.get_running_loop().create_future())
        self._waiting[detector].append(job)
        return await job.answer

    async def read_image(self, work: Callable[[], T]) -> T:
        return await _stoppably(self._images, work)

    async def _gather(self, detector: Detector) -> None:
        """One batch at a time is cheapest, but one that is with the encoder is overtaken."""
        waiting, loop = self._waiting[detector], asyncio.get_running_loop()
        while waiting:
            await self._free_threads.acquire()
            jobs = waiting[:_LARGEST_GATHERING]
            del waiting[:_LARGEST_GATHERING]
            texts = [text for job in jobs for text in job.texts]
            batch = loop.run_in_executor(self._small, _check, detector, texts)
            batch.add_done_callback(partial(self._deliver, jobs))
            await asyncio.wait([batch], timeout=_PATIENCE_SECONDS)
        del self._waiting[detector]

    def _deliver(self, jobs: list[_Job], batch: asyncio.Future[list[Result]]) -> None:
        self._free_threads.release()
        start, error = 0, batch.exception()
        for texts, answer in jobs:
            if error and not answer.done():
                answer.set_exception(error)
            elif not answer.done():
                answer.set_result(batch.result()[start : start + len(texts)])
            start += len(texts)

    async def _check_large(self, detector: Detector, texts: list[str]) -> list[Result]:
        for index, text in enumerate(texts):
            if len(text) > MAX_TEXT_BYTES // 4 and len(text.encode()) > MAX_TEXT_BYTES:
                raise TextTooLongError(index)
        results = []
        for part in _slices(texts):
            pool = self._huge if len(part[0]) > _HUGE else self._large
            results += await _stoppably(pool, partial(_check, detector, part))
        return results


def _check(detector: Detector, texts: list[str]) -> list[Result]:
    return list(detector.check_many(texts))


async def _stoppably(pool: ThreadPoolExecutor, work: Callable[[], T]) -> T:
    stop = threading.Event()
    try:
        return await asyncio.get_running_loop().run_in_executor(pool, until, stop, work)
    finally:
        stop.set()


def _slices(texts: list[str]) -> Iterator[list[str]]:
    start = work = 0
    for index, text in enumerate(texts):
        work += len(text) + _TEXT_COST
        if work > _SLICE and index > start:
            yield texts[start:index]
            start, work = index, len(text) + _TEXT_COST
    yield texts[start:]


def warm(detector: Detector) -> Detector:
    """Load the kernels and the encoder, which would otherwise delay the first requests."""
    list(detector.check_many(["hello", "What an idiot. " * 15]))
    detector.model.prepare()
    return detector
