"""Prometheus metrics, summed over the workers."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector

from comity.models.model import LIKELY
from comity.types import Result

if TYPE_CHECKING:
    from comity.review.moderation.intake import Scored

_SCORES = (0.01, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.02, 0.05, 0.1, 0.25, 0.8, 3, 10)


class Metrics:
    """With `scratch`, PROMETHEUS_MULTIPROC_DIR must have named it when the process started."""

    def __init__(self, scratch: Path | None) -> None:
        self._registry = CollectorRegistry()
        own = None if scratch else self._registry
        if scratch:
            MultiProcessCollector(self._registry, str(scratch))  # type: ignore[no-untyped-call]

        def counter(name: str, meaning: str, *labels: str) -> Callable[..., Counter]:
            return cache(Counter(name, meaning, labels, registry=own).labels)

        self._requests = counter("comity_requests", "Requests answered", "route", "code")
        seconds = Histogram(
            "comity_request_seconds", "Time to answer", ["route"], buckets=_SECONDS, registry=own
        )
        self._seconds = cache(seconds.labels)
        self._texts = Counter("comity_texts", "Texts scored", registry=own)
        self._flagged = Counter("comity_flagged", "Texts flagged on /v1", registry=own)
        self._verdicts = counter("comity_verdicts", "Texts judged", "language", "flagged")
        self._labels = counter("comity_flags", "Flagged texts with a label", "language", "label")
        self._rules = counter("comity_rule_flags", "Texts flagged by a rule", "language", "rule")
        self._names = counter("comity_names", "User names judged", "flagged")
        scores = Histogram(
            "comity_score", "The main label's score", ["language"], buckets=_SCORES, registry=own
        )
        self._scores = cache(scores.labels)

    def answered(self, route: str, code: int, seconds: float) -> None:
        self._requests(route, code).inc()
        self._seconds(route).observe(seconds)

    def scored(self, results: Sequence[Result], main_label: str | None) -> None:
        self._texts.inc(len(results))
        for result in results:
            if main_label and (score := result.scores[main_label]) is not None:
                self._scores(result.language).observe(score)

    def checked(self, results: Sequence[Result], main_label: str | None) -> None:
        """Scored, and given a verdict."""
        self.scored(results, main_label)
        for result in results:
            self._count(result.language, result.flagged, _labels_of(result))
            if result.flagged:
                self._flagged.inc()
                for rule in {each.rule for each in result.reasons}:
                    self._rules(result.language, rule).inc()

    def arrived(self, items: "Sequence[Scored]") -> None:
        """Scored for the review store."""
        for item in items:
            self._scores(item.language).observe(item.score)
            self._count(item.language, item.flagged, filter(None, item.labels.split(",")))

    def checked_names(self, results: Sequence[Result]) -> None:
        for result in results:
            self._names(str(result.flagged).lower()).inc()

    def report(self) -> bytes:
        return generate_latest(self._registry)

    def _count(self, language: str, flagged: bool, labels: Iterable[str]) -> None:
        self._verdicts(language, str(flagged).lower()).inc()
        for label in labels if flagged else ():
            self._labels(language, label).inc()


def _labels_of(result: Result) -> Iterator[str]:
    reached = {each.name for each in result.reasons if each.rule == "threshold"}
    likely = {label for label, score in result.scores.items() if (score or 0) >= LIKELY}
    yield from likely | reached
