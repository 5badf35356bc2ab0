"""The job that runs an experiment on an uploaded data set, and keeps its models."""

from collections.abc import Mapping
from pathlib import Path

import polars as pl

from comity.evaluate.measure import TITLES
from comity.report.charts import bars
from comity.review.jobs import Job
from comity.train.experiment.config import config_of
from comity.train.experiment.run import run
from comity.train.settings import settings_of

_CHARTED = ["accuracy", "precision", "recall", "macro_f1"]
PROTOCOLS = {"random": {"shares": [80, 0, 20]}}


def compare(
    job: Job,
    rows: str,
    kinds: Mapping[str, str],
    columns: list[str],
    positive: list[str],
    normalise: bool,
    encoder: str,
) -> dict[str, object]:
    """`kinds` gives each kind's title, and `columns` are those of the texts and the labels.

    Each model's folder is named after its kind. No text stays, since erasing would not reach it.
    """
    scratch, titles = job.folder / "scratch", list(kinds.values())
    pl.read_parquet(rows, glob=False)[columns].write_parquet(file := scratch / "rows.parquet")
    data = {"file": str(file), "text_column": columns[0], "label_column": columns[1:]}
    chosen = {
        kind: ({"normalise": normalise} if hasattr(settings_of(kind, {}), "normalise") else {})
        | ({"from": encoder} if kind == "transformer" else {})
        for kind in kinds
    }
    config = {"data": data | {"positive": positive}, "kinds": chosen, "protocols": PROTOCOLS}

    def report(done: float, total: float) -> None:
        job.progress(
            done / total, f"Training and testing {titles[min(int(done), len(titles) - 1)]}"
        )

    failed: dict[str, str] = {}
    plan = config_of(config | {"keep_models": True}, Path())
    results = run(plan, scratch, lambda note: None, report, failed)
    for line, (only,) in results.runs.items():
        assert only.model is not None
        only.model.rename(job.folder / line.kind)
    models = results.table.rename({"test_rows": "rows", "training_seconds": "seconds"})
    models = models.with_columns(
        title=pl.col("kind").replace(kinds), target=pl.lit(only.predictions.target)
    )
    chart = models.unpivot(_CHARTED, index="title", value_name="Score on the test rows")
    chart = chart.with_columns(pl.col("variable").replace(TITLES))
    gaps = results.comparisons.filter("significant")["first", "second", "difference"].rows()
    return {
        "models": models.to_dicts(),
        "better": [[kinds[kind] for kind in ((a, b) if gap > 0 else (b, a))] for a, b, gap in gaps],
        "failures": {kinds[kind]: message for kind, message in failed.items()},
        "notes": results.notes,
        "chart": str(bars(chart, "variable", chart.columns[-1], "title", form=".0%")),
    }
