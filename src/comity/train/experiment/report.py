"""An experiment's results as tables and a page."""

from pathlib import Path

import polars as pl
from markupsafe import Markup

from comity.report import charts
from comity.report.folder import claim
from comity.report.page import render
from comity.tables import Output, write_table
from comity.train.experiment.results import MEAN, Line, Results

_SHOWN = {"macro_f1": "Macro-F1", "macro_f1_low": "low", "macro_f1_high": "high"}
_SHOWN |= {"trained_on": "Trained on", "tested_on": "Tested on", "shots": "Training rows"}


def write_results(results: Results, folder: Path) -> Path:
    """Write `results.csv`, `confusions.csv` and `report.html`, and return the last one's path."""
    claim(folder, ["results.csv", "confusions.csv", "report.html"])
    write_table(results.table, folder / "results.csv")
    write_table(results.confusions, folder / "confusions.csv")
    confusions = results.confusions.partition_by(Line._fields, as_dict=True)
    sections = [
        {
            "title": f"{data}: {protocol}",
            "charts": _charts(own),
            "rows": [
                row | {"confusion": confusions.get(tuple(row[name] for name in Line._fields))}
                for row in _side_by_side(own).to_dicts()
            ],
        }
        for (data, protocol), own in results.table.group_by("data", "protocol", maintain_order=True)
    ]
    page = folder / "report.html"
    with Output(page, table=False).open() as stream:
        stream.write(
            render(__package__, "experiment.html", results=results, sections=sections).encode()
        )
    return page


def _side_by_side(table: pl.DataFrame) -> pl.DataFrame:
    """The kinds that sat one test follow one another."""
    return pl.concat(table.partition_by("shots", "trained_on", "tested_on"))


def _charts(table: pl.DataFrame) -> dict[str, Markup]:
    """A curve for few-shot, a matrix where several models meet several tests, and else bars."""
    shown, means = table.rename(_SHOWN), pl.col("Tested on") == MEAN
    if table["shots"].count():
        curve = shown.filter(means) if shown.filter(means).height else shown
        axes = "Training rows", "Macro-F1", "kind"
        return {"": charts.lines(curve, *axes, zero=False, log_x=True)}
    if table.group_by("kind", "tested_on").len().select(pl.max("len")).item() > 1:
        return {
            str(kind): charts.heatmap(own, "Tested on", "Trained on", "Macro-F1", form=".3f")
            for (kind,), own in shown.group_by("kind", maintain_order=True)
        }
    if table["tested_on"].n_unique() == 1:
        return {"": charts.bars(shown, "kind", "Macro-F1")}
    return {"": charts.bars(shown, "Tested on", "Macro-F1", "kind")}
