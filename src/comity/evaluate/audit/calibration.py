"""Whether the main score can be read as a probability, language by language."""

from dataclasses import dataclass
from typing import Literal

import polars as pl

from comity.evaluate.audit.checks import NO_VERDICT
from comity.evaluate.audit.rates import by_language
from comity.evaluate.metrics import calibration_error

Source = Literal["data", "audit sentences"]


@dataclass(frozen=True, slots=True)
class Fit:
    rows: int = 0
    error: float | None = None
    mean_score: float | None = None
    share_abusive: float | None = None
    reason: str | None = None


@dataclass(frozen=True, slots=True)
class Calibration:
    source: Source
    overall: Fit
    languages: dict[str, Fit]


def measure_calibration(rows: pl.DataFrame, source: Source) -> Calibration:
    languages = {language: _fit(part) for language, part in by_language(rows).items()}
    return Calibration(source, _fit(rows), languages)


def _fit(rows: pl.DataFrame) -> Fit:
    known = rows.select("target", "score").drop_nulls()
    if known.is_empty():
        return Fit(reason=NO_VERDICT if rows.height else "No row is known to be abusive or clean.")
    targets, scores = known["target"].to_numpy(), known["score"].to_numpy()
    error = calibration_error(targets, scores)
    return Fit(known.height, error, float(scores.mean()), float(targets.mean()))
