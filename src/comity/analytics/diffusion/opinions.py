"""Five models of how followers drift toward those whom they follow (Terizi and others, 2021)."""

from typing import Literal

import numpy as np
import polars as pl

from comity.analytics.diffusion.spread import overlap
from comity.analytics.graph import Graph, power, rows_of, structure
from comity.arrays import Doubles, Longs
from comity.kernels import kernel

MODELS = ("Voter", "Deffuant", "Hegselmann-Krause", "DeGroot", "Friedkin-Johnsen")
Order = Literal["random", "id", "popularity", "neighbourhood"]
Factor = Literal["none", "overlap", "power", "both"]
_VOTER, _DEFFUANT, _BOUNDED, _DEGROOT, _ANCHORED = range(5)
_STAGES, _MOST_FOLLOWEES = 10, 500


def opinions(
    graph: Graph,
    scores: Doubles,
    *,
    share: float = 0.1,
    order: Order = "random",
    factor: Factor = "none",
    bound: float = 0.5,
    seed: int = 0,
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Each model's trajectory while `share` of the links are visited, and each last score."""
    linked = graph.linked
    weights = overlap(linked) if factor in ("overlap", "both") else np.ones(linked.nnz)
    strength = power(graph).clip(0, 1) if factor in ("power", "both") else np.ones(len(scores))
    followers, random = rows_of(linked), np.random.default_rng(seed)
    visits = random.permutation(linked.nnz)[: max(round(share * linked.nnz), 1)]
    if order != "random":
        keys = {
            "id": followers,
            "popularity": -linked.sum(axis=0)[followers],
            "neighbourhood": random.permutation(len(scores))[linked.indices],
        }
        visits = visits[np.argsort(keys[order][visits], kind="stable")]
    network, trajectory, last = structure(linked), [], {}
    for number, model in enumerate(MODELS):
        last[model] = state = scores.copy()
        done = 0
        for stage in [visits[:0], *np.array_split(visits, _STAGES)]:
            _visit(*network, weights, strength, followers, stage, state, scores, number, bound)
            done += len(stage)
            trajectory.append((model, done, state.mean(), int((state >= 0.5).sum())))
    names = ["model", "interactions", "mean_score", "aggressive"]
    stages = pl.DataFrame(trajectory, names, orient="row").unique(maintain_order=True)
    return stages, pl.DataFrame(graph.names).with_columns(**last)


@kernel
def _visit(
    starts: Longs,
    ends: Longs,
    weights: Doubles,
    strength: Doubles,
    followers: Longs,
    visits: Longs,
    x: Doubles,
    initial: Doubles,
    model: int,
    bound: float,
) -> None:
    for visit in visits:
        i, j = followers[visit], ends[visit]
        own, other = strength[i] * x[i], strength[j] * x[j]
        if model == _VOTER:
            x[i] = x[j]
            continue
        if model == _BOUNDED and weights[visit] * abs(own - other) >= bound:
            continue
        degree = starts[i + 1] - starts[i]
        # An even sample of a hub's followees keeps the time in step with the number of links.
        sample = range(starts[i], starts[i + 1], 1 + (degree - 1) // _MOST_FOLLOWEES)
        pair = weights[visit] * (own + other)
        total, largest = 0.0, pair
        for edge in sample:
            heard = strength[ends[edge]] * x[ends[edge]]
            total += weights[edge] * heard * degree / len(sample)
            largest = max(largest, weights[edge] * (own + heard))
        if model == _DEGROOT:
            x[i] = (own + total) / (degree + 1)
        elif model == _ANCHORED:
            x[i] = (own + strength[i] * initial[i] + total) / (degree + 2)
        else:
            x[i] = pair / largest if largest else 0
