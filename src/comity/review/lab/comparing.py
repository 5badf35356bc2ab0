"""The job that trains several kinds on one data set, and tests them all on the same rows."""

import time
from collections.abc import Mapping
from dataclasses import asdict, fields
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from comity.data.copies import group_copies
from comity.data.labelled import read_labels
from comity.data.splits import random_split
from comity.errors import ComityError, InputError
from comity.evaluate.run import evaluate
from comity.report.charts import bars
from comity.review.jobs import Job
from comity.train import train
from comity.train.settings import trainer_of

_MEASURES = {
    "accuracy": "Accuracy",
    "precision": "Precision",
    "recall": "Recall",
    "macro_f1": "Macro-F1",
}


def compare(
    job: Job,
    rows: str,
    kinds: Mapping[str, str],
    columns: dict[str, Any],
    normalise: bool,
    encoder: str,
) -> dict[str, object]:
    """`kinds` gives each kind's title, and `columns` are options of `train` and `evaluate`.

    Each model's folder is named after its kind. A kind that fails does not stop the others.
    """
    job.progress(0, "Setting test rows aside")
    training, test = _split(rows, columns)
    models: list[dict[str, Any]] = []
    failures: dict[str, str] = {}
    notes: list[str] = []

    def report(title: str, done: float, total: float) -> None:
        share, place = done / (total or 1), len(models) + len(failures)
        stage = f"{title}: {share:.0%} trained" if share < 1 else f"{title}: testing"
        earlier = "".join(f" · {each['title']}: macro-F1 {each['macro_f1']:.1%}" for each in models)
        job.progress((place + 0.95 * share) / len(kinds), stage + earlier)

    for kind, title in kinds.items():
        report(title, 0, 1)
        try:
            known = {field.name for field in fields(trainer_of(kind).Settings)}
            began = time.monotonic()
            trained = train(
                training,
                job.folder / kind,
                kind=kind,
                name="train",
                start=encoder if kind == "transformer" else None,
                settings={"normalise": normalise} if "normalise" in known else {},
                report=partial(report, title),
                **columns,
            )
            seconds = time.monotonic() - began
            found = asdict(evaluate(test, trained.path, **columns))
        except ComityError as error:
            failures[title] = str(error)
            continue
        figures = {name: found[name] for name in (*_MEASURES, "auc", "rows", "target")}
        models.append({"kind": kind, "title": title, "seconds": seconds, **figures})
        notes = trained.notes
    if not models:
        raise InputError(next(iter(failures.values())))
    chart = _chart(models)
    return {"models": models, "failures": failures, "notes": notes, "chart": chart}


def _split(rows: str, columns: Mapping[str, Any]) -> tuple[pl.DataFrame, pl.DataFrame]:
    """A fifth of each class is for the test, and no text is on both sides."""
    frame = pl.read_parquet(rows, glob=False)[[columns["text_column"], columns["label_column"]]]
    table = read_labels(frame, columns["text_column"], columns["label_column"], None, None)
    classes = [str(sorted(row or ())) for row in table.columns[0].rows]
    parts = random_split(group_copies(table.texts), np.array(classes), shares=(80, 0, 20))
    return frame.filter(parts == "train"), frame.filter(parts == "test")


def _chart(models: list[dict[str, Any]]) -> str:
    cells = [
        (title, model[name], model["title"])
        for name, title in _MEASURES.items()
        for model in models
    ]
    frame = pl.DataFrame(cells, ["measure", "Score on the test rows", "model"], orient="row")
    return str(bars(frame, *frame.columns, form=".0%"))
