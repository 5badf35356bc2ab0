"""Participant-vocabulary consistency (Raisi and Huang, 2017).

Bully scores b, victim scores v and term scores w minimise
lam/2 (|b|² + |v|² + |w|²) + 1/2 Σ (b[sender] + v[receiver] - w[term])², with the seeds' w at 1.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from comity.analytics.common.needs import UnavailableError
from comity.analytics.common.words import words_of
from comity.analytics.graph import Graph
from comity.arrays import Doubles
from comity.wording import setting

SEEDS = "idiot moron loser stupid ugly pathetic worthless bitch retard retarded dumbass".split()
_WORDS_A_MESSAGE, _MOST_TERMS = 60, 200_000


class Consistency(NamedTuple):
    people: pl.DataFrame
    terms: pl.DataFrame
    pairs: pl.DataFrame


def consistency(
    messages: pl.DataFrame, seeds: Sequence[str] = SEEDS, lam: float = 8, bigrams: bool = True
) -> Consistency:
    """`messages` has `source`, `target` and `text`."""
    messages = messages.filter(pl.col("source") != pl.col("target"))
    split = pl.DataFrame({"seed": seeds}, {"seed": pl.String}).select(words_of(pl.col("seed")))
    seeds = split["seed"].list.join(" ").to_list()
    held, terms = _terms(messages["text"], seeds, bigrams)
    seeded = terms.is_in(seeds).to_numpy()
    if not seeded.any():
        raise UnavailableError(
            f"a reply or mention with a seed term: name some with {setting('seed_terms')}"
        )
    graph = Graph.of(messages)
    sender, receiver = graph.places(messages["source"]), graph.places(messages["target"])
    count = len(graph.names)
    sizes, uses = np.diff(held.indptr), held.sum(axis=0, dtype=np.float64)

    def half_gradient(scores: Doubles) -> Doubles:
        b, v, w = np.split(scores, [count, 2 * count])
        both = b[sender] + v[receiver]
        excess = sizes * both - held @ w
        sums = np.bincount(sender, excess, count), np.bincount(receiver, excess, count)
        return np.concatenate([*sums, uses * w - both @ held]) + lam * scores

    # Conjugate gradients reach the minimum in a tenth of the rounds of alternating updates.
    fixed = np.concatenate([np.zeros(2 * count), seeded])
    free, shape = 1 - fixed, (len(fixed),) * 2
    diagonal = lam + np.concatenate(
        [np.bincount(sender, sizes, count), np.bincount(receiver, sizes, count), uses]
    )
    solved, _ = cg(
        LinearOperator(shape, lambda scores: free * half_gradient(free * scores), dtype=float),
        -free * half_gradient(fixed),
        M=sparse.diags_array(1 / diagonal),
        rtol=1e-4,
        maxiter=100,
    )
    b, v, w = np.split(solved + fixed, [count, 2 * count])
    scores = b[sender] + v[receiver] + held @ w / np.maximum(sizes, 1)
    return Consistency(
        pl.DataFrame({"author": graph.names, "bully_score": b, "victim_score": v}),
        pl.DataFrame(
            {"term": terms, "score": w, "messages": uses.astype(int), "seed": seeded}
        ).sort("score", "term", descending=[True, False]),
        messages.with_columns(score=scores).group_by("source", "target").agg(pl.mean("score")),
    )


def _terms(
    texts: pl.Series, seeds: Sequence[str], bigrams: bool
) -> tuple[sparse.csr_array, pl.Series]:
    """Which of the commonest terms each text holds."""
    word = pl.col("term")
    following = pl.when(pl.col("row") == pl.col("row").shift(-1)).then(word + " " + word.shift(-1))

    def found(part: pl.DataFrame) -> pl.DataFrame:
        words = part.select("row", term=words_of(pl.col("text"), _WORDS_A_MESSAGE)).explode("term")
        both = [words, words.with_columns(term=following)] if bigrams else [words]
        return pl.concat(both).drop_nulls()

    numbered = pl.DataFrame({"text": texts}).with_row_index("row")
    step = 1 + numbered.height // 200_000
    seen = found(numbered.gather_every(step))["term"].value_counts()
    common = seen.sort("count", "term", descending=[True, False])["term"].head(_MOST_TERMS)
    terms = pl.concat([common, pl.Series(seeds, dtype=pl.String)]).unique(maintain_order=True)
    places = terms.alias("term").to_frame().with_row_index("column")
    blocks = [sparse.csr_array((0, len(terms)), dtype=bool)]
    for part in numbered.iter_slices(100_000):
        cells = found(part).join(places, on="term")
        at = (cells["row"] - part["row"][0]).cast(pl.Int32), cells["column"].cast(pl.Int32)
        ones = np.ones(cells.height, bool)
        blocks.append(sparse.csr_array((ones, at), shape=(part.height, len(terms))))
    held = sparse.vstack(blocks, format="csr")
    used = np.bincount(held.indices, minlength=len(terms)) > 0
    return held[:, used].astype(np.float64), terms.filter(used)
