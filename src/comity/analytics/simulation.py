"""What if: how far aggression spreads in a model, and what would hold it back."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
import polars as pl

from comity.analytics.diffusion import blocking
from comity.analytics.diffusion.blocking import Action
from comity.analytics.diffusion.opinions import Factor, Order, opinions
from comity.analytics.diffusion.spread import (
    Healing,
    Outcome,
    Spread,
    Transfer,
    Weights,
    by_degree_discount,
    from_unknown_starts,
    influence,
)
from comity.analytics.graph import Graph, power, rows_of, shared_neighbours
from comity.analytics.preparing.inputs import accounts_in, follows_of
from comity.analytics.preparing.pseudonyms import rename
from comity.analytics.roles import AGGRESSIVE
from comity.arrays import Doubles, Longs
from comity.errors import InputError
from comity.text.personal import Pseudonyms
from comity.types import OpenReport
from comity.wording import listed, setting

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
    known_start: bool = False

    def __post_init__(self) -> None:
        if not self.actions or self.k < 1 or self.runs < 2:
            raise InputError("a scenario needs an action, a k of 1 or more, and 2 runs or more")
        for name, kind in Scenario.__annotations__.items():
            parts = (part for each in (kind, *get_args(kind)) for part in get_args(each))
            choices = [part for part in parts if isinstance(part, str)]
            for value in self.actions if name == "actions" else [getattr(self, name)]:
                if isinstance(value, str) and value not in choices:
                    raise InputError(f"{name} cannot be {value!r}: choose from {listed(choices)}")


@dataclass(frozen=True)
class Simulation:
    """`weights` and `start` say what was chosen where the scenario left it open.

    `spread` starts as the scenario says, and the methods are compared on `contest`.
    """

    scenario: Scenario
    spread: Spread
    contest: Spread
    weights: Weights | float
    start: str
    tables: dict[str, pl.DataFrame]


def simulate(
    edges: pl.DataFrame,
    users: pl.DataFrame | None = None,
    scenario: Scenario | None = None,
    *,
    pseudonyms: Pseudonyms | None = None,
    progress: OpenReport | None = None,
) -> Simulation:
    """Simulate how aggression spreads along a follower graph, and compare ways to hold it back.

    In `edges`, `source` follows `target`. `users` has `author`, and a `score` or a `label`. The
    result's `tables` are the Polars frames `reach`, `outcomes`, `choices`, `opinions` and
    `accounts`. Methods are compared on cascades whose starting accounts they do not know.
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
    unchecked = spread.run(scenario.runs, first)
    contest = spread if scenario.known_start else from_unknown_starts(spread)
    baseline = contest.run(scenario.runs, first)
    outcomes, choices = [_row("nothing", "none", baseline, baseline, baseline)], []
    for done, action in enumerate(actions := list(dict.fromkeys(scenario.actions))):
        if not len(allowed := blocking.candidates(contest, action, spread.seeds)):
            raise InputError(
                f"every account starts aggressive, which leaves none for {action}: "
                f"name {setting('actions')}"
            )
        chance = _at_random(contest, action, allowed, scenario, first)
        for method, plan in blocking.plans(contest, action, scenario.k, allowed).items():
            outcome = blocking.try_plan(contest, action, plan, scenario.runs, first)
            outcomes.append(_row(action, method, outcome, baseline, chance))
            choices.append(_named(graph, spread, action, method, plan))
        outcomes.append(_row(action, "random", chance, baseline, chance))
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
    accounts = last.select("author", starts=starts, score=spread.scores, risk=unchecked.risk)
    tables = {
        "reach": pl.DataFrame([_reach(unchecked)]),
        "outcomes": pl.DataFrame(outcomes),
        "choices": pl.concat(choices),
        "opinions": trajectory,
        "accounts": accounts.with_columns(last.drop("author")),
    }
    return Simulation(scenario, spread, contest, weights, start, tables)


def _scores(accounts: pl.DataFrame) -> pl.DataFrame:
    if "given_score" not in accounts.columns:
        return accounts.select("author", score=pl.col("label").is_in(AGGRESSIVE))
    if not accounts["given_score"].is_between(0, 1).all():
        raise InputError("the accounts' column score has values outside 0 to 1: rescale them")
    return accounts.select("author", score="given_score")


def _spread(
    graph: Graph, own: Doubles, weights: Weights | float, start: str, scenario: Scenario
) -> Spread:
    flows, count = influence(graph, weights), max(round(scenario.start_share * len(own)), 1)
    if start == "aggressive":
        seeds = np.argsort(-own, kind="stable")[: np.count_nonzero(own >= 0.5)]
        if not len(seeds):
            raise InputError(
                f"no account of the graph is aggressive in {setting('users')} (a label such as "
                "bully or aggressor, or a score of 0.5 or more): check the names, "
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


def _at_random(
    spread: Spread, action: Action, allowed: Longs, scenario: Scenario, first: int
) -> Outcome:
    """Only `reached` and `aggression` cover every run."""
    random, outcomes = np.random.default_rng(scenario.seed), []
    for runs in np.array_split(np.arange(scenario.runs), min(_RANDOM_PLANS, scenario.runs)):
        plan = random.choice(allowed, min(scenario.k, len(allowed)), replace=False)
        last = blocking.try_plan(spread, action, plan, len(runs), first + runs[0])
        outcomes.append(last[:2])
    reached, aggression = map(np.concatenate, zip(*outcomes, strict=True))
    return last._replace(reached=reached, aggression=aggression)


def _reach(outcome: Outcome) -> dict[str, float]:
    """Nine runs in ten reach from `fewest` to `most`."""
    fewest, most = np.percentile(outcome.reached, [5, 95])
    reached, aggression = outcome.reached.mean(), outcome.aggression.mean()
    return {"reached": reached, "fewest": fewest, "most": most, "aggression": aggression}


def _row(
    action: str, method: str, outcome: Outcome, baseline: Outcome, chance: Outcome
) -> dict[str, object]:
    """`advantage` is the `reduction` less that of a random choice, in the same runs."""
    reduction = _share(baseline.reached - outcome.reached, baseline.reached)
    advantage = _share(chance.reached - outcome.reached, baseline.reached)
    return {
        "action": action,
        "method": method,
        **_reach(outcome),
        **dict(zip(("reduction", "low", "high"), reduction, strict=True)),
        **dict(zip(("advantage", "advantage_low", "advantage_high"), advantage, strict=True)),
    }


def _share(saved: Doubles, baseline: Doubles) -> tuple[float, float, float]:
    """The ratio of their means, and the ends of its 95% interval."""
    share = float(saved.mean() / baseline.mean())
    errors = (saved - share * baseline) / baseline.mean()
    margin = 1.96 * errors.std(ddof=1) / len(saved) ** 0.5
    return share, share - margin, min(share + margin, 1.0)


def _named(graph: Graph, spread: Spread, action: str, method: str, plan: Longs) -> pl.DataFrame:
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
