"""What if: how far aggression spreads in a model, and what would hold it back."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
import polars as pl

from comity.analytics.common.rates import Indices, Reals
from comity.analytics.diffusion import blocking
from comity.analytics.diffusion.blocking import Action
from comity.analytics.diffusion.opinions import Factor, Order, opinions
from comity.analytics.diffusion.spread import (
    Healing,
    Spread,
    Transfer,
    Weights,
    by_degree_discount,
    influence,
)
from comity.analytics.graph import Graph, power, rows_of, shared_neighbours
from comity.analytics.preparing.inputs import accounts_in, follows_of
from comity.analytics.preparing.pseudonyms import rename
from comity.analytics.preparing.verdicts import Progress
from comity.analytics.roles import AGGRESSIVE
from comity.errors import InputError
from comity.text.personal import Pseudonyms
from comity.wording import setting

_RANDOM_PLANS = 20


@dataclass(frozen=True)
class Scenario:
    """Each field is an option of `comity simulate`. None leaves the choice to the input."""

    model: Literal["cascade", "threshold"] = "cascade"
    weights: Weights | float | None = None
    start: Literal["aggressive", "degree", "random"] | None = None
    start_share: float = 0.08
    transfer: Transfer = "cumulative"
    thresholds: Literal["random", "score", "power"] = "random"
    actions: Sequence[Action] = get_args(Action)
    k: int = 10
    healing: Healing = "vaccination"
    runs: int = 200
    visits: float = 0.1
    order: Order = "random"
    factor: Factor = "none"
    bound: float = 0.5
    seed: int = 0


@dataclass(frozen=True)
class Simulation:
    """`weights` and `start` say what was chosen where the scenario left it open."""

    scenario: Scenario
    spread: Spread
    weights: Weights | float
    start: str
    tables: dict[str, pl.DataFrame]


def simulate(
    edges: pl.DataFrame,
    users: pl.DataFrame | None = None,
    scenario: Scenario | None = None,
    *,
    pseudonyms: Pseudonyms | None = None,
    progress: Progress | None = None,
) -> Simulation:
    """Simulate how aggression spreads along a follower graph, and compare ways to hold it back.

    In `edges`, `source` follows `target`. `users` has `author`, and a `score` or a `label`. The
    result's `tables` are the Polars frames `outcomes`, `choices`, `opinions` and `accounts`.
    """
    scenario, follows = scenario or Scenario(), follows_of(edges)
    people = None if users is None else _scores(accounts_in(users))
    if pseudonyms:
        follows = rename(follows, pseudonyms)
        people = None if people is None else rename(people, pseudonyms)
    graph = Graph.of(follows)
    own = np.zeros(len(graph.names)) if people is None else graph.values(people, "score")
    start = scenario.start or ("degree" if users is None else "aggressive")
    weights = scenario.weights
    if weights is None:  # In a crawl around a few accounts, next to no followers are shared.
        shared = shared_neighbours(graph.linked.T.tocsr())
        weights = "overlap" if np.mean(shared > 0) >= 0.5 else "attention"
    spread = _spread(graph, own, weights, start, scenario)

    first = scenario.seed % 1024 * 100_000
    baseline = spread.run(scenario.runs, first)
    outcomes = [_row("nothing", "none", baseline.reached, baseline.aggression, baseline.reached)]
    choices = []
    for done, action in enumerate(actions := list(dict.fromkeys(scenario.actions))):
        if not len(blocking.candidates(spread, action)):
            raise InputError(
                f"every account starts aggressive, so none can counter: name {setting('actions')}"
            )
        for method, plan in blocking.plans(spread, action, scenario.k).items():
            outcome = blocking.try_plan(spread, action, plan, scenario.runs, first)
            outcomes.append(
                _row(action, method, outcome.reached, outcome.aggression, baseline.reached)
            )
            choices.append(_named(graph, spread, action, method, plan))
        reached, aggression = _at_random(spread, action, scenario, first)
        outcomes.append(_row(action, "random", reached, aggression, baseline.reached))
        if progress:
            progress(done + 1, len(actions))
    trajectory, last = opinions(
        graph,
        spread.scores,
        share=scenario.visits,
        order=scenario.order,
        factor=scenario.factor,
        bound=scenario.bound,
        seed=scenario.seed,
    )
    starts = np.isin(np.arange(len(own)), spread.seeds)
    accounts = last.select("author", starts=starts, score=spread.scores, risk=baseline.risk)
    tables = {
        "outcomes": pl.DataFrame(outcomes),
        "choices": pl.concat(choices),
        "opinions": trajectory,
        "accounts": accounts.with_columns(last.drop("author")),
    }
    return Simulation(scenario, spread, weights, start, tables)


def _scores(accounts: pl.DataFrame) -> pl.DataFrame:
    if "given_score" not in accounts.columns:
        return accounts.select("author", score=pl.col("label").is_in(AGGRESSIVE))
    if not accounts["given_score"].is_between(0, 1).all():
        raise InputError("the accounts' column score has values outside 0 to 1: rescale them")
    return accounts.select("author", score="given_score")


def _spread(
    graph: Graph, own: Reals, weights: Weights | float, start: str, scenario: Scenario
) -> Spread:
    flows, count = influence(graph, weights), max(round(scenario.start_share * len(own)), 1)
    if start == "aggressive":
        seeds = np.argsort(-own, kind="stable")[: np.count_nonzero(own >= 0.5)]
        if not len(seeds):
            raise InputError(
                f"no account of the graph is aggressive in {setting('users')} (a label "
                "such as bully or "
                "aggressor, or a score of 0.5 or more): check the names, "
                f"or add {setting('start', 'degree')}"
            )
    elif start == "degree":
        seeds = by_degree_discount(flows, count)
    else:
        seeds = np.random.default_rng(scenario.seed).permutation(len(own))[:count]
    scores = own.copy()
    scores[seeds] = np.where(own[seeds] > 0, own[seeds], 1)
    limits = {"random": np.full(len(own), -1.0), "score": own, "power": power(graph).clip(0, 1)}
    thresholds = limits[scenario.thresholds] if scenario.model == "threshold" else None
    return Spread(flows, seeds, scores, thresholds, scenario.transfer, scenario.healing)


def _at_random(spread: Spread, action: Action, scenario: Scenario, first: int) -> list[Reals]:
    random, pool = np.random.default_rng(scenario.seed), blocking.candidates(spread, action)
    outcomes = []
    for runs in np.array_split(np.arange(scenario.runs), min(_RANDOM_PLANS, scenario.runs)):
        plan = random.choice(pool, min(scenario.k, len(pool)), replace=False)
        outcomes.append(blocking.try_plan(spread, action, plan, len(runs), first + runs[0])[:2])
    return [np.concatenate(parts) for parts in zip(*outcomes, strict=True)]


def _row(
    action: str, method: str, reached: Reals, aggression: Reals, baseline: Reals
) -> dict[str, object]:
    """`low` and `high` bound the mean `reduction`; nine runs in ten reach `fewest` to `most`."""
    saved = (baseline - reached) / baseline.mean()
    errors = saved - saved.mean() * baseline / baseline.mean()
    margin = 1.96 * errors.std(ddof=1) / len(saved) ** 0.5
    fewest, most = np.percentile(reached, [5, 95])
    return {
        **{"action": action, "method": method, "reached": reached.mean()},
        **{"fewest": fewest, "most": most, "aggression": aggression.mean()},
        **{
            "reduction": saved.mean(),
            "low": saved.mean() - margin,
            "high": min(saved.mean() + margin, 1.0),
        },
    }


def _named(graph: Graph, spread: Spread, action: str, method: str, plan: Indices) -> pl.DataFrame:
    flows, cuts = spread.influence, action == "block-links"
    nodes = rows_of(flows)[plan] if cuts else plan
    return pl.DataFrame({"account": graph.names[nodes]}).select(
        pl.lit(action).alias("action"),
        pl.lit(method).alias("method"),
        "account",
        follower=graph.names[flows.indices[plan]] if cuts else pl.lit(None, pl.String),
        followers=np.diff(flows.indptr)[nodes],
        aggressive=np.isin(nodes, spread.seeds),
    )
