"""Run Comity as a user does, in a process of its own."""

import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import httpx

# A child starts with its parent's peak memory, so a small process stands between the two.
_WATCHER = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


class Run(NamedTuple):
    seconds: float
    megabytes: float


def comity(*words: object) -> list[str]:
    return [sys.executable, "-m", "comity", *map(str, words)]


def measured(command: list[str], **options: object) -> Run:
    done = subprocess.run(
        [sys.executable, "-c", _WATCHER, *command], capture_output=True, text=True, **options
    )
    if done.returncode:
        raise RuntimeError(done.stderr)
    return Run(*map(float, done.stdout.split()))


@contextmanager
def serving(data: Path) -> Iterator[httpx.Client]:
    command = comity("serve", "--port", 0, "--data", data, "--effort=fast")
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = next(
                found[1] for line in server.stderr if (found := re.search(r"on (http[^,]+),", line))
            )
            with httpx.Client(base_url=url, timeout=300, trust_env=False) as client:
                while True:
                    with suppress(httpx.ConnectError):
                        if client.get("/healthz").is_success:
                            break
                    time.sleep(0.1)
                yield client
        finally:
            server.terminate()
