"""Errors for each identity group, and the effect of swapping one group's name for another's."""

from dataclasses import dataclass

import polars as pl

from comity.evaluate.audit.checks import NO_VERDICT
from comity.evaluate.audit.groups import Group
from comity.evaluate.audit.rates import Breakdown, breakdown, rate
from comity.evaluate.curve import Rate

_PATTERN = ("language", "pattern")


@dataclass(frozen=True, slots=True)
class GroupErrors:
    identity: str
    false_alarms: Breakdown
    misses: Breakdown


@dataclass(frozen=True, slots=True)
class Swap:
    """How the main score moves between two sentences that differ only in the group named.

    `shifts` is how far each group scores above the mean of the same patterns.
    """

    mean_change: float | None
    largest_change: float | None
    verdict_changes: Rate
    shifts: dict[str, float]


def group_errors(group: Group, rows: pl.DataFrame, reason: str) -> GroupErrors:
    """The errors on rows that name the group."""
    flagged = pl.col("flagged")
    return GroupErrors(
        group.identity,
        false_alarms=breakdown(rows.filter(~pl.col("target")), flagged, reason),
        misses=breakdown(rows.filter("target"), ~flagged, reason),
    )


def measure_swap(sentences: pl.DataFrame) -> Swap:
    rows = sentences.select(*_PATTERN, "group", "score", "flagged").drop_nulls()
    pairs = rows.join(rows, on=_PATTERN).filter(pl.col("group") < pl.col("group_right"))
    change = (pl.col("score") - pl.col("score_right")).abs()
    mean, largest = pairs.select(mean=change.mean(), largest=change.max()).row(0)
    shifts = (
        rows.with_columns(shift=pl.col("score") - pl.col("score").mean().over(_PATTERN))
        .group_by("group")
        .agg(pl.col("shift").mean())
        .sort("group")
    )
    flips = rate(pairs["flagged"] != pairs["flagged_right"], NO_VERDICT)
    return Swap(mean, largest, flips, dict(shifts.iter_rows()))
