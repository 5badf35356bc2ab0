"""Measure a bundled model on test splits, and write its card."""

from pathlib import Path

import polars as pl
from jinja2 import Environment, FileSystemLoader

from comity import Detector
from comity.evaluate.metrics import auc, calibration_error, figures
from recipes.calibrate import reference_mix
from recipes.corpora import TABLE, allowed
from recipes.sentences import grammars

MOST_TEST_ROWS = 2500  # Of one language in one corpus, besides Jigsaw's few with every label.
FEWEST_TEST_ROWS = 10  # Of each class.


def scored_test_rows(rows: pl.DataFrame, detector: Detector) -> pl.DataFrame:
    test = rows.filter(~pl.col("everyday"), split="test").sample(fraction=1, shuffle=True, seed=0)
    test = test.filter(
        (pl.row_index().over("corpus", "language") < MOST_TEST_ROWS)
        | ((pl.col("corpus") == "jigsaw-toxic") & pl.col("severe").is_not_null())
    )
    scores = detector.score(test["text"]).select(pl.all().name.prefix("got_"))
    return test.hstack(scores)


def results(rows: pl.DataFrame, test: pl.DataFrame, detector: Detector) -> list[dict[str, object]]:
    """A line for `abusive` in every language of the corpora, and for each label measured there."""
    manifest, lines = detector.model.manifest, []
    training = allowed(rows, manifest.name).filter(~pl.col("everyday"), split="train")
    for language in test.filter(pl.len().over("language") >= 30)["language"].unique().sort():
        for label in manifest.measured.get(language, ["abusive"]):
            learnt = training.filter(language=language).drop_nulls(label)
            own = test.filter(language=language).drop_nulls([label, f"got_{label}"])
            if label == "abusive":  # Leave out corpora that mark only the abusive rows.
                own = own.filter((pl.col(label) < 0.5).any().over("corpus"))
            truth, scores = own[label].to_numpy() >= 0.5, own[f"got_{label}"].to_numpy()
            called = own["got_flagged"].to_numpy() if label == "abusive" else scores >= 0.5
            line = {"language": language, "label": label, "train": len(learnt), "test": len(own)}
            line["corpora"] = ", ".join(own["corpus"].unique().sort())
            if min(truth.sum(), (~truth).sum()) >= FEWEST_TEST_ROWS:
                line |= {
                    "auc": auc(truth, scores),
                    "recall": figures(truth, called).recall,
                    "false_alarms": float(called[~truth].mean()),
                }
            if label == "abusive":
                mix = reference_mix(own.with_columns(everyday=False))
                line["calibration"] = calibration_error(
                    mix[label], mix["got_abusive"], weights=mix["weight"]
                )
            lines.append(line)
    return lines


def write_card(
    detector: Detector,
    lines: list[dict[str, object]],
    general: Detector,
    general_lines: list[dict[str, object]],
) -> str:
    manifest = detector.model.manifest
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent), trim_blocks=True, keep_trailing_newline=True
    )
    return templates.get_template("card.md.jinja").render(
        manifest=manifest,
        is_open=manifest.name == "open",
        lines=lines,
        main={line["language"]: line for line in lines if line["label"] == "abusive"},
        general=general.model.manifest,
        general_lines=[line for line in general_lines if line["label"] == "abusive"],
        corpora={n: r for n, r in TABLE.items() if r.get("open") or manifest.name != "open"},
        patterns=sum(len(own) for each in grammars().values() for own in each.patterns.values()),
    )
