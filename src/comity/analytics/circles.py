"""Communities in a graph, called circles here to tell them from a platform's own communities."""

import numpy as np
import polars as pl
from scipy import sparse

from comity.analytics.graph import Graph, structure
from comity.analytics.rates import Indices, Reals, share
from comity.kernels import kernel


def louvain(graph: Graph) -> pl.DataFrame:
    """Each account's `circle`, numbered from the largest. An account without links has none."""
    matrix = sparse.csr_array(graph.matrix + graph.matrix.T)
    circle, random = np.arange(matrix.shape[0]), np.random.default_rng(0)
    while matrix.nnz:
        size = matrix.shape[0]
        moved = _move(*structure(matrix), matrix.data, matrix.sum(axis=1), random.permutation(size))
        kept, moved = np.unique(moved, return_inverse=True)
        if len(kept) == size:
            break
        members = sparse.csr_array((np.ones(size), (np.arange(size), moved)))
        matrix, circle = sparse.csr_array(members.T @ matrix @ members), moved[circle]
    sizes = np.bincount(circle)
    rank = pl.Series(np.argsort(np.argsort(-sizes, kind="stable"))[circle] + 1)
    return pl.DataFrame(graph.names).with_columns(
        circle=pl.when(pl.Series(sizes[circle] > 1)).then(rank)
    )


def circles(people: pl.DataFrame) -> pl.DataFrame:
    """Each circle's size and abuse, from people with `circle`, `aggressive` and their counts."""
    return (
        people.drop_nulls("circle")
        .group_by("circle")
        .agg(
            pl.len().alias("members"),
            pl.sum("aggressive").alias("aggressors"),
            pl.sum("judged", "flagged"),
        )
        .with_columns(share())
        .sort("circle")
    )


def influential(people: pl.DataFrame, each: int = 3) -> pl.DataFrame:
    """The bullies and aggressors with the highest PageRank in each circle."""
    return (
        people.drop_nulls("circle")
        .filter("aggressive")
        .sort("pagerank", "author", descending=[True, False])
        .filter(pl.int_range(pl.len()).over("circle") < each)
        .select("circle", "author", "role", "label", "posts", "flagged", "in_degree", "pagerank")
    )


@kernel
def _move(
    starts: Indices, ends: Indices, weights: Reals, degrees: Reals, order: Indices
) -> Indices:
    """Move each node to the neighbouring circle that adds most modularity, until few move."""
    size, whole = len(order), degrees.sum()
    circle, totals = np.arange(size), degrees.copy()
    pull, near = np.zeros(size), np.empty(size, np.int64)
    for _ in range(20):
        moves = 0
        for node in order:
            count = 0
            for edge in range(starts[node], starts[node + 1]):
                if ends[edge] != node:
                    other = circle[ends[edge]]
                    if pull[other] == 0:
                        near[count] = other
                        count += 1
                    pull[other] += weights[edge]
            best = circle[node]
            totals[best] -= degrees[node]
            most = pull[best] - totals[best] * degrees[node] / whole
            for other in near[:count]:
                gain = pull[other] - totals[other] * degrees[node] / whole
                if gain > most + 1e-9:
                    best, most = other, gain
                pull[other] = 0
            moves += best != circle[node]
            circle[node] = best
            totals[best] += degrees[node]
        if moves <= size // 1000:
            break
    return circle
