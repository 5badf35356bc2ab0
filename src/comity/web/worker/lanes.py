"""Threads that clients share fairly, and that run small jobs in batches."""

import asyncio
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, zip_longest
from operator import attrgetter
from typing import Any

from comity.models.stopping import until

Work = partial[Any]  # From inputs to a result for each.
_LARGEST_BATCH = 3000  # In characters.
_WORTH_SPLITTING = 0.006  # In seconds. Less work is done sooner by one thread than by two.


@dataclass(eq=False, slots=True)
class Job:
    """Of one client's jobs, that of the lowest `rank` goes first.

    `size` is in characters, and `seconds` is the estimated cost.
    """

    client: str
    rank: float
    size: int
    seconds: float
    work: Work
    inputs: Sequence[Any]
    alone: bool = False
    answer: asyncio.Future[list[Any]] = field(default_factory=asyncio.Future)

    def can_join(self, other: "Job") -> bool:
        own, theirs = self.work, other.work
        same = (own.func, own.args, own.keywords) == (theirs.func, theirs.args, theirs.keywords)
        return same and not (self.alone or other.alone)


@dataclass
class _Queue:
    seconds_used: float
    jobs: set[Job] = field(default_factory=set)
    running: int = 0


class Lane:
    """A free thread goes to the client that has had the least time. All but the work itself
    happens on the event loop.

    Waiting jobs with the same work run as one batch, and none waits for a batch to fill. If a batch
    fails, each of its jobs runs again alone. A job whose caller is cancelled leaves the queue, and
    a batch that nobody waits for stops at its next checkpoint.
    """

    def __init__(self, threads: int) -> None:
        self._pool, self._threads = ThreadPoolExecutor(threads), threads
        self._queues: dict[str, _Queue] = {}
        self._batches: dict[threading.Event, list[Job]] = {}  # By the event that stops each.
        self._unfinished_seconds = 0.0

    async def run(self, job: Job) -> list[Any]:
        if job.client not in self._queues:  # A client saves nothing up while it is away.
            least = min((each.seconds_used for each in self._queues.values()), default=0)
            self._queues[job.client] = _Queue(least)
        queue = self._queues[job.client]
        queue.jobs.add(job)
        self._unfinished_seconds += job.seconds
        if len(self._batches) < self._threads:  # After requests that arrived with it, to join it.
            asyncio.get_running_loop().call_soon(self._dispatch)
        try:
            return await job.answer
        except asyncio.CancelledError:
            queue.jobs.discard(job)
            self._forget_if_idle(job.client)
            for stop, jobs in self._batches.items():
                if all(each.answer.done() for each in jobs):
                    stop.set()
            raise
        finally:
            self._unfinished_seconds -= job.seconds

    def _dispatch(self) -> None:
        while len(self._batches) < self._threads and (jobs := self._next_batch()):
            for job in jobs:
                self._queues[job.client].jobs.remove(job)
                self._queues[job.client].running += 1
            stop, inputs = threading.Event(), [each for job in jobs for each in job.inputs]
            self._batches[stop] = jobs
            work = partial(_attempt, jobs[0].work, inputs, stop)
            batch = asyncio.get_running_loop().run_in_executor(self._pool, work)
            batch.add_done_callback(partial(self._deliver, stop, time.monotonic()))

    def _next_batch(self) -> list[Job]:
        """It takes only one thread's share of the work, or the other threads would stand idle."""
        share = max(self._unfinished_seconds / self._threads, _WORTH_SPLITTING)
        jobs, size, seconds = list[Job](), 0, 0.0
        for job in self._in_turn():
            if not job.answer.done() and (not jobs or job.can_join(jobs[0])):
                size, seconds = size + job.size, seconds + job.seconds
                if jobs and (size > _LARGEST_BATCH or seconds > share):
                    break
                jobs.append(job)
        return jobs

    def _in_turn(self) -> Iterator[Job]:
        """Each client's first job, then each one's second, and so on."""
        queues = sorted(self._queues.values(), key=attrgetter("running", "seconds_used"))
        rounds = zip_longest(*(sorted(queue.jobs, key=attrgetter("rank")) for queue in queues))
        return filter(None, chain.from_iterable(rounds))

    def _deliver(
        self, stop: threading.Event, began: float, batch: asyncio.Future[list[Any] | Exception]
    ) -> None:
        jobs, results, end = self._batches.pop(stop), batch.result(), 0
        seconds_a_character = (time.monotonic() - began) / sum(job.size for job in jobs)
        for job in jobs:
            queue, start, end = self._queues[job.client], end, end + len(job.inputs)
            queue.running -= 1
            queue.seconds_used += seconds_a_character * job.size
            if job.answer.done():
                pass
            elif not isinstance(results, Exception):
                job.answer.set_result(results[start:end])
            elif len(jobs) == 1:
                job.answer.set_exception(results)
            else:
                job.alone = True
                queue.jobs.add(job)
            self._forget_if_idle(job.client)
        self._dispatch()

    def _forget_if_idle(self, client: str) -> None:
        if (queue := self._queues.get(client)) and not (queue.jobs or queue.running):
            del self._queues[client]


def _attempt(work: Work, inputs: list[Any], stop: threading.Event) -> list[Any] | Exception:
    try:
        return until(stop, lambda: list(work(inputs)))
    except CancelledError:
        return []
    except Exception as error:
        return error
