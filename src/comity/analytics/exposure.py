"""Whether meeting aggression goes with being aggressive next. These are associations."""

import numpy as np
import polars as pl
from scipy.stats import ttest_ind
from statsmodels.regression.linear_model import OLS
from statsmodels.stats.contingency_tables import StratifiedTable

from comity.analytics.common.needs import UnavailableError, has
from comity.analytics.common.rates import FEWEST_POSTS, rates
from comity.analytics.graph import Graph
from comity.analytics.links import previous_turns
from comity.wording import setting

_FEWEST_DAYS = 20


def after_parent(posts: pl.DataFrame) -> pl.DataFrame:
    """The rate of abuse in answers to someone else's flagged post (`exposed`), and in others.

    Without replies, a post answers the previous speaker in its thread. `odds_ratio` compares each
    author with themselves (Mantel-Haenszel), so rude people in rude threads do not explain it.
    """
    if not has(posts, "parent") and not has(posts, "thread_id"):
        raise UnavailableError("the column post_id with parent_id, or thread_id")
    parent = posts["parent"] if has(posts, "parent") else previous_turns(posts)
    own = (pl.col("author").gather(parent) == pl.col("author")).fill_null(False)
    answers = posts.select("author", "flagged", exposed=pl.col("flagged").gather(parent), own=own)
    answers = answers.filter(~pl.col("own")).drop_nulls(["exposed", "flagged"])
    found = rates(answers, "exposed").sort("exposed", descending=True)
    if found.height < 2 or (found["posts"] < FEWEST_POSTS).any():
        raise UnavailableError("five answers to flagged posts, and five to others")
    exposed, flagged = pl.col("exposed"), pl.col("flagged")
    cells = {"a": exposed & flagged, "b": exposed & ~flagged}
    cells |= {"c": ~exposed & flagged, "d": ~exposed & ~flagged}
    a, b, c, d = map(pl.col, cells)
    authors = answers.select("author", **cells).drop_nulls().group_by("author").sum().drop("author")
    authors = authors.filter(a + b > 0, c + d > 0).cast(pl.Float64)
    odds = [None] * 3
    if min(authors.select((a * d).sum(), (b * c).sum()).row(0)) > 0:
        table = StratifiedTable(authors.to_numpy().T.reshape(2, 2, -1))
        odds = [table.oddsratio_pooled, *table.oddsratio_pooled_confint()]
    named = zip(("odds_ratio", "odds_low", "odds_high"), odds, strict=True)
    return found.with_columns(pl.lit(value, pl.Float64).alias(name) for name, value in named)


def feeds(intensity: pl.DataFrame, follows: pl.DataFrame) -> pl.DataFrame:
    """Adds to each author's day the day before: their own intensity, and their `feed`'s.

    A feed is the mean intensity of the followees who posted.
    """
    if intensity.schema["window"] != pl.Date:
        raise UnavailableError("the column time, with dates")
    graph = Graph.of(follows, intensity["author"])
    days = intensity.with_columns(place=graph.places(intensity["author"]))
    by_day = days.with_columns(pl.col("window").to_physical().alias("day")).partition_by(
        "day", as_dict=True, include_key=False
    )
    heard, parts = np.zeros((len(graph.names), 2)), []
    for (day,), today in by_day.items():
        before = by_day.get((day - 1,), today.clear())
        posted, reading = before["place"].to_numpy(), today["place"].to_numpy()
        heard[posted] = np.column_stack([before["intensity"], np.ones(len(posted))])
        with np.errstate(invalid="ignore"):
            feed, own = (
                np.divide(*sums.T) for sums in (graph.linked[reading] @ heard, heard[reading])
            )
        parts.append(today.with_columns(feed=feed, own_before=own))
        heard[posted] = 0
    return pl.concat(parts).drop("place").fill_nan(None).sort("author", "window")


def after_feed(intensity: pl.DataFrame | None, follows: pl.DataFrame | None) -> pl.DataFrame:
    """Intensity after a feed above the median and after others, with Welch's test.

    `slope` is the feed's coefficient beside the author's own intensity of the day before, with
    errors clustered by author.
    """
    if follows is None or intensity is None or not intensity.height:
        raise UnavailableError(
            f"a follower graph ({setting('edges')}), and the column time with dates"
        )
    days = feeds(intensity, follows).drop_nulls("feed")
    above = pl.col("feed") > pl.median("feed")
    high, low = (days.filter(side)["intensity"] for side in (above, ~above))
    if min(len(high), len(low)) < _FEWEST_DAYS or not (high.std() or low.std()):
        raise UnavailableError("more days on which followers post after those whom they follow")
    test = ttest_ind(high, low, equal_var=False)
    both, slope = days.drop_nulls("own_before"), [None] * 3
    causes = both.select("feed", "own_before", one=1.0).to_numpy()
    if both["author"].n_unique() >= _FEWEST_DAYS and np.linalg.matrix_rank(causes) == 3:
        groups = {"groups": both["author"].rank("dense").cast(pl.Int64).to_numpy()}
        fit = OLS(both["intensity"].to_numpy(), causes).fit(cov_type="cluster", cov_kwds=groups)
        slope = [fit.params[0], *fit.conf_int()[0]]
    return pl.DataFrame(
        {"high_days": len(high), "low_days": len(low)}
        | {"after_high": high.mean(), "after_low": low.mean(), "t": test.statistic}
        | {"p": test.pvalue, **dict(zip(("slope", "slope_low", "slope_high"), slope, strict=True))}
    )
