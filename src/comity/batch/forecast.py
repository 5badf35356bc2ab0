"""What the effort "fast" would save on a long scan."""

import time
from collections.abc import Sequence

from comity import Detector
from comity.detect.cost import cost_of
from comity.wording import counted, setting

LONG_SECONDS = 60
_UNITS = (("day", 86_400), ("hour", 3600), ("minute", 60))
_FEWEST_PIPED = 200


def forecast(detector: Detector, texts: Sequence[str], share: float | None) -> str | None:
    """`texts` are the first to score, and `share` of all, which is unknown for a pipe.

    They are timed at both efforts, unless the scan is plainly short.
    """
    if not share and len(texts) < _FEWEST_PIPED:
        return None
    work, share = ("This scan", share) if share else ("A million such rows", len(texts) / 1e6)
    if cost_of(detector, texts) / share < LONG_SECONDS / 2:
        return None
    if (slow := _seconds(detector, texts) / share) < LONG_SECONDS:
        return None
    fast = _seconds(Detector(detector.model, detector.policy, "fast"), texts) / share
    return (
        f"{work} will take about {_duration(slow)} on this machine. With "
        f"{setting('effort', 'fast')}, which is less accurate, expect about {_duration(fast)}"
    )


def _seconds(detector: Detector, texts: Sequence[str]) -> float:
    detector.model.prepare()
    detector.score(["Loading is no part of the pace, you idiot"])
    start = time.perf_counter()
    detector.score(texts)
    return time.perf_counter() - start


def _duration(seconds: float) -> str:
    unit, size = next((each for each in _UNITS if seconds >= 2 * each[1]), ("second", 1))
    return counted(max(round(seconds / size), 1), unit)
