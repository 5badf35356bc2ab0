"""A directed graph of accounts, and each account's place in it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from scipy import sparse
from scipy.sparse.csgraph import shortest_path
from scipy.sparse.linalg import aslinearoperator
from sknetwork.ranking import PageRank

from comity.arrays import Doubles, Longs
from comity.kernels import kernel

_PIVOTS = 16


@dataclass(frozen=True)
class Graph:
    """`matrix[i, j]` counts the times that `names[i]` follows or addresses `names[j]`."""

    names: pl.Series
    matrix: sparse.csr_array

    @classmethod
    def of(cls, edges: pl.DataFrame, names: pl.Series | None = None) -> "Graph":
        """From `source` and `target`. `names` adds accounts that may have no edge."""
        ends = [edges["source"], edges["target"]]
        everyone = pl.concat(ends if names is None else [*ends, names]).drop_nulls().unique().sort()
        at = tuple(_places(end, everyone).astype(np.int32) for end in ends)
        matrix = sparse.csr_array((np.ones(edges.height), at), shape=(len(everyone),) * 2)
        return cls(everyone.alias("author"), matrix)

    def places(self, names: pl.Series) -> Longs:
        """Each name's row, or -1."""
        return _places(names, self.names)

    def values(self, people: pl.DataFrame, column: str) -> Doubles:
        """A column of a frame with `author`, in the graph's order, with 0 for the absent."""
        own = self.names.replace_strict(people["author"], people[column], default=None)
        return own.cast(pl.Float64).fill_null(0).to_numpy(writable=True)

    @cached_property
    def linked(self) -> sparse.csr_array:
        return self.matrix.sign()

    @cached_property
    def undirected(self) -> sparse.csr_array:
        return (self.matrix + self.matrix.T).tocsr().sign()


def measures(graph: Graph) -> pl.DataFrame:
    """Degrees, reciprocity, centralities and clustering. Closeness is estimated from 16 pivots."""
    linked, both = graph.linked, graph.undirected
    inward, outward, degree = linked.sum(axis=0), linked.sum(axis=1), both.sum(axis=1)
    authority = leading(aslinearoperator(linked.T) @ aslinearoperator(linked))[1]
    hub = linked @ authority
    # The default solver gives other values where an account has no links out.
    pagerank = PageRank(solver="RH", n_iter=60).fit_predict(sparse.csr_matrix(graph.matrix))
    triangles = np.bincount(rows_of(both), shared_neighbours(both), len(degree))
    pivots = np.random.default_rng(0).permutation(np.flatnonzero(degree))[:_PIVOTS]
    closeness = np.zeros(len(degree))
    for pivot in pivots:
        steps = shortest_path(both, "D", unweighted=True, indices=pivot)
        closeness += np.divide(1, steps, out=np.zeros_like(steps), where=steps > 0) / len(pivots)
    return pl.DataFrame(
        {
            "author": graph.names,
            "in_degree": inward.astype(int),
            "out_degree": outward.astype(int),
            "power": power(graph),
            "reciprocity": linked.multiply(linked.T).sum(axis=1) / np.maximum(outward, 1),
            "pagerank": pagerank * len(degree),  # So that the average account has 1.
            "hub": hub / (_length(hub) or 1),
            "authority": authority,
            "eigenvector": leading(both)[1],
            "closeness": closeness,
            "clustering": triangles / np.maximum(degree * (degree - 1), 1),
        }
    )


def power(graph: Graph) -> Doubles:
    """Followers for each account followed."""
    return np.asarray(graph.linked.sum(axis=0) / np.maximum(graph.linked.sum(axis=1), 1))


def leading(matrix: sparse.csr_array) -> tuple[float, Doubles]:
    """The largest eigenvalue and its vector, of any non-negative matrix.

    Averaging each step with the last keeps a two-sided graph from swinging for ever.
    """
    vector, value = np.full(matrix.shape[0], matrix.shape[0] ** -0.5), 0.0
    for _ in range(200):
        image = matrix @ vector
        if not (value := _length(image)):
            break
        last, vector = vector, image / value + vector
        vector /= _length(vector)
        if np.abs(vector - last).max() < 1e-7:
            break
    return value, vector


def rows_of(matrix: sparse.csr_array) -> Longs:
    """The row of each stored entry."""
    return np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))


def shared_neighbours(matrix: sparse.csr_array) -> Doubles:
    """For each stored entry (u, v), how many columns rows u and v have in common."""
    matrix.sort_indices()
    return _shared(*structure(matrix))


def structure(matrix: sparse.csr_array) -> tuple[Longs, Longs]:
    """In one integer type, so that a kernel compiles once."""
    return matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64)


@kernel
def _shared(starts: Longs, ends: Longs) -> Doubles:
    shared, marked = np.zeros(len(ends)), np.full(len(starts), -1)
    for u in range(len(starts) - 1):
        own = ends[starts[u] : starts[u + 1]]
        for w in own:
            marked[w] = u
        for edge in range(starts[u], starts[u + 1]):
            other = ends[starts[ends[edge]] : starts[ends[edge] + 1]]
            if len(other) < 16 * len(own):
                for w in other:
                    shared[edge] += marked[w] == u
            else:
                for w in own:
                    shared[edge] += other[min(np.searchsorted(other, w), len(other) - 1)] == w
    return shared


def _length(vector: Doubles) -> float:
    """Without BLAS, whose threads wait for one another on a busy machine."""
    return float(np.sqrt(np.square(vector).sum()))


def _places(names: pl.Series, among: pl.Series) -> Longs:
    return names.replace_strict(among, np.arange(len(among)), default=-1).cast(pl.Int64).to_numpy()
