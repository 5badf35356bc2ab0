"""Time calls in this process, and commands in a process of their own."""

import json
import subprocess
import sys
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

# A child starts with its parent's peak memory, so a small process stands between the two.
_WATCHER = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
seconds, used = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
print(f"\\n{[seconds, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024]}", end="")
"""


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float
    printed: str
    compiled: bool


def comity(*words: object) -> list[str]:
    return [sys.executable, "-m", "comity", *map(str, words)]


def measured(command: list[str], **options: object) -> Run:
    done = subprocess.run(
        [sys.executable, "-c", _WATCHER, *command], capture_output=True, text=True, **options
    )
    if done.returncode:
        raise RuntimeError(done.stderr)
    printed, _, costs = done.stdout.rpartition("\n")
    return Run(*json.loads(costs), printed, "compiling its kernels" in done.stderr)


def timed(job: Callable[[], object], clock: Callable[[], float] = time.perf_counter) -> float:
    started = clock()
    job()
    return clock() - started


def race(
    *jobs: Callable[[], object], seconds: float, clock: Callable[[], float] = time.perf_counter
) -> list[float]:
    """Each job's median seconds. They take turns for about `seconds`, and at least once."""
    laps, end = [], time.monotonic() + seconds
    while not laps or time.monotonic() + sum(laps[-1]) / 2 < end:
        laps.append([timed(job, clock) for job in jobs])
    return np.median(laps, axis=0).tolist()
