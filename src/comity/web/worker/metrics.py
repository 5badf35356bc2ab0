"""Prometheus metrics, summed over the workers."""

from functools import cache
from pathlib import Path

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector

_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.02, 0.05, 0.1, 0.25, 0.8, 3, 10)


class Metrics:
    """With `scratch`, PROMETHEUS_MULTIPROC_DIR must have named it when the process started."""

    def __init__(self, scratch: Path | None) -> None:
        self._registry = CollectorRegistry()
        own = None if scratch else self._registry
        if scratch:
            MultiProcessCollector(self._registry, str(scratch))  # type: ignore[no-untyped-call]
        requests = Counter("comity_requests", "Requests answered", ["route", "code"], registry=own)
        seconds = Histogram(
            "comity_request_seconds", "Time to answer", ["route"], buckets=_BUCKETS, registry=own
        )
        self._requests, self._seconds = cache(requests.labels), cache(seconds.labels)
        self._texts = Counter("comity_texts", "Texts scored", registry=own)
        self._flagged = Counter("comity_flagged", "Texts flagged on /v1", registry=own)

    def answered(self, route: str, code: int, seconds: float) -> None:
        self._requests(route, code).inc()
        self._seconds(route).observe(seconds)

    def scored(self, texts: int, flagged: int = 0) -> None:
        self._texts.inc(texts)
        if flagged:
            self._flagged.inc(flagged)

    def report(self) -> bytes:
        return generate_latest(self._registry)
