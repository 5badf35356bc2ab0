"""An analysis and a simulation as pages and tables."""

from typing import Any

import polars as pl
from markupsafe import Markup

from comity.analytics.classifier import TRUSTED_AUC
from comity.analytics.common.needs import dated
from comity.analytics.common.significance import fewest_attacks
from comity.analytics.common.words import telling
from comity.analytics.report.basis import basis
from comity.analytics.report.findings import Evidence, findings
from comity.analytics.report.network import picture
from comity.analytics.report.phrases import moment, percent, period
from comity.analytics.roles import AGGRESSIVE
from comity.analytics.run import Analysis
from comity.analytics.simulation import Simulation
from comity.report import charts
from comity.report.folder import ResultFolder
from comity.report.page import render
from comity.wording import counted

_HELPERS = {"pl": pl, "percent": percent, "moment": moment, "period": period, "counted": counted}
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


def write_analysis(analysis: Analysis, folder: ResultFolder, title: str) -> list[str]:
    """Write the report and the tables, and give what they rest on and the findings."""
    evidence, posts = Evidence(analysis), analysis.posts
    found, grounds = findings(evidence), basis(posts) if posts else []
    html = render(
        __package__,
        "community.html",
        title=title,
        analysis=analysis,
        tables=analysis.tables,
        findings=found,
        evidence=evidence,
        basis=grounds,
        fewest_attacks=fewest_attacks,
        picture=picture(analysis),
        charts=_charts(analysis),
        dated=posts and dated(posts.frame),
        trusted_auc=TRUSTED_AUC,
        telling=pl.col("term").str.split(" ").list.eval(telling(pl.element())).list.all(),
        **_HELPERS,
    )
    sentences = [{"lead": finding.lead, "detail": finding.detail} for finding in found]
    summary: dict[str, object] = {"basis": grounds, "findings": sentences}
    summary |= {"skipped": analysis.skipped}
    if posts:
        summary |= {"verdicts": posts.source, "columns": posts.columns, "problems": posts.problems}
        summary |= {"model": posts.model, "terms": posts.terms} if posts.model else {}
        summary |= {"error_rate": posts.error_rate._asdict()} if posts.error_rate else {}
    folder.write(html, analysis.tables, summary)
    return [*grounds, *(finding.lead for finding in found)]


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
    trajectory = tables["opinions"].rename({"aggressive": "Aggressive accounts"})
    trajectory = trajectory.rename({"interactions": "Interactions"})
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
        **_HELPERS,
    )
    chosen_settings = {"weights": simulation.weights, "start": simulation.start}
    folder.write(
        html, tables, {"findings": sentences, "scenario": vars(scenario) | chosen_settings}
    )
    return sentences


def _charts(analysis: Analysis) -> dict[str, Markup]:
    tables, drawn = analysis.tables, {}
    if (timeline := tables.get("timeline")) is not None:
        solid = timeline.filter(pl.col("judged") >= 10).tail(300)
        if solid.height > 1:
            named = solid.rename({"period": "Minutes on the clock", "rate": "Posts flagged"})
            drawn["timeline"] = charts.lines(named, named.columns[0], "Posts flagged", form=".0%")
    days = tables.get("intensity")
    if days is not None and days.schema["window"] == pl.Date:
        worst = tables["users"].filter(pl.col("role").is_in(AGGRESSIVE))["author"].head(4)
        days = days.filter(pl.col("author").is_in(worst.implode()))
        if (count := days["window"].n_unique()) > 2:
            week = pl.col("window").dt.truncate(
                "1d" if count < 22 else "1w" if count < 400 else "1q"
            )
            means = days.group_by(pl.col("author").str.head(40), week).agg(
                Intensity=pl.mean("intensity")
            )
            ordered = means.sort("author", "window")
            drawn["intensity"] = charts.lines(ordered, "window", "Intensity", "author")
    return drawn
