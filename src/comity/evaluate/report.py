"""An evaluation's error browser and predictions, as files."""

from collections.abc import Mapping
from pathlib import Path

import polars as pl

from comity.evaluate.browser import browse, mentions_in
from comity.evaluate.display import in_words
from comity.evaluate.measure import Evaluation
from comity.evaluate.predictions import Predictions
from comity.report.page import render
from comity.tables import Output, write_table

PAGE, PREDICTIONS = FILES = "errors.html", "predictions.parquet"


def write_errors(result: Evaluation, models: Mapping[str, Predictions], folder: Path) -> None:
    """`result` is that of the first model."""
    frames = (
        own.frame().select(pl.lit(name).alias("model"), pl.all()) for name, own in models.items()
    )
    write_table(pl.concat(frames), folder / PREDICTIONS)
    name, first = next(iter(models.items()))
    browser = browse(models, mentions_in(first.about["text"]))
    gap = result.against and in_words(result.against)
    html = render(
        __package__, "evaluation.html", name=name, result=result, browser=browser, gap=gap
    )
    with Output(folder / PAGE, table=False).open() as stream:
        stream.write(html.encode())
