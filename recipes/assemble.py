"""From trained networks to a calibrated model, deciding everything on validation rows."""

from dataclasses import replace

import numpy as np
import polars as pl

from comity import Detector
from comity.evaluate.metrics import span_f1
from comity.models.kinds.compact import Compact
from comity.models.manifest import Calibration, Manifest
from comity.models.network import Weights
from comity.models.reader import Reader
from comity.types import LABELS
from recipes.calibrate import calibrate, early_exit, measured_labels, with_logits
from recipes.gate import refit_gate
from recipes.second_reading import GATE, fit_second_reading, gated_rows
from recipes.sentences import written_rows

SPAN_THRESHOLDS = (0.3, 0.4, 0.5)


def validation_rows(rows: pl.DataFrame) -> pl.DataFrame:
    both = pl.concat([rows, written_rows(rows, 8, seed=99)], how="diagonal_relaxed").filter(
        split="val"
    )
    return both.with_columns(pl.col("everyday").fill_null(False))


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
    measured = measured_labels(rows.filter(pl.col("screened").not_()))
    return replace(manifest, measured=measured, calibration=calibrate(rows, measured))


def assemble(
    name: str, weights: Weights, languages: list[str], reader: Reader, rows: pl.DataFrame
) -> Compact:
    manifest = calibrated(name, weights, languages, rows)
    weights = refit_gate(rows, manifest, weights)
    weights = weights._replace(plain=early_exit(rows, manifest, weights))
    reading = fit_second_reading(gated_rows(rows, manifest, weights, reader, GATE), GATE)
    # In a language with written sentences alone, the gate opens for every text.
    reading = replace(reading, languages=sorted(manifest.measured.keys() & reading.languages))
    manifest = replace(manifest, second_reading=reading)

    marked = rows.filter(corpus="toxic-spans")
    models = [
        Compact(replace(manifest, span_threshold=threshold), weights, lambda: reader)
        for threshold in SPAN_THRESHOLDS
    ]
    return max(models, key=lambda model: mean_span_f1(Detector(model), marked))


def mean_span_f1(detector: Detector, rows: pl.DataFrame) -> float:
    found = (
        [(span.start, span.end) for span in result.spans]
        for result in detector.check_many(rows["text"])
    )
    return float(np.mean([*map(span_f1, rows["spans"].to_list(), found)]))
