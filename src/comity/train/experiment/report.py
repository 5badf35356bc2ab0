"""An experiment's results as tables and a page."""

import json
from pathlib import Path

import polars as pl
from markupsafe import Markup

from comity.evaluate.browser import Browser, browse, mentions_in
from comity.evaluate.measure import TITLES
from comity.evaluate.predictions import Predictions
from comity.report import charts
from comity.report.folder import claim
from comity.report.page import render
from comity.tables import Output, write_table
from comity.train.experiment.cells import Run
from comity.train.experiment.latex import latex
from comity.train.experiment.results import MEAN, Line, Results, by_test

_SHOWN = {"macro_f1": "Macro-F1", "macro_f1_low": "low", "macro_f1_high": "high"}
_SHOWN |= {"trained_on": "Trained on", "tested_on": "Tested on", "shots": "Training rows"}
_TABLES = "results.csv", "confusions.csv", "comparisons.csv", "predictions.parquet"
_TEXTS = "results.tex", "run.json", "report.html"
FILES = _TABLES + _TEXTS


def write_results(results: Results, folder: Path) -> Path:
    """Write all the files, and return the page's path."""
    claim(folder, FILES)
    predictions = results.predictions
    frames = results.table, results.confusions, results.comparisons, predictions
    record = json.dumps(results.record, indent=1, ensure_ascii=False, default=str) + "\n"
    texts = latex(results), record, _page(results, mentions_in(predictions["text"]))
    for name, frame in zip(_TABLES, frames, strict=True):
        write_table(frame, folder / name)
    for name, text in zip(_TEXTS, texts, strict=True):
        with Output(folder / name, table=False).open() as stream:
            stream.write(text.encode())
    return folder / _TEXTS[-1]


def _page(results: Results, mentions: dict[str, set[str]]) -> str:
    confusions = results.confusions.partition_by(Line._fields, as_dict=True)
    sections: list[dict[str, object]] = [
        {
            "title": f"{data}: {protocol}",
            "charts": _charts(own),
            "comparisons": comparisons.to_dicts(),
            "browsers": _browsers(results, (data, protocol), mentions),
            "rows": [
                {**row, "confusion": confusions.get(tuple(row[name] for name in Line._fields))}
                for row in _side_by_side(own).to_dicts()
            ],
        }
        for data, protocol, own, comparisons in results.sections()
    ]
    return render(
        __package__, "experiment.html", results=results, sections=sections, metrics=TITLES
    )


def _browsers(
    results: Results, section: tuple[object, ...], mentions: dict[str, set[str]]
) -> dict[Line, Browser]:
    """Of the first seed. Languages that have a mean are shown together, as slices."""
    lines = {line: own for line, own in results.runs.items() if line[:2] == section}
    shown = {line: own for line, own in lines.items() if line in results.means} or lines

    def first_seed(runs: list[Run]) -> Predictions:
        return Predictions.joined([run.predictions for run in runs if run.seed == runs[0].seed])

    return {
        test: browse({kind: first_seed(own) for kind, own in kinds.items()}, mentions)
        for test, kinds in by_test(shown).items()
    }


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
