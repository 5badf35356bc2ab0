"""Whether a model's false alarms could explain what someone seems to have done."""

import polars as pl

from comity.analytics.common.rates import chance

CURT, HOSTILE, CLEAR, PLAIN = 0.3, 0.4, 0.75, 0.85
# The hostility from which a post counts, and the share of harmless posts that reach it.
_BY_AUTHOR = {HOSTILE: 0.05, CLEAR: 0.006, PLAIN: 0.0008}
_BY_PAIR = {HOSTILE: 0.008, CLEAR: 0.006, PLAIN: 0.0008}
_RISK, _USUAL_NEAR_MISSES = 0.01, 0.02


def noise(posts: pl.DataFrame) -> float:
    """How much of the usual rate of false alarms to expect in these posts, from 0 to 1.

    False alarms come with near misses: posts that score high and are no attack.
    """
    near_misses = posts.filter(pl.col("score") >= HOSTILE, ~pl.col("attack")).height
    return min((near_misses + 0.05) / posts.height / _USUAL_NEAR_MISSES, 1)


def levels() -> pl.Expr:
    """The hostility of each attack in a group, for `is_significant`."""
    return pl.col("hostility").filter("attack").alias("levels")


def is_significant(
    counts: pl.DataFrame, total: str, noise: float, tries: int | pl.Series = 1, fewest: int = 1
) -> pl.Series:
    """Whether a row's `levels` hold `fewest` attacks or more, and more than false alarms give.

    `total` is the column `messages`, for those to one person, or one that counts posts.
    """
    sure = pl.repeat(False, counts.height, eager=True)
    for cut, rate in (_BY_PAIR if total == "messages" else _BY_AUTHOR).items():
        hits = counts["levels"].list.eval(pl.element() >= cut).list.sum()
        sure |= (hits >= fewest) & (chance(hits, counts[total], rate * noise) * tries <= _RISK)
    return sure
