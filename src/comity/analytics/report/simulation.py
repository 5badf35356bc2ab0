"""A simulation as a page and tables."""

from typing import Any

import polars as pl

from comity.analytics.report.phrases import IN_TEMPLATES, percent
from comity.analytics.simulation import Simulation
from comity.report import charts
from comity.report.folder import ResultFolder
from comity.report.page import render
from comity.wording import counted

_ACTIONS = {
    "block-accounts": "Blocking {accounts}",
    "block-links": "Cutting {links}",
    "counter": "Counter-speech from {accounts}",
}
_METHODS = {
    "simulation": "simulated spread",
    "degree": "number of followers",
    "random": "chance",
    "NetShield": "network structure (NetShield)",
    "NetMelt": "network structure (NetMelt)",
}


def write_simulation(simulation: Simulation, folder: ResultFolder, title: str) -> list[str]:
    tables, scenario = simulation.tables, simulation.scenario
    outcomes, accounts = tables["outcomes"], tables["accounts"].height
    base, contest = tables["reach"].row(0, named=True), simulation.contest
    sentences = [
        f"Starting from {counted(len(simulation.spread.seeds), 'account')}, aggression reaches"
        f" {base['reached']:,.0f} of {accounts:,} on average, those included. In nine runs of ten"
        f" it reaches from {base['fewest']:,.0f} to {base['most']:,.0f}.",
        f"Ways to hold it back are compared on cascades that start from"
        f" {counted(contest.drawn, 'account')} drawn anew each time, which no method knows. Those"
        f" reach {outcomes['reached'][0]:,.1f} on average."
        if contest.drawn
        else "Every method knows those accounts. It may cut their links, and may not block them.",
    ]
    actions: list[dict[str, Any]] = []
    for (action,), rows in outcomes[1:].group_by("action", maintain_order=True):
        best = rows.filter(pl.col("method") != "random").sort("reached", maintain_order=True)
        top, method = best.row(0, named=True), best["method"][0]
        cut = dict(rows.select("method", "reduction").rows())
        chosen = tables["choices"].filter(action=action, method=method)
        counts = {f"{noun}s": counted(chosen.height, noun) for noun in ("account", "link")}
        name = _ACTIONS[action].format(**counts)
        sentence = f"{name} makes next to no difference, by any of the methods tried."
        if cut[method] >= 0.005:
            sentence = (
                f"{name} lowers that by {percent(cut[method])} when chosen by {_METHODS[method]},"
                f" against {percent(cut['random'])} at random. That is"
                f" {'' if top['advantage_low'] > 0 else 'not '}clearly better than chance."
            )
        sentences.append(sentence)
        actions.append({"id": action, "name": name, "rows": rows, "best": method, "chosen": chosen})
    trajectory = tables["opinions"].rename(
        {"aggressive": "Aggressive accounts", "interactions": "Interactions"}
    )
    html = render(
        __package__,
        "simulation.html",
        title=title,
        simulation=simulation,
        scenario=scenario,
        sentences=sentences,
        actions=actions,
        methods=_METHODS,
        opinions=charts.lines(
            trajectory, "Interactions", "Aggressive accounts", "model", form=",d"
        ),
        **IN_TEMPLATES,
    )
    chosen_settings = {"weights": simulation.weights, "start": simulation.start}
    folder.write(
        html, tables, {"findings": sentences, "scenario": vars(scenario) | chosen_settings}
    )
    return sentences
