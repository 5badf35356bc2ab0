"""How much abuse there is, when, and about what."""

import warnings
from datetime import timedelta

import numpy as np
import polars as pl
from sklearn.decomposition import NMF
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfVectorizer

from comity.analytics.common.needs import UnavailableError, dated, need
from comity.analytics.common.rates import FEWEST_POSTS, at_most, binomial_tail, counts, rates, share
from comity.analytics.common.words import is_content_word, words_of
from comity.lexicon.keyness import compare, word_counts
from comity.lexicon.word_table import HASHTAG, hashtags_in

_STEPS = {"1m": 1 / 1440, "5m": 5 / 1440, "1h": 1 / 24, "1d": 1, "1w": 7, "1mo": 31, "1y": 366}
_SAMPLE, _SIGNIFICANT_G2, _DESCRIBED_BURSTS, _TOPICS = 20_000, 10.83, 20, 10


def by_label(posts: pl.DataFrame) -> pl.DataFrame:
    """A label counts among the posts in whose language it was measured."""
    names = [name for name in posts.columns if name.startswith("is_")]
    if not names:
        raise UnavailableError("scores from a model, or labels of several kinds")
    flags = posts.to_dict()
    rows = [(name[3:], flags[name].count(), int(flags[name].sum())) for name in names]
    found = pl.DataFrame(rows, ["label", "judged", "flagged"], orient="row")
    return found.with_columns(share()).sort("flagged", "label", descending=[True, False])


def by_column(posts: pl.DataFrame, column: str) -> pl.DataFrame:
    need(posts, column)
    return rates(posts, column)


def timeline(posts: pl.DataFrame) -> pl.DataFrame:
    """Rates by `period`: the start of one of at most about 100, or minutes of elapsed time."""
    need(posts, "time")
    most, span = min(max(posts.height // 40, 12), 100), _days(posts)
    step = next((step for step, days in _STEPS.items() if span <= most * days), "1y")
    minutes = round(_STEPS[step] * 1440)
    time = pl.col("time")
    period = (
        time.dt.truncate(step) if dated(posts) else time.dt.total_minutes() // minutes * minutes
    )
    return rates(posts.with_columns(period=period), "period").sort("period")


def bursts(posts: pl.DataFrame) -> pl.DataFrame:
    """Runs of days (hours, in under a week of posts; matches, in elapsed time) with far more abuse.

    Each has at least five flagged posts, at 1.5 times the rate of the rest, which chance would
    give in one such table out of a hundred.
    """
    need(posts, "time")
    period, step = pl.col("window"), None
    if dated(posts):
        step = timedelta(hours=1) if _days(posts) < 7 else timedelta(days=1)
        period = pl.col("time").dt.truncate(step)
    posts = posts.select("text", "flagged", "author", period=period).drop_nulls("period")
    periods = rates(posts, "period").sort("period")
    others = (pl.sum("flagged") - pl.col("flagged") + 0.5) / (
        pl.sum("judged") - pl.col("judged") + 1
    )
    usual = periods.select(others).to_series()
    p = binomial_tail(periods["flagged"], periods["judged"], usual.to_numpy())
    peaks = periods.filter(
        p < 0.01 / periods.height,
        pl.col("flagged") >= FEWEST_POSTS,
        pl.col("rate") >= 1.5 * usual,
        pl.col("judged") < pl.sum("judged"),
    )
    apart = (pl.col("period").diff() > step).fill_null(True) if step else pl.repeat(True, pl.len())
    inside = posts.join(peaks.select("period", burst=apart.cum_sum()), on="period")
    found = (
        inside.group_by("burst")
        .agg(
            pl.min("period").alias("start"),
            (pl.max("period") + step if step else pl.max("period")).alias("end"),
            *counts(),
            authors=pl.col("author").filter("flagged").drop_nulls().n_unique(),
        )
        .with_columns(share())
        .sort("flagged", "start", descending=[True, False])
    )
    rest = posts.join(peaks, on="period", how="anti")
    reference = _vocabulary(rest if found.height else rest.clear())
    described = [
        (burst, _key_words(own, reference), _top_hashtags(own))
        for burst in found["burst"].head(_DESCRIBED_BURSTS)
        for own in [inside.filter(pl.col("burst") == burst, "flagged")]
    ]
    schema = {"burst": found.schema["burst"], "words": pl.String(), "hashtags": pl.String()}
    about = pl.DataFrame(described, schema, orient="row")
    found = found.with_columns(usual_rate=pl.lit(rates(rest)["rate"][0], pl.Float64))
    return found.join(about, on="burst", how="left", maintain_order="left").drop("burst")


def hashtags(posts: pl.DataFrame) -> pl.DataFrame:
    """Those of five posts or more, the most surely abusive first."""
    found = _by_hashtag(posts).filter(pl.col("judged") >= FEWEST_POSTS)
    if not found.height:
        raise UnavailableError("a hashtag that five posts use")
    return found.sort("low", descending=True, maintain_order=True)


def topics(posts: pl.DataFrame) -> pl.DataFrame:
    """Sets of words that occur together in a sample of posts, by non-negative factorisation."""
    sample = at_most(posts.select("text", "flagged"), _SAMPLE)
    kept = words_of(pl.col("text")).list.eval(pl.element().filter(is_content_word(pl.element())))
    documents = sample.select(kept).to_series().to_list()
    vectoriser = TfidfVectorizer(analyzer=list, min_df=5, max_df=0.3, max_features=5000)
    try:
        weights = vectoriser.fit_transform(documents)
    except ValueError:  # No word is in enough posts.
        weights = np.zeros((0, 0))
    count = min(_TOPICS, min(weights.shape) // 20)
    if count < 2:
        raise UnavailableError("more posts, with words in common")
    model = NMF(count, init="nndsvd", random_state=0, tol=1e-3)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        loads = model.fit_transform(weights) * np.linalg.norm(model.components_, axis=1)
    words = vectoriser.get_feature_names_out()
    names = pl.Series([", ".join(words[np.argsort(-row)[:6]]) for row in model.components_])
    about = sample.with_columns(topic=names[loads.argmax(axis=1)]).filter(loads.max(axis=1) > 0.05)
    return rates(about, "topic").sort("low", descending=True, maintain_order=True)


def _days(posts: pl.DataFrame) -> float:
    """The span of the times, without a few strays."""
    time = pl.col("time").to_physical()
    return float(posts.select(time.quantile(0.995) - time.quantile(0.005)).item() / 86_400e6)


def _vocabulary(posts: pl.DataFrame) -> pl.DataFrame:
    return word_counts(
        at_most(posts, _SAMPLE // 4)["text"].str.head(1000).str.replace_all(HASHTAG, " ")
    )


def _key_words(posts: pl.DataFrame, reference: pl.DataFrame) -> str:
    keys = compare(_vocabulary(posts), reference).filter(
        pl.col("log_likelihood") > _SIGNIFICANT_G2,
        pl.col("texts") > 2,
        is_content_word(pl.col("written")),
    )
    return ", ".join(keys["written"].head(6))


def _top_hashtags(posts: pl.DataFrame) -> str:
    return ", ".join(_by_hashtag(posts).filter(pl.col("posts") > 1)["hashtag"][:3])


def _by_hashtag(posts: pl.DataFrame) -> pl.DataFrame:
    tagged = posts.filter(pl.col("text").str.contains("#", literal=True))
    tags = tagged.select("flagged", hashtag=hashtags_in(pl.col("text")).list.unique())
    return rates(tags.explode("hashtag"), "hashtag")
