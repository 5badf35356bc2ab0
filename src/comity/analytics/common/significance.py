"""Whether a model's false alarms could explain what someone seems to have done."""

import polars as pl

from comity.analytics.common.rates import binomial_tail

# The share of harmless posts assumed to count as attacks, with a score for `personal` and without.
_BY_PERSONAL, _BY_OTHER_LABELS = 0.01, 0.05
_RISK, _NEAR_MISS, _USUAL_NEAR_MISSES = 0.01, 0.4, 0.02


def assumed_fpr(posts: pl.DataFrame) -> float:
    """The false positive rate: the share of harmless posts that count as attacks in this file.

    False alarms come with near misses: posts that score high and are no attack.
    """
    usual = pl.when("by_personal").then(_BY_PERSONAL).otherwise(_BY_OTHER_LABELS).mean()
    near_misses = (((pl.col("score") >= _NEAR_MISS) & ~pl.col("attack")).sum() + 0.01) / pl.len()
    return float(posts.select(usual * (near_misses / _USUAL_NEAR_MISSES).clip(0, 1)).item())


def is_significant(
    attacks: pl.Series, posts: pl.Series, fpr: float, tries: int | pl.Series = 1
) -> pl.Series:
    """Whether false alarms would give so many attacks at most once in a hundred times."""
    return binomial_tail(attacks, posts, fpr) * tries <= _RISK


def fewest_attacks(posts: int, fpr: float) -> int:
    """How many it takes among so many posts."""
    attacks = pl.int_range(1, posts + 1, eager=True)
    return 1 + int((~is_significant(attacks, pl.repeat(posts, posts, eager=True), fpr)).sum())
