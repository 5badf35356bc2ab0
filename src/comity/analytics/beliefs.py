"""DeGroot belief scores (Mathew and others, 2019)."""

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.preprocessing import normalize

from comity.analytics.common.needs import UnavailableError
from comity.analytics.common.rates import FEWEST_POSTS
from comity.analytics.graph import Graph
from comity.wording import setting

SEED_ATTACKS = 10


def beliefs(listens: pl.DataFrame, people: pl.DataFrame, steps: int = 5) -> pl.DataFrame:
    """How much of what each account hears leads back to the seeds, from 0 to 1.

    `listens` has a row for each time that `source` took up `target`. `people` has `author`, `seed`,
    `posts` and `originals`, the weight of their own voice. `belief_band` is high from 0.75 and low
    under 0.25, for people with five posts.
    """
    if not people["seed"].any():
        raise UnavailableError(
            f"an author with {SEED_ATTACKS} attacks, "
            f"or accounts labelled aggressive in {setting('users')}"
        )
    graph = Graph.of(listens, people["author"])
    own = graph.values(people, "originals")
    own[(own == 0) & (np.diff(graph.matrix.indptr) == 0)] = 1
    weights = normalize(graph.matrix + sparse.diags_array(own), "l1")
    belief = graph.values(people, "seed")
    for _ in range(steps):
        belief = weights @ belief
    band = np.where(belief >= 0.75, "high", np.where(belief < 0.25, "low", "middle"))
    enough = pl.Series(graph.values(people, "posts") >= FEWEST_POSTS)
    return pl.DataFrame(graph.names).with_columns(
        belief=belief, belief_band=pl.when(enough).then(pl.Series(band))
    )
