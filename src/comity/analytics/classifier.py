"""Roles learnt from labelled accounts, by a random forest (after Chatzakou and others, 2017)."""

from datetime import timedelta
from typing import NamedTuple

import numpy as np
import polars as pl
import polars.selectors as cs
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict

from comity.analytics.common.needs import UnavailableError, dated
from comity.analytics.common.rates import FEWEST_POSTS, at_most
from comity.analytics.common.words import HANDLE, URL
from comity.analytics.roles import AGGRESSIVE
from comity.features.sentiment import sentiment_features
from comity.wording import setting

TRUSTED_AUC = 0.8
_FEWEST_ACCOUNTS, _MOST_ACCOUNTS, _SURE = 10, 10_000, 0.6
_MOST_SENTIMENTS = 100_000


class Classified(NamedTuple):
    people: pl.DataFrame
    quality: pl.DataFrame
    features: pl.DataFrame


def author_features(posts: pl.DataFrame) -> pl.DataFrame:
    """How and when each author writes."""
    text, length = pl.col("text"), pl.col("text").str.len_chars()
    each = {
        "mean_score": pl.col("score"),
        "length": length,
        "links": text.str.count_matches(URL),
        "mentions": text.str.count_matches(HANDLE),
        "emoji": text.str.count_matches(r"\p{Emoji_Presentation}|[:;]-?[()DP]"),
        "capitals": text.str.count_matches(r"\p{Lu}") / (length + 1),
        "replies": pl.col("parent").is_not_null(),
    }
    means = [pl.mean(*each), cs.starts_with("is_").mean(), pl.max("score").alias("top_score")]
    if dated(posts):
        gaps = pl.col("time").sort().diff()
        days = (pl.max("time") - pl.min("time")).dt.total_days() + 1
        means += [
            (pl.len() / days).alias("posts_a_day"),
            gaps.median().dt.total_seconds().alias("median_gap"),
            (pl.len() / (1 + (gaps > timedelta(hours=8)).sum())).alias("posts_a_sitting"),
        ]
    posts = posts.drop_nulls("author")
    found = posts.with_columns(**each).group_by("author").agg(means)
    return found.join(_sentiments(posts), on="author", how="left")


def follower_gaps(links: pl.DataFrame, network: pl.DataFrame) -> pl.DataFrame:
    """Each author's followers for each account followed, less that of those whom they address."""
    own, theirs = (
        pl.col(end).replace_strict(*network["author", "power"]) for end in ("source", "target")
    )
    gaps = links.select(author="source", follower_gap=own - theirs)
    return gaps.group_by("author").agg(pl.mean("follower_gap"))


def _sentiments(posts: pl.DataFrame) -> pl.DataFrame:
    """Means over a sample of the posts of each author who can have a role."""
    posts = posts.select("author", pl.col("text").str.head(400), order=pl.col("index").hash(0))
    posts = posts.filter(pl.len().over("author") >= FEWEST_POSTS)
    each = min(max(_MOST_SENTIMENTS // max(posts["author"].n_unique(), 1), 1), 20)
    sample = posts.filter(pl.col("order").rank("ordinal").over("author") <= each)
    moods = sentiment_features(sample["text"].to_list())
    return moods.with_columns(sample["author"]).group_by("author").mean()


def classify(people: pl.DataFrame) -> Classified:
    """Learn `label` from every numeric column. `quality` comes from five-fold cross-validation."""
    common = pl.len().over("label") >= _FEWEST_ACCOUNTS
    known = at_most(people.drop_nulls("label").sort("author"), _MOST_ACCOUNTS).filter(common)
    columns = known.select(cs.numeric() | cs.boolean()).drop("circle", strict=False)
    names = [column.name for column in columns if column.n_unique() > 1]
    if known["label"].n_unique() < 2 or not names:
        raise UnavailableError(
            f"labelled accounts ({setting('users')}), ten or more in each of two roles"
        )
    examples, everyone = (
        frame.select(names).cast(pl.Float64).to_numpy().clip(-1e30, 1e30)
        for frame in (known, people)
    )
    labels = known["label"].to_numpy()
    forest = RandomForestClassifier(100, min_samples_leaf=2, random_state=0)
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    held_out = cross_val_predict(forest, examples, labels, cv=folds, method="predict_proba")
    roles = forest.fit(examples, labels).classes_
    quality = []
    for role, scores in zip(roles, held_out.T, strict=True):
        true, named = labels == role, scores >= _SURE
        row = {"role": role, "accounts": int(true.sum()), "auc": roc_auc_score(true, scores)}
        quality.append(row | {"named": int(named.sum()), "right": int((named & true).sum())})
    chances = forest.predict_proba(everyone)
    guesses = people.select(
        "author",
        predicted_role=pl.Series(roles.tolist())[chances.argmax(axis=1)],
        probability=pl.Series(chances.max(axis=1)),
    )
    weights = pl.DataFrame({"feature": names, "importance": np.array(forest.feature_importances_)})
    return Classified(guesses, pl.DataFrame(quality), weights.sort("importance", descending=True))


def with_learnt_roles(users: pl.DataFrame, learnt: Classified | None) -> pl.DataFrame:
    """A `label` overrides the rules, and so does a sure guess at a role that was learnt well.

    The classifier accuses nobody who has no attack.
    """
    choices = {"label": pl.col("label")}
    if learnt is not None:
        users = users.join(learnt.people, on="author", how="left", maintain_order="left")
        enough = pl.col("posts") >= FEWEST_POSTS
        users = users.with_columns(pl.when(enough).then(pl.col("predicted_role", "probability")))
        guess, quality = pl.col("predicted_role"), learnt.quality
        choices["classifier"] = pl.when(
            guess.is_in(quality.filter(pl.col("auc") >= TRUSTED_AUC)["role"].to_list()),
            pl.col("probability") >= _SURE,
            ~guess.is_in(AGGRESSIVE) | (pl.col("attacks") > 0),
            pl.col("role").is_in([*quality["role"], "normal"]),
        ).then(guess)
    choices["rules"] = pl.col("role")
    source = pl.coalesce(pl.when(v.is_not_null()).then(pl.lit(k)) for k, v in choices.items())
    judged = pl.when(pl.col("posts") >= FEWEST_POSTS)
    return users.with_columns(
        role=judged.then(pl.coalesce(choices.values())), role_from=judged.then(source)
    )
