"""Read the model-written comments and the model's labels of real ones, from `data/`."""

from pathlib import Path

import numpy as np
import polars as pl
from rapidfuzz import fuzz, process

from comity.types import LABELS
from recipes.corpora import keys, stable_tenth

DATA = Path(__file__).with_name("data")
CODES = dict(zip(LABELS[1:], "pihtvgcsyo", strict=True))
NEAR_COPY = 90  # In per cent of letters shared, in order.
DISPUTED_WEIGHT = 0.4


def read_folder(name: str, *columns: str) -> pl.DataFrame:
    """The lines of a folder's files, with their `language` and a column for each label."""
    lines = [
        (path.stem, *line.split("\t", len(columns) - 1))
        for path in sorted((DATA / name).glob("*.tsv"))
        for line in path.read_text("utf-8").splitlines()
    ]
    rows = pl.DataFrame(lines, dict.fromkeys(["language", *columns], pl.String), orient="row")
    codes = pl.col("codes")
    strength = pl.when(codes.str.ends_with("~")).then(0.5).when(codes != "?").then(1.0)
    return rows.with_columns(
        (strength * codes.str.contains(f"[{letters}]")).cast(pl.Float32).alias(label)
        for label, letters in ({"abusive": "".join(CODES.values())} | CODES).items()
    ).drop("codes")


def blind_rows() -> pl.DataFrame:
    """Half are for choosing settings, in the split "val", and half are in "test"."""
    rows = read_folder("blind", "kind", "codes", "text")
    tested = pl.row_index().over("language", "kind") % 2 == 1
    split = pl.when(tested).then(pl.lit("test")).otherwise(pl.lit("val"))
    return rows.with_columns(keys(rows["text"].to_list()), split=split, corpus=pl.lit("blind"))


def written_rows(held_out: pl.Series, folder: str) -> pl.DataFrame:
    """Without near copies of each other or of a blind comment, and without the keys `held_out`."""
    rows, blind = read_folder(folder, "codes", "text"), blind_rows()
    rows = rows.with_columns(keys(rows["text"].to_list()))
    rows = pl.concat(
        own.filter(~_near_copies(own, blind.filter(language=language)["key"].to_list()))
        for (language,), own in rows.group_by("language", maintain_order=True)
    )
    rows = rows.filter(~pl.col("key").is_in(held_out.implode()), pl.col("key") != "")
    checking = pl.Series([stable_tenth(key) == 0 for key in rows["key"]]) & (
        pl.row_index() % 2 == 0
    )
    return rows.with_columns(
        split=pl.when(checking).then(pl.lit("val")).otherwise(pl.lit("train")),
        corpus=pl.lit("written"),
        everyday=False,
        weight=pl.lit(1, pl.Float32),
    )


def _near_copies(rows: pl.DataFrame, others: list[str]) -> np.ndarray:
    """A harmless twin of an abusive comment is no copy of it."""
    own, abusive = rows["key"].to_list(), rows["abusive"].to_numpy()
    near = process.cdist(own, own + others, scorer=fuzz.ratio, score_cutoff=NEAR_COPY) > 0
    earlier = np.tril(near[:, : len(own)] & (abusive[:, None] == abusive), -1)
    return earlier.any(axis=1) | near[:, len(own) :].any(axis=1)


def with_model_labels(rows: pl.DataFrame) -> pl.DataFrame:
    """Fill in what the corpora did not ask, and say which rows were `labelled` so.

    People's labels stay. Where they dispute the model's verdict, the row counts for less in
    training, and gains no other label.
    """
    labels = read_folder("labels", "hash", "codes").drop_nulls("abusive").unique("hash")
    labels = labels.select("hash", pl.col(LABELS).name.prefix("model_"))
    rows = rows.join(labels, on="hash", how="left", maintain_order="left")
    disputed = ((pl.col("abusive") - pl.col("model_abusive")).abs() > 0.6).fill_null(False)
    labelled = pl.col("model_abusive").is_not_null() & pl.col("split").is_in(["train", "val"])
    return rows.with_columns(
        *(
            pl.col(label).fill_null(pl.when(labelled & ~disputed).then(f"model_{label}"))
            for label in LABELS
        ),
        weight=pl.col("weight") * pl.when(labelled & disputed).then(DISPUTED_WEIGHT).otherwise(1),
        labelled=labelled & ~disputed,
    ).drop("^model_.*$")
