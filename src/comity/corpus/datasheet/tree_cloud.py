"""Gambette and Véronis's tree cloud: the commonest words, joined by how often they meet."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse

from comity.arrays import Doubles
from comity.lexicon.word_table import batches, word_table

WORDS = 30
Edge = tuple[int, int]


@dataclass(frozen=True)
class TreeCloud:
    """The first nodes are the words. `places` has each node's x and y, from -1 to 1."""

    words: list[str]
    counts: list[int]
    edges: list[Edge]
    places: list[tuple[float, float]]


def tree_cloud(texts: Sequence[str], counts: pl.DataFrame) -> TreeCloud | None:
    """`counts` holds the words that may appear, as `word_counts` gives them."""
    top = counts.head(WORDS)
    if top.height < 3:
        return None
    edges = join_neighbours(distances(texts, top["word"].to_list()))
    places = _laid_out(edges, top.height).tolist()
    return TreeCloud(top["written"].to_list(), top["count"].to_list(), edges, places)


def distances(texts: Sequence[str], words: list[str]) -> Doubles:
    """One minus the share of the posts with either word that have both."""
    both = np.zeros((len(words), len(words)))
    numbers = pl.DataFrame({"word": words}).with_row_index("number")
    for batch in batches(texts):
        found = word_table(batch).join(numbers, on="word").unique(["row", "number"])
        places = found["row"].to_numpy(), found["number"].to_numpy()
        holds = sparse.csr_array((np.ones(found.height), places), (len(batch), len(words)))
        both += (holds.T @ holds).toarray()
    return 1 - both / np.maximum(np.add.outer(both.diagonal(), both.diagonal()) - both, 1)


def join_neighbours(apart: Doubles) -> list[Edge]:
    """Saitou and Nei's tree, as edges from parent to child. The last parent is the root.

    Biopython is 22 MB for this one function, so it only checks it in a test.
    """
    nodes, edges = list(range(len(apart))), []
    apart, parent = apart.copy(), len(nodes)
    while len(nodes) > 3:
        totals = apart.sum(axis=1)
        cost = (len(nodes) - 2) * apart - np.add.outer(totals, totals)
        np.fill_diagonal(cost, np.inf)
        one, other = divmod(int(cost.argmin()), len(nodes))
        edges += [(parent, nodes[one]), (parent, nodes[other])]
        apart[one] = apart[:, one] = (apart[one] + apart[other] - apart[one, other]) / 2
        apart = np.delete(np.delete(apart, other, 0), other, 1)
        nodes[one], parent = parent, parent + 1
        del nodes[other]
    return edges + [(parent, node) for node in nodes]


def _laid_out(edges: list[Edge], words: int) -> Doubles:
    """Words go down one side and up the other. Each fork is at the mean of its neighbours."""

    def leaves(node: int) -> list[int]:
        below = [leaf for parent, child in edges if parent == node for leaf in leaves(child)]
        return below or [node]

    order, half = leaves(edges[-1][0]), (words + 1) // 2
    places = np.zeros((len(edges) + 1, 2))
    for side, own in ((1, order[:half]), (-1, order[half:])):
        heights = np.linspace(-side, side, len(own)) if len(own) > 1 else np.zeros(1)
        places[own] = np.c_[side * np.sqrt(1 - 0.8 * heights**2), heights]
    linked = np.zeros((len(places), len(places)))
    linked[tuple(np.transpose(edges))] = 1
    linked += linked.T
    pull = np.diag(linked.sum(axis=1)) - linked
    places[words:] = np.linalg.solve(pull[words:, words:], linked[words:, :words] @ places[:words])
    return places
