"""Shares with their uncertainty."""

import polars as pl
from scipy.special import bdtrc

from comity.arrays import Doubles

FEWEST_POSTS = 5
_Z = 1.959964


def share(count: str = "flagged", total: str = "judged") -> list[pl.Expr]:
    """`rate`, and the `low` and `high` ends of its 95% Wilson interval."""
    hits, size = pl.col(count).cast(pl.Float64), pl.when(pl.col(total) > 0).then(pl.col(total))
    centre = (hits + _Z**2 / 2) / (size + _Z**2)
    margin = _Z * (hits * (size - hits) / size + _Z**2 / 4).sqrt() / (size + _Z**2)
    ends = {"rate": hits / size, "low": centre - margin, "high": centre + margin}
    return [value.clip(0, 1).alias(name) for name, value in ends.items()]


def counts() -> list[pl.Expr]:
    """A post whose label is blank counts among `posts`, and not among `judged`."""
    return [pl.len().alias("posts"), pl.count("flagged").alias("judged"), pl.sum("flagged")]


def rates(posts: pl.DataFrame, *by: str) -> pl.DataFrame:
    """The share of posts that are flagged, overall or in each group, the largest group first."""
    if not by:
        return posts.select(counts()).with_columns(share())
    groups = posts.select(*by, "flagged").drop_nulls(by).group_by(by).agg(counts())
    return groups.with_columns(share()).sort(-pl.col("posts").cast(pl.Int64), *by)


def binomial_tail(count: pl.Series, total: pl.Series, rate: float | Doubles) -> pl.Series:
    """The probability of `count` or more in `total` tries."""
    hits, tries = (column.cast(pl.Int64).to_numpy() for column in (count, total))
    return pl.Series(bdtrc(hits - 1, tries, rate), dtype=pl.Float64)


def at_most(frame: pl.DataFrame, rows: int) -> pl.DataFrame:
    """The same sample on every run."""
    return frame.sample(rows, seed=0) if frame.height > rows else frame
