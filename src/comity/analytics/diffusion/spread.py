"""Independent cascades and linear thresholds (after Poiitis, Vakali and Kourtellis, 2021)."""

import heapq
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, get_args

import numpy as np
from scipy import sparse

from comity.analytics.graph import Graph, power, rows_of, shared_neighbours, structure
from comity.arrays import Doubles, Flags, Longs
from comity.kernels import inline, kernel

Weights = Literal["overlap", "power", "both", "attention"]
Transfer = Literal["cumulative", "top", "random"]
Healing = Literal["vaccination", "transfer", "decay"]
_TOP, _RANDOM, _MEAN = 1, 2, 3
_VACCINATION, _DECAY = 0, 2
_SHARES = 8


class Outcome(NamedTuple):
    """The first two have a value for each run, and the others a mean for each node or edge.

    `through_nodes` and `through_edges` count the accounts that were reached by way of each.
    """

    reached: Doubles
    aggression: Doubles
    risk: Doubles
    through_nodes: Doubles
    through_edges: Doubles


@dataclass(frozen=True)
class Spread:
    """`influence[u, v]` is the weight of u on v. `scores` are each account's own, from 0 to 1.

    With `thresholds`, the model is the linear one; a negative threshold is drawn for each run.
    With `drawn`, each run starts from that many of the `seeds`, drawn anew.
    """

    influence: sparse.csr_array
    seeds: Longs
    scores: Doubles
    thresholds: Doubles | None = None
    transfer: Transfer = "cumulative"
    healing: Healing = "vaccination"
    drawn: int = 0

    def run(
        self,
        runs: int,
        first: int = 0,
        *,
        blocked: Sequence[int] = (),
        cut: Sequence[int] = (),
        counters: Sequence[int] = (),
    ) -> Outcome:
        """Runs of the same number have common random numbers, so plans can be compared in pairs."""
        starts, ends = structure(self.influence)
        weights, closed = self.influence.data.astype(np.float64), np.zeros(len(self.scores), bool)
        closed[list(blocked)] = True
        weights[list(cut)] = 0
        weights[closed[ends]] = 0
        linear = self.thresholds is not None
        rule = _MEAN if linear else get_args(Transfer).index(self.transfer)
        network = starts, ends, weights, np.zeros(0) if self.thresholds is None else self.thresholds
        origins = (self.seeds, self.drawn, closed), np.array(counters, np.int64), self.scores
        healing = get_args(Healing).index(self.healing)
        shares = np.array_split(np.arange(first, first + runs), min(_SHARES, runs))
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            parts = pool.map(lambda own: _runs(network, *origins, rule, healing, own), shares)
            reached, aggression, *sums = zip(*parts, strict=True)
        means = (np.sum(own, axis=0) / runs for own in sums)
        return Outcome(np.concatenate(reached), np.concatenate(aggression), *means)


def from_unknown_starts(spread: Spread) -> Spread:
    """Each run starts from other accounts, drawn from all that have a follower.

    They are as many as the seeds, but at most a tenth of those, so that nobody can guess them.
    """
    followed = np.flatnonzero(np.diff(spread.influence.indptr))
    drawn = min(len(spread.seeds), max(len(followed) // 10, 1))
    return replace(spread, seeds=followed, drawn=drawn)


def influence(graph: Graph, weights: Weights | float) -> sparse.csr_array:
    """Influence flows from an account to its followers. A number is every link's weight."""
    flows = sparse.csr_array(graph.linked.T)
    flows.sort_indices()
    givers, takers = rows_of(flows), flows.indices
    if not isinstance(weights, str):
        flows.data = np.full(flows.nnz, float(weights))
    elif weights == "attention":
        flows.data = graph.matrix[takers, givers] / graph.matrix.sum(axis=1)[takers]
    else:
        strength = np.maximum(power(graph), 1e-3)
        ratio = _scaled(strength[takers] / strength[givers]) if weights != "overlap" else 1.0
        flows.data = ratio * (_scaled(overlap(flows)) if weights != "power" else np.ones(flows.nnz))
    return flows


def overlap(matrix: sparse.csr_array) -> Doubles:
    """For each stored entry (u, v), the Jaccard index of rows u and v."""
    shared, sizes = shared_neighbours(matrix), np.diff(matrix.indptr)
    return np.asarray(shared / (sizes[rows_of(matrix)] + sizes[matrix.indices] - shared))


def by_degree_discount(flows: sparse.csr_array, count: int) -> Longs:
    """Accounts with many followers, less what their chosen neighbours already reach."""
    degrees = np.diff(flows.indptr).tolist()
    worth, near = list(map(float, degrees)), [0] * len(degrees)
    heap = [(-value, node) for node, value in enumerate(worth)]
    heapq.heapify(heap)
    chosen: dict[int, None] = {}
    while len(chosen) < count:
        value, node = heapq.heappop(heap)
        if node in chosen or -value != worth[node]:
            continue
        chosen[node] = None
        own = slice(flows.indptr[node], flows.indptr[node + 1])
        for other, weight in zip(
            flows.indices[own].tolist(), flows.data[own].tolist(), strict=True
        ):
            near[other] = t = near[other] + 1
            worth[other] = degrees[other] - 2 * t - (degrees[other] - t) * t * weight
            heapq.heappush(heap, (-worth[other], other))
    return np.array(list(chosen), np.int64)


def _scaled(values: Doubles) -> Doubles:
    span = np.ptp(values)
    return (values - values.min()) / span if span else np.minimum(values, 1)


Network = tuple[Longs, Longs, Doubles, Doubles]
Origins = tuple[Longs, int, Flags]  # The seeds, how many are drawn, and who is blocked.


@inline
def _uniform(key: int, item: int) -> float:
    """Uniform from 0 to 1, by the SplitMix64 mixer."""
    bits = (np.uint64(key) * np.uint64(1 << 32) + np.uint64(item)) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float(np.int64(bits >> np.uint64(11))) / (1 << 53)


@kernel
def _cascade(
    network: Network, seeds: Longs, own: Doubles, rule: int, key: int
) -> tuple[Longs, Longs, Doubles, Longs, Longs]:
    """The nodes reached, in order; and by node the hops, score, and first activator and edge."""
    starts, ends, weights, thresholds = network
    size, count = len(own), len(seeds)
    order = np.empty(size, np.int64)
    parent, via = np.empty_like(order), np.empty_like(order)
    hops, scores = np.full(size, size), own.copy()
    top, bottom, pressure = np.zeros(size), np.zeros(size), np.zeros(size)
    order[:count], hops[seeds] = seeds, 0
    at = 0
    while at < count:
        u = order[at]
        at += 1
        if hops[u]:
            scores[u] = top[u] / bottom[u] if bottom[u] else 0
        score, hop = scores[u], hops[u] + 1
        for edge in range(starts[u], starts[u + 1]):
            v = ends[edge]
            if hops[v] < hop or weights[edge] == 0:
                continue
            if rule == _MEAN:
                top[v], bottom[v] = top[v] + score, bottom[v] + 1
                pressure[v] += weights[edge]
                if pressure[v] + 1e-9 < (_uniform(key, v) if thresholds[v] < 0 else thresholds[v]):
                    continue
            elif _uniform(key, edge) >= weights[edge]:
                continue
            elif rule == _TOP:
                top[v], bottom[v] = max(top[v], score), 1
            elif rule == _RANDOM:
                pressure[v] += 1
                if _uniform(key + 1, edge) * pressure[v] < 1:
                    top[v], bottom[v] = score, 1
            else:
                top[v], bottom[v] = top[v] + score * score, bottom[v] + score
            if hops[v] > hop:
                hops[v], parent[v], via[v], order[count] = hop, u, edge, v
                count += 1
    return order[:count], hops, scores, parent, via


@kernel
def _starters(origins: Origins, key: int) -> Longs:
    seeds, drawn, blocked = origins
    pool, count = seeds.copy(), 0
    for place in range(drawn or len(pool)):
        if drawn:  # Fisher and Yates's shuffle, on other numbers than any edge has.
            other = place + int(_uniform(key, (1 << 31) + place) * (len(pool) - place))
            pool[place], pool[other] = pool[other], pool[place]
        if not blocked[pool[place]]:
            pool[count] = pool[place]
            count += 1
    return pool[:count]


@kernel
def _runs(
    network: Network,
    origins: Origins,
    counters: Longs,
    own: Doubles,
    rule: int,
    healing: int,
    runs: Longs,
) -> tuple[Doubles, Doubles, Doubles, Doubles, Doubles]:
    reached, aggression = np.zeros(len(runs)), np.zeros(len(runs))
    risk, by_node, by_edge = np.zeros(len(own)), np.zeros(len(own)), np.zeros(len(network[1]))
    below = np.zeros(len(own))
    for place, run in enumerate(runs):
        seeds, roused = _starters(origins, 4 * run + 1), own.copy()
        for v in seeds if origins[1] else seeds[:0]:
            roused[v] = 1
        order, hops, scores, parent, via = _cascade(network, seeds, roused, rule, 4 * run + 1)
        active: Flags = hops < len(own)
        if len(counters):
            calmed, far, calm, _, _ = _cascade(network, counters, own, rule, 4 * run + 3)
            for v in calmed:
                fading = 1 - 1 / max(far[v], 1) if healing == _DECAY else healing != _VACCINATION
                scores[v] = min(scores[v], calm[v] * fading)
                active[v] &= scores[v] > 0
        for v in order[::-1]:
            weight, below[v] = below[v] + 1, 0
            by_node[v] += weight
            if hops[v]:
                below[parent[v]] += weight
                by_edge[via[v]] += weight
            if active[v]:
                risk[v] += 1
                reached[place] += 1
                aggression[place] += scores[v]
    return reached, aggression, risk, by_node, by_edge
