import numpy as np
import polars as pl
import pytest
from pytest import approx

from comity.analytics.diffusion.spread import Spread, from_unknown_starts, influence
from comity.analytics.graph import Graph
from comity.analytics.simulation import Scenario, simulate
from comity.errors import InputError

STARS = pl.DataFrame(
    [(f"fan{star}-{fan}", f"star{star}") for star in range(40) for fan in range(3)],
    ["source", "target"],
    orient="row",
)
AGGRESSORS = pl.DataFrame({"author": ["star7", "star8", "star9"], "label": ["bully"] * 3})


def blocking(edges, **more):
    scenario = Scenario(weights=1.0, actions=["block-accounts"], k=3, **more)
    tables = simulate(edges, AGGRESSORS, scenario).tables
    return tables, {row["method"]: row for row in tables["outcomes"].to_dicts()}


def test_nothing_is_won_by_knowing_who_starts():
    tables, outcomes = blocking(STARS, runs=1000)
    assert tables["reach"]["reached"][0] == outcomes["none"]["reached"] == 12
    assert outcomes["simulation"]["reduction"] == approx(3 / 40, abs=0.02)
    tables, outcomes = blocking(STARS, known_start=True)
    assert outcomes["simulation"]["reached"] == 9  # It can block only three of the fans.
    assert not tables["choices"]["aggressive"].any()


def test_a_bottleneck_beats_chance_whoever_starts():
    stars = STARS["target"].unique().sort()
    relay = pl.DataFrame({"source": "relay", "target": stars})
    crowd = pl.DataFrame({"source": [f"reader{n}" for n in range(100)], "target": "relay"})
    tables, outcomes = blocking(pl.concat([STARS, relay, crowd]))
    assert tables["choices"].filter(method="simulation")["account"][0] == "relay"
    assert outcomes["simulation"]["advantage_low"] > 0.7
    assert outcomes["random"]["advantage"] == 0


def test_each_run_draws_its_own_starters_evenly():
    flows = influence(Graph.of(STARS), 1.0)
    outcome = from_unknown_starts(Spread(flows, np.arange(30), np.zeros(160))).run(4000)
    assert (outcome.reached == 16).all() and (outcome.aggression == 16).all()
    assert outcome.risk == approx(np.full(160, 0.1), abs=0.02)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ({"model": "treshold"}, "choose from 'cascade', 'threshold'"),
        ({"weights": "overlaps"}, "choose from 'overlap', 'power'"),
        ({"actions": ["block"]}, "choose from 'block-accounts'"),
        ({"actions": []}, "needs an action"),
        ({"k": 0}, "1 or more"),
        ({"runs": 1}, "2 runs or more"),
    ],
)
def test_a_mistaken_scenario_is_refused(mistake, message):
    with pytest.raises(InputError, match=message):
        Scenario(**mistake)
