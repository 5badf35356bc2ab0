"""Bully, aggressor, spammer or normal, by rule (after Chatzakou and others, 2017)."""

import numpy as np
import polars as pl
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cpdist

from comity.analytics.common.needs import need
from comity.analytics.common.rates import FEWEST_POSTS, counts, share
from comity.analytics.common.significance import is_significant
from comity.lexicon.word_table import hashtags_in

ROLES = ("bully", "aggressor", "spammer", "normal")
AGGRESSIVE = ROLES[:2]
_COMPARED_POSTS = 8
_COURTESY = (
    r"(?i)^\W*(?:(?:.{0,3}|(?:gg|wp|gl|hf|lol|lmao|ha|he|ez|xd|yes|yeah|okay|nice|cool|agreed"
    r"|thanks|thank you|welcome|congrats|good (?:game|morning|night|luck)|\W)+))\W*$"
)


def roles(posts: pl.DataFrame, pairs: pl.DataFrame | None = None, fpr: float = 0) -> pl.DataFrame:
    """A row for each author. `role` is null below five posts. `pairs` come from `attacks`.

    A bully attacked one person repeatedly. Otherwise a spammer posts near copies or over five
    hashtags a post, and an aggressor made more attacks than false alarms explain, given
    the `fpr` of the `Posts`.
    """
    need(posts, "author")
    posts = posts.drop_nulls("author")
    users = (
        posts.with_columns(hashtags=hashtags_in(pl.col("text")).list.len())
        .group_by("author")
        .agg(*counts(), pl.sum("attack").alias("attacks"), pl.mean("hashtags"), pl.any("not_spam"))
        .with_columns(share())
        .join(_similarity(posts), on="author", how="left")
    )
    bullies = [] if pairs is None else pairs.filter("repeated")["source"].unique().to_list()
    bully, aggressor, spammer, normal = map(pl.lit, ROLES)
    role = (
        pl.when((pl.col("posts") < FEWEST_POSTS) | (pl.col("judged") == 0))
        .then(None)
        .when(pl.col("author").is_in(bullies))
        .then(bully)
        .when((pl.col("hashtags") > 5) | (pl.col("similarity") > 0.8), ~pl.col("not_spam"))
        .then(spammer)
        .when(is_significant(users["attacks"], users["judged"], fpr))
        .then(aggressor)
        .otherwise(normal)
    )
    first = "author", "posts", "flagged", "role", "rate", "low", "high"
    return (
        users.with_columns(role=role)
        .select(*first, pl.exclude(*first, "not_spam"))
        .sort("attacks", "flagged", "author", descending=[True, True, False])
    )


def _similarity(posts: pl.DataFrame) -> pl.DataFrame:
    """The mean likeness of a sample of an author's posts. Saying "gg" every game is no spam."""
    place = pl.int_range(pl.len()).over("author")
    sample = (
        posts.select("author", pl.col("text").str.head(200), order=pl.col("index").hash(0))
        .filter(~pl.col("text").str.contains(_COURTESY))
        .filter(pl.len().over("author") >= FEWEST_POSTS)
        .sort("author", "order")
        .filter(place < _COMPARED_POSTS)
    )
    texts = np.array(sample["text"].to_list(), object)
    places = sample.select("author").with_row_index("one")
    pairs = places.join(places.rename({"one": "other"}), on="author")
    pairs = pairs.filter(pl.col("one") < pl.col("other"))
    one, other = (texts[pairs[side].to_numpy()] for side in ("one", "other"))
    likeness = cpdist(one, other, scorer=Levenshtein.normalized_similarity, workers=-1)
    scored = pairs.with_columns(similarity=pl.Series(likeness.ravel(), dtype=pl.Float64))
    return scored.group_by("author").agg(pl.mean("similarity"))
