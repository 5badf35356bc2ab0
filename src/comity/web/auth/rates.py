"""Rate limits that hold across workers."""

import mmap
import time
from pathlib import Path


class Rates:
    """For each caller, the time up to which it has spent its allowance, in shared memory.

    There is no lock: two workers in the same microsecond can let one more request through.
    """

    def __init__(self, scratch: Path | None) -> None:
        self._scratch = scratch
        self._clocks: dict[str, memoryview[float]] = {}

    def wait(self, caller: str, rate: float) -> float:
        """Count a request and return 0, or else the seconds until one will be allowed.

        A second's worth may come at once.
        """
        if caller not in self._clocks:
            self._clocks[caller] = memoryview(self._memory(caller)).cast("d")
        clock, now = self._clocks[caller], time.monotonic()
        spent = max(clock[0] - now, 0)
        if (early := spent - max(1 - 1 / rate, 0)) > 0:
            return early
        clock[0] = now + spent + 1 / rate
        return 0

    def _memory(self, caller: str) -> mmap.mmap:
        if not self._scratch:
            return mmap.mmap(-1, 8)
        with (self._scratch / f"{caller}.rate").open("a+b") as file:
            file.truncate(8)
            return mmap.mmap(file.fileno(), 8)
