"""Each author's aggression intensity over time (after Mane, Kundu and Sharma, 2023)."""

import polars as pl

from comity.analytics.common.needs import need


def intensity(posts: pl.DataFrame, threshold: float = 0.5) -> pl.DataFrame:
    """A row for each author and window in which they posted.

    Intensity is the share of their posts that are flagged, times their activity on a scale from
    the window's least active author (0) to its most active (1).
    """
    need(posts, "author")
    count = pl.col("posts").cast(pl.Float64)
    least, most = count.min().over("window"), count.max().over("window")
    activity = pl.when(most > least).then((count - least) / (most - least)).otherwise(1.0)
    return (
        posts.select("author", "window", "flagged")
        .drop_nulls()
        .group_by("author", "window")
        .agg(pl.len().alias("posts"), pl.sum("flagged"))
        .with_columns(rate=pl.col("flagged") / count)
        .with_columns(intensity=pl.col("rate") * activity)
        .with_columns(aggressive=pl.col("intensity") >= threshold)
        .sort("author", "window")
    )
