"""Which accounts or links to block, and from which accounts to answer."""

from typing import Literal

import numpy as np
from scipy import sparse

from comity.analytics.diffusion.spread import Outcome, Spread
from comity.analytics.graph import leading, rows_of
from comity.arrays import Doubles, Longs

Action = Literal["block-accounts", "block-links", "counter"]
_ROUNDS, _TRIAL_RUNS, _MOST_TRIAL_RUNS = 10, 20, 1000
_TRIALS = 1 << 28  # Plans are chosen on other runs than those that judge them.


def netshield(matrix: sparse.csr_array, count: int) -> Longs:
    """The nodes whose removal lowers the largest eigenvalue most (Tong and others, 2010)."""
    both = sparse.csr_array(matrix.maximum(matrix.T))
    value, vector = leading(both)
    worth, chosen = (2 * value - both.diagonal()) * vector**2, []
    for _ in range(min(count, len(vector))):
        chosen.append(node := int(worth.argmax()))
        own = slice(both.indptr[node], both.indptr[node + 1])
        near = both.indices[own]
        worth[near] -= 2 * vector[near] * both.data[own] * vector[node]
        worth[node] = -np.inf
    return np.array(chosen, np.int64)


def netmelt(matrix: sparse.csr_array, count: int) -> Longs:
    """The same for stored entries (Tong and others, 2012)."""
    left, right = leading(sparse.csr_array(matrix.T))[1], leading(matrix)[1]
    return _largest(left[rows_of(matrix)] * right[matrix.indices], count)


def plans(spread: Spread, action: Action, count: int, allowed: Longs) -> dict[str, Longs]:
    """Each method's choice among the `allowed` nodes or, for links, stored entries."""
    flows = spread.influence
    linked = sparse.csr_array((np.ones(flows.nnz), flows.indices, flows.indptr), flows.shape)
    degree = np.diff(flows.indptr).astype(float)
    found = {"simulation": _by_simulation(spread, action, count, allowed)}
    if action == "block-links":
        by_degree = _largest(degree[rows_of(flows)] * degree[flows.indices], count)
        return found | {"NetMelt": netmelt(linked, count), "degree": by_degree}
    return found | {
        "NetShield": allowed[netshield(linked[allowed][:, allowed], count)],
        "degree": allowed[_largest(degree[allowed], count)],
    }


def candidates(spread: Spread, action: Action, aggressors: Longs) -> Longs:
    """An aggressor cannot counter aggression, and to block a known start would prove nothing."""
    if action == "block-links":
        return np.arange(spread.influence.nnz)
    everyone = np.arange(len(spread.scores))
    anyone = spread.drawn and action == "block-accounts"
    return everyone if anyone else np.setdiff1d(everyone, aggressors)


def try_plan(spread: Spread, action: Action, plan: Longs, runs: int, first: int) -> Outcome:
    name = {"block-accounts": "blocked", "block-links": "cut", "counter": "counters"}[action]
    return spread.run(runs, first, **{name: plan.tolist()})


def _by_simulation(spread: Spread, action: Action, count: int, allowed: Longs) -> Longs:
    """Take what the most spread passes through, a few at a time, and simulate again."""
    chosen = np.zeros(0, np.int64)
    rarity = len(spread.seeds) // spread.drawn if spread.drawn else 1
    runs = min(_TRIAL_RUNS * rarity, _MOST_TRIAL_RUNS)
    for part in np.array_split(np.arange(count), min(count, _ROUNDS)):
        outcome = try_plan(spread, action, chosen, runs, _TRIALS)
        worth = outcome.through_edges if action == "block-links" else outcome.through_nodes
        if action == "counter":
            worth = outcome.risk + spread.influence @ outcome.risk
        best = allowed[_largest(worth[allowed], len(part))]
        chosen, allowed = np.concatenate([chosen, best]), np.setdiff1d(allowed, best, True)
    return chosen


def _largest(values: Doubles, count: int) -> Longs:
    return np.argsort(-values, kind="stable")[:count]
