"""From trained networks to a calibrated model, deciding everything on validation rows."""

from dataclasses import replace

import numpy as np
import polars as pl

from comity import Detector
from comity.evaluate.metrics import span_f1
from comity.models.cascade import Router
from comity.models.encoders import PassageEncoder
from comity.models.folder import Files
from comity.models.kinds.compact import Compact
from comity.models.loading import open_model
from comity.models.manifest import Calibration, Manifest
from comity.models.network import Weights
from comity.models.weights import saved
from comity.models.windowed import worst_windows
from comity.types import LABELS
from recipes.blending import THOROUGH, Readings, fast_routing, read_all, thorough_routing
from recipes.calibrate import calibrate, early_exit, measured_labels, with_logits
from recipes.corpora import LANGUAGES
from recipes.router import refit_router
from recipes.written import blind_rows

SPAN_THRESHOLDS, SPAN_SHARE = (0.5, 0.6), 0.6
ROWS_READ, OTHER_ROWS_READ = 250, 120  # Of a language in a corpus, if it is one of ours or not.
MORE_READ = dict.fromkeys(
    ("macd", "jigsaw-toxic", "dynahate", "olid", "stop-sr", "goemotions"), 3.0
)
MORE_READ |= {"patterns": 0.3, "par-massive": 0.1, "par-ntrex": 0.2, "par-tatoeba": 0.4}


def validation_rows(rows: pl.DataFrame) -> pl.DataFrame:
    rows = pl.concat([rows, blind_rows()], how="diagonal_relaxed").filter(split="val")
    rows = rows.with_columns(pl.col("everyday", "screened", "labelled").fill_null(False))
    return rows.sample(fraction=1, shuffle=True, seed=0)


def rows_to_read(rows: pl.DataFrame) -> pl.DataFrame:
    """As many as the encoder reads in a minute or two, those with every label first."""
    most = pl.when(pl.col("language").is_in(LANGUAGES)).then(ROWS_READ).otherwise(OTHER_ROWS_READ)
    most *= pl.col("corpus").replace_strict(MORE_READ, default=1.0)
    rows = rows.drop_nulls("abusive").filter(pl.col("text").str.len_chars() < 600)
    return rows.filter((pl.row_index().over("corpus", "language") < most) | "labelled")


def calibrated(name: str, weights: Weights, languages: list[str], rows: pl.DataFrame) -> Manifest:
    manifest = Manifest(
        name,
        "multi-label",
        list(LABELS),
        main_label="abusive",
        always=["abusive"],
        calibration=Calibration([1] * len(LABELS), [0] * len(LABELS)),
        languages=languages,
    )
    rows = with_logits(rows, Compact(manifest, weights))
    measured = measured_labels(rows.filter(pl.col("language").is_in(languages)))
    return replace(manifest, measured=measured, calibration=calibrate(rows, measured))


def tuned_network(name: str, weights: Weights, languages: list[str], rows: pl.DataFrame) -> Compact:
    manifest = calibrated(name, weights, languages, rows)
    weights = refit_router(rows, manifest, weights)
    return Compact(manifest, weights._replace(exit_cuts=early_exit(rows, manifest, weights)))


def read_validation(network: Compact, encoder: Files, rows: pl.DataFrame) -> Readings:
    return read_all(rows_to_read(rows), network, PassageEncoder(encoder), THOROUGH.long_text)


def assemble(network: Compact, encoder: Files, readings: Readings, rows: pl.DataFrame) -> Files:
    """`encoder` holds the encoder's files, and the network's manifest with their `word_tables`."""
    thorough = thorough_routing(readings, network)
    logits = readings.logits(Router(thorough, network.manifest))
    worst = worst_windows(logits, readings.found.windows)
    scored = readings.rows.hstack(pl.DataFrame(worst, [f"{label}_logit" for label in LABELS]))
    manifest = replace(
        encoder.manifest,
        measured=measured_labels(
            scored.filter(pl.col("language").is_in(network.manifest.languages))
        ),
        routings={"thorough": thorough, "fast": fast_routing(network, thorough, rows)},
        sentence_labels={"hate": "profanity", "threat": None, "sexual": "profanity"},
        span_share=SPAN_SHARE,
    )
    contents = {name: encoder.read(name) for name in encoder.names} | saved(network.weights)
    model, marked = (
        open_model(Files(manifest, contents)),
        rows.filter(corpus="toxic-spans", split="val"),
    )
    manifests = [replace(manifest, span_threshold=threshold) for threshold in SPAN_THRESHOLDS]
    best = max(manifests, key=lambda own: mean_span_f1(Detector(model.with_manifest(own)), marked))
    return Files(best, contents)


def mean_span_f1(detector: Detector, rows: pl.DataFrame) -> float:
    found = (
        [(span.start, span.end) for span in result.spans]
        for result in detector.check_many(rows["text"])
    )
    return float(np.mean([*map(span_f1, rows["spans"].to_list(), found)]))
