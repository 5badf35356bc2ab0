"""The trees of replies and reposts that grow from a post."""

import numpy as np
import polars as pl
from scipy.stats import mannwhitneyu

from comity.analytics.common.needs import UnavailableError, has
from comity.analytics.common.rates import FEWEST_POSTS
from comity.arrays import Longs
from comity.kernels import kernel

MEASURES = ("size", "depth", "breadth", "virality")


def cascades(posts: pl.DataFrame, follows: pl.DataFrame | None = None) -> pl.DataFrame:
    """A row for each tree. It is `aggressive` if its first post is flagged.

    `virality` is the mean distance between two of its posts (Goel and others, 2016). A tree whose
    first post answers a missing one is `partial`.
    """
    if not has(posts, "parent") and not has(posts, "original"):
        raise UnavailableError("the column post_id, with parent_id or repost_of")
    parent = posts["parent"].fill_null(_sources(posts, follows)).cast(pl.Int64).fill_null(-1)
    root, depth, below = _walk(parent.to_numpy(writable=True))
    nodes = pl.DataFrame(
        {"root": root, "depth": depth, "below": below, "flagged": posts["flagged"]}
    )
    size, below_edge = pl.len().cast(pl.Float64), pl.col("below").cast(pl.Float64)
    trees = (
        nodes.with_columns(level=pl.len().over("root", "depth"))
        .group_by("root")
        .agg(
            pl.len().alias("size"),
            pl.max("depth"),
            pl.sum("flagged"),
            breadth=pl.max("level"),
            virality=(2 * (below_edge * (size - below_edge)).sum() / (size * (size - 1))),
        )
        .sort("size", "root", descending=[True, False])
    )
    first = posts.select("row", "post_id", aggressive="flagged", partial="orphan")[trees["root"]]
    return first.with_columns(trees.select(*MEASURES, "flagged")).fill_nan(None)


def compare_cascades(trees: pl.DataFrame) -> pl.DataFrame:
    """Each measure in aggressive and other whole trees, with a Mann-Whitney test.

    `larger` is the chance that an aggressive tree exceeds another, with ties as halves.
    """
    rows = []
    for measure in MEASURES:
        one, other = (
            trees.filter(~pl.col("partial"), aggressive=kind)[measure].drop_nulls()
            for kind in (True, False)
        )
        if min(len(one), len(other)) >= FEWEST_POSTS:
            test = mannwhitneyu(one, other)
            rows.append(
                {
                    "measure": measure,
                    "aggressive": len(one),
                    "other": len(other),
                    "aggressive_mean": one.mean(),
                    "other_mean": other.mean(),
                    "aggressive_median": one.median(),
                    "other_median": other.median(),
                    "larger": test.statistic / (len(one) * len(other)),
                    "p": np.nan_to_num(test.pvalue, nan=1.0),
                }
            )
    if not rows:
        raise UnavailableError("five threads that open with a flagged post, and five others")
    return pl.DataFrame(rows)


def _sources(posts: pl.DataFrame, follows: pl.DataFrame | None) -> pl.Series:
    """A repost comes from the followee who shared it first, or else from the original."""
    source = posts["original"].clone()
    if follows is None or not has(posts, "original"):
        return source
    order = posts.select("index", "original", "author", "time").sort("time", "index")
    shares = order.with_row_index("order").with_columns(
        pl.col("original").fill_null(pl.col("index"))
    )
    reposts = shares.filter(pl.col("original") != pl.col("index"))
    earliest = shares.filter(pl.col("original").is_in(reposts["original"].implode())).select(
        "original", target="author", earlier="order", parent="index"
    )
    follows = follows.join(earliest, on="target", how="semi")
    for part in reposts.iter_slices(5_000):
        found = (
            part.join(follows, left_on="author", right_on="source")
            .join(earliest, on=["original", "target"])
            .filter(pl.col("earlier") < pl.col("order"))
            .group_by("index")
            .agg(pl.col("parent").sort_by("earlier").first())
        )
        source.scatter(found["index"], found["parent"])
    return source


@kernel
def _walk(parent: Longs) -> tuple[Longs, Longs, Longs]:
    """Each node's root, depth and size of subtree. A node in a ring becomes a root."""
    size = len(parent)
    waiting, order, count = np.zeros(size, np.int64), np.empty(size, np.int64), 0
    root, depth, below = np.arange(size), np.zeros(size, np.int64), np.ones(size, np.int64)
    for node in range(size):
        if parent[node] >= 0:
            waiting[parent[node]] += 1
    for leaf in np.flatnonzero(waiting == 0):
        node = int(leaf)
        while waiting[node] == 0 and parent[node] >= 0:
            order[count] = node
            count += 1
            below[parent[node]] += below[node]
            node = parent[node]
            waiting[node] -= 1
    for node in order[:count][::-1]:
        root[node], depth[node] = root[parent[node]], depth[parent[node]] + 1
    return root, depth, below
