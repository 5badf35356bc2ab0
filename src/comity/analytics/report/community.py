"""An analysis as a page and tables."""

import polars as pl
from markupsafe import Markup

from comity.analytics.classifier import TRUSTED_AUC
from comity.analytics.common.needs import dated
from comity.analytics.common.significance import fewest_attacks
from comity.analytics.common.words import is_content_word
from comity.analytics.report.basis import basis
from comity.analytics.report.findings import Evidence, findings
from comity.analytics.report.network import picture
from comity.analytics.report.phrases import IN_TEMPLATES
from comity.analytics.roles import AGGRESSIVE
from comity.analytics.run import Analysis
from comity.report import charts
from comity.report.folder import ResultFolder
from comity.report.page import render


def write_analysis(analysis: Analysis, folder: ResultFolder, title: str) -> list[str]:
    """Write the report and the tables, and give what they rest on and the findings."""
    evidence, posts = Evidence(analysis), analysis.posts
    found, grounds = findings(evidence), basis(posts) if posts else []
    words = pl.col("term").str.split(" ")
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
        all_content_words=words.list.eval(is_content_word(pl.element())).list.all(),
        **IN_TEMPLATES,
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
