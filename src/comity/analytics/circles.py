"""Louvain communities. The tables call them circles, as `community` is a platform's own forum."""

import polars as pl
from scipy import sparse
from sknetwork.clustering import Louvain

from comity.analytics.common.rates import share
from comity.analytics.graph import Graph


def louvain(graph: Graph) -> pl.DataFrame:
    """Each account's `circle`, numbered from the largest."""
    method = Louvain(shuffle_nodes=True, random_state=0, return_probs=False, return_aggregate=False)
    circle = pl.Series(method.fit_predict(sparse.csr_matrix(graph.matrix + graph.matrix.T)))
    return pl.DataFrame(graph.names).with_columns(circle=circle.cast(pl.Int64) + 1)


def circles(people: pl.DataFrame) -> pl.DataFrame:
    """Each circle's size and abuse, from people with `circle`, `aggressive` and their counts."""
    return (
        people.group_by("circle")
        .agg(
            pl.len().alias("members"),
            pl.sum("aggressive").alias("aggressors"),
            pl.sum("judged", "flagged"),
        )
        .with_columns(share())
        .sort("circle")
    )


def influential(people: pl.DataFrame) -> pl.DataFrame:
    """The three bullies and aggressors with the highest PageRank in each circle."""
    return (
        people.filter("aggressive")
        .sort("pagerank", "author", descending=[True, False])
        .filter(pl.int_range(pl.len()).over("circle") < 3)
        .select("circle", "author", "role", "label", "posts", "flagged", "in_degree", "pagerank")
    )
