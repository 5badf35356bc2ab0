"""Shares of texts, with their uncertainty."""

from dataclasses import dataclass
from math import sqrt

import polars as pl

_Z_95 = 1.96


@dataclass(frozen=True, slots=True)
class Rate:
    """`count` of `total` texts, with a 95% Wilson interval; or None, and the reason."""

    rate: float | None = None
    count: int = 0
    total: int = 0
    interval: tuple[float, float] | None = None
    reason: str | None = None


@dataclass(frozen=True, slots=True)
class Breakdown:
    overall: Rate
    languages: dict[str, Rate]


def rate(outcomes: pl.Series, reason: str) -> Rate:
    """The share of true outcomes among those that are not null; `reason` explains having none."""
    count, total = int(outcomes.sum()), outcomes.count()
    if not total:
        return Rate(reason=reason)
    z2 = _Z_95**2
    centre = (count + z2 / 2) / (total + z2)
    margin = _Z_95 * sqrt(count * (total - count) / total + z2 / 4) / (total + z2)
    return Rate(count / total, count, total, (max(0, centre - margin), min(1, centre + margin)))


def by_language(rows: pl.DataFrame) -> dict[str, pl.DataFrame]:
    """The rows of each language, the largest first."""
    parts = {str(key): part for (key,), part in rows.group_by("language")}
    return dict(sorted(parts.items(), key=lambda item: (-item[1].height, item[0])))


def breakdown(rows: pl.DataFrame, outcome: pl.Expr, reason: str) -> Breakdown:
    rows = rows.select("language", outcome=outcome)
    languages = {key: rate(part["outcome"], reason) for key, part in by_language(rows).items()}
    return Breakdown(rate(rows["outcome"], reason), languages)
