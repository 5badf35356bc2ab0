"""Threads that clients share fairly."""

import asyncio
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from operator import attrgetter
from typing import Any

from comity.models.stopping import until

Work = Callable[[Any], Iterable[Any]]  # From inputs to a result for each.
_LARGEST_BATCH = 3000  # In characters.


@dataclass(eq=False)
class Job:
    """Of one client's jobs, that of the lowest `rank` goes first. `size` is in characters."""

    client: str
    rank: float
    size: int
    work: Work
    inputs: Sequence[Any]
    answer: asyncio.Future[list[Any]] = field(default_factory=asyncio.Future)


@dataclass
class _Queue:
    seconds_used: float
    jobs: set[Job] = field(default_factory=set)
    running: int = 0


class Lane:
    """A free thread goes to the client that has had the least time. All but the work itself
    happens on the event loop.

    Small jobs with the same work run as one batch, which is cheaper. A job whose caller is
    cancelled leaves the queue, or stops at its next checkpoint.
    """

    def __init__(self, threads: int) -> None:
        self._pool, self._free = ThreadPoolExecutor(threads), threads
        self._queues: dict[str, _Queue] = {}

    async def run(self, job: Job) -> list[Any]:
        if job.client not in self._queues:  # A client saves nothing up while it is away.
            least = min((each.seconds_used for each in self._queues.values()), default=0)
            self._queues[job.client] = _Queue(least)
        queue = self._queues[job.client]
        queue.jobs.add(job)
        if self._free:  # After the other requests that have just arrived, which may join it.
            asyncio.get_running_loop().call_soon(self._dispatch)
        try:
            return await job.answer
        finally:
            queue.jobs.discard(job)
            self._forget_if_idle(job.client)

    def _dispatch(self) -> None:
        while self._free and (jobs := self._take_batch()):
            self._free -= 1
            stop, inputs = threading.Event(), [each for job in jobs for each in job.inputs]
            for job in jobs if len(jobs) == 1 else ():
                job.answer.add_done_callback(partial(_set, stop))
            work = partial(_attempt, jobs[0].work, inputs, stop)
            batch = asyncio.get_running_loop().run_in_executor(self._pool, work)
            batch.add_done_callback(partial(self._deliver, jobs, time.monotonic()))

    def _take_batch(self) -> list[Job]:
        jobs, size = list[Job](), 0
        while waiting := [queue for queue in self._queues.values() if queue.jobs]:
            queue = min(waiting, key=attrgetter("running", "seconds_used"))
            job = min(queue.jobs, key=attrgetter("rank"))
            if jobs and (job.work != jobs[0].work or size + job.size > _LARGEST_BATCH):
                break
            queue.jobs.remove(job)
            if not job.answer.done():
                jobs.append(job)
                queue.running, size = queue.running + 1, size + job.size
        return jobs

    def _deliver(
        self, jobs: list[Job], began: float, batch: asyncio.Future[list[Any] | Exception]
    ) -> None:
        self._free += 1
        results, start, seconds = batch.result(), 0, (time.monotonic() - began) / len(jobs)
        for job in jobs:
            self._queues[job.client].running -= 1
            self._queues[job.client].seconds_used += seconds
            self._forget_if_idle(job.client)
            own, start = slice(start, start + len(job.inputs)), start + len(job.inputs)
            if job.answer.done():
                continue
            if isinstance(results, Exception):
                job.answer.set_exception(results)
            else:
                job.answer.set_result(results[own])
        self._dispatch()

    def _forget_if_idle(self, client: str) -> None:
        if (queue := self._queues.get(client)) and not (queue.jobs or queue.running):
            del self._queues[client]


def _set(stop: threading.Event, _: object) -> None:
    stop.set()


def _attempt(work: Work, inputs: list[Any], stop: threading.Event) -> list[Any] | Exception:
    try:
        return until(stop, lambda: list(work(inputs)))
    except CancelledError:
        return []
    except Exception as error:
        return error
