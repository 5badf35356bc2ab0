"""Adapting a model to a few rows of MACD Hindi, against training a `linear` one on them.

Usage: python -m benchmarks.few_rows CORPORA [--model open]
"""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl
import typer

from comity import Detector
from comity.evaluate.metrics import auc, macro_f1
from comity.report.markdown import table
from comity.train import train

POOL, TESTED, SIZES = 2000, 2000, (500, 2000)


def main(corpora: Path, model: str = "open") -> None:
    def hindi(split: str, size: int) -> pl.DataFrame:
        rows = pl.read_parquet(corpora / f"macd/{split}.parquet").filter(lang="hi")
        return rows.sample(size, seed=0, shuffle=True).select("text", abusive=pl.col("label") == 0)

    pool, test = hindi("train", POOL), hindi("test", TESTED)
    truth = test["abusive"].to_numpy()

    def figures(detector: Detector) -> list[float]:
        frame = detector.score(test["text"])
        scores = frame["abusive"].fill_null(0).to_numpy()
        recall = (scores[truth] > np.quantile(scores[~truth], 0.99)).mean()
        return [macro_f1(truth, frame["flagged"].to_numpy()), auc(truth, scores), recall]

    def trained(rows: pl.DataFrame, kind: str | None, start: str | None) -> list[float]:
        with tempfile.TemporaryDirectory() as scratch:
            return figures(Detector(train(rows, Path(scratch, "m"), kind=kind, start=start).path))

    lines = [(0, "As it is", *figures(Detector(model)))]
    for size in SIZES:
        for name, way in {"linear": ("linear", None), "--from": (None, model)}.items():
            draws = [trained(rows, *way) for rows in pool.iter_slices(size)]
            lines.append((size, name, *np.mean(draws, axis=0)))
    print(table(("Rows", "Model", "Macro-F1", "AUC", "Recall at 1% false alarms"), lines))


if __name__ == "__main__":
    typer.run(main)
