"""Shares of texts, with their uncertainty."""

from dataclasses import dataclass

import polars as pl

from comity.evaluate.curve import Rate


@dataclass(frozen=True, slots=True)
class Breakdown:
    overall: Rate
    languages: dict[str, Rate]


def rate(outcomes: pl.Series, reason: str) -> Rate:
    """The share of true outcomes among those that are not null; `reason` explains having none."""
    return Rate.of(int(outcomes.sum()), outcomes.count(), reason)


def by_language(rows: pl.DataFrame) -> dict[str, pl.DataFrame]:
    """The rows of each language, the largest first."""
    parts = {str(key): part for (key,), part in rows.group_by("language")}
    return dict(sorted(parts.items(), key=lambda item: (-item[1].height, item[0])))


def breakdown(rows: pl.DataFrame, outcome: pl.Expr, reason: str) -> Breakdown:
    rows = rows.select("language", outcome=outcome)
    languages = {key: rate(part["outcome"], reason) for key, part in by_language(rows).items()}
    return Breakdown(rate(rows["outcome"], reason), languages)
