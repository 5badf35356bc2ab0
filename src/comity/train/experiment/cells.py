"""A cell is one trained model on one set of test rows. Each is kept on disk as it finishes."""

import hashlib
import json
import re
import time
from dataclasses import asdict, dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import numpy as np

from comity.data.labelled import Labelled
from comity.data.numbers import cells_of
from comity.detect.detector import Detector
from comity.errors import InputError
from comity.evaluate.calibration import under_label_shift
from comity.evaluate.measure import TITLES, Rows, compare, score_rows, summarise
from comity.evaluate.predictions import Predictions
from comity.models.folder import MANIFEST
from comity.tables import Output
from comity.train.dataset import already_split
from comity.train.experiment.candidate import Candidate
from comity.train.experiment.data import TestRows
from comity.train.experiment.protocols import Trial
from comity.train.fitting import Fitted
from comity.train.kinds.online import ONLINE_KINDS
from comity.train.run import write_fitted
from comity.train.student import fit_student, labelled_by_rank
from comity.types import Report

METRICS = tuple(TITLES)
RESAMPLES = 200
_FORMAT = 2
MetricValues = list[float | None]  # In the order of METRICS.


@dataclass(frozen=True)
class Cell:
    figures: MetricValues
    resampled: list[MetricValues]
    classes: list[str]
    confusion: list[list[int]] | None
    training_rows: int
    test_rows: int
    training_seconds: float
    scoring_seconds: float


class Run(NamedTuple):
    """A cell with its predictions. `model` is the folder of its model, if that was kept."""

    cell: Cell
    predictions: Predictions
    seed: int
    fold: int | None
    model: Path | None


class Cells:
    """A cell's name is a hash of all that went into it, so a changed one is never reused."""

    def __init__(self, output: Path, keep_models: bool) -> None:
        self._cells, self._models = output / "cells", output / "models" if keep_models else None
        try:
            self._cells.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"Cannot write {output} ({error.strerror}): choose another") from error

    def of(self, candidate: Candidate, trial: Trial, report: Report) -> dict[str, Run]:
        columns = candidate.columns
        learnt = (_digest(rows, columns) for rows in (trial.training, trial.held))
        stem = repr((_FORMAT, version("comity"), candidate, trial.seed, *learnt))
        if trial.student:
            stem += _sha("\0".join([trial.student, *trial.unlabelled]))
        stem += "shifted" * trial.shifted
        paths = {
            name: self._cells / f"{_sha(stem + _digest(rows, columns))[:24]}.json"
            for name, rows in trial.tests.items()
        }
        missing, model = [name for name, path in paths.items() if not path.exists()], None
        if self._models and candidate.kind not in ONLINE_KINDS:
            title = f"{candidate.kind}-{trial.trained_on[:40]}-seed{trial.seed}-{_sha(stem)[:12]}"
            model = self._models / re.sub(r"[^\w-]+", "_", title)
        if unkept := model is not None and not (model / MANIFEST).exists():
            missing = list(paths)  # So that every figure is that of the model on disk.
        if missing:
            started = time.perf_counter()
            fitted = candidate.fit(trial.training, trial.held, trial.seed, report)
            if trial.student:
                rows = labelled_by_rank(fitted.model, trial.training, trial.unlabelled)
                fitted = fit_student(fitted, rows, rows.emptied(), trial.student, trial.seed)
                trial = trial._replace(training=rows, held=rows.emptied())
            detector, seconds = Detector(fitted.model), time.perf_counter() - started
            for name in missing:
                cell = _test(detector, trial, trial.tests[name], seconds)
                with Output(paths[name], table=False).open() as stream:
                    stream.write(cell)
            if model and unkept:
                _keep(fitted, candidate, trial, model)
        return {
            name: Run(*_read(path, trial.tests[name]), trial.seed, trial.fold, model)
            for name, path in paths.items()
        }


def _test(detector: Detector, trial: Trial, test: Labelled, training_seconds: float) -> bytes:
    detector.score(test.texts[:8])  # Compiling and loading are not part of its speed.
    started = time.perf_counter()
    frame = score_rows(detector, test.inputs, lambda done, total: None)
    seconds, target = time.perf_counter() - started, test.scheme.target
    classes, rows = compare(detector, test, frame)
    if trial.shifted:
        rows = _shifted(rows, trial.training)
    count, rng = len(test.texts), np.random.default_rng(trial.seed)
    picks = (rng.integers(count, size=count) for _ in range(RESAMPLES))
    figures = (summarise(rows.only(pick), target) for pick in (np.arange(count), *picks))
    whole, *resampled = ([getattr(each, name) for name in METRICS] for each in figures)
    confusion = None if target == "multi-label" else rows.confusion()
    learnt = len(trial.training.texts)
    cell = Cell(whole, resampled, classes, confusion, learnt, count, training_seconds, seconds)
    return json.dumps({**asdict(cell), "rows": [part.tolist() for part in rows]}).encode()


def _shifted(rows: Rows, training: Labelled) -> Rows:
    probabilities, shares = rows.scores, training.targets.mean(axis=0)
    if binary := training.scheme.target == "binary":  # Its scores are -p and p.
        probabilities, shares = rows.scores + np.array([1, 0]), np.r_[1 - shares, shares]
    scores = under_label_shift(probabilities, shares).astype(np.float32)
    predicted = np.eye(len(shares), dtype=bool)[scores.argmax(axis=1)]
    return Rows(rows.truth, predicted, np.c_[-scores[:, 1], scores[:, 1]] if binary else scores)


def _read(path: Path, test: TestRows) -> tuple[Cell, Predictions]:
    fields = json.loads(path.read_bytes())
    truth, predicted, scores = fields.pop("rows")
    rows = Rows(np.array(truth, np.float32), np.array(predicted), np.array(scores, np.float32))
    cell = Cell(**fields)
    return cell, Predictions(test.about, rows, cell.classes, test.scheme.target)


def _keep(fitted: Fitted, candidate: Candidate, trial: Trial, path: Path) -> None:
    sources = {
        "trained on": trial.trained_on,
        "seed": trial.seed,
        "fold": trial.fold,
        "from": candidate.start and Path(candidate.start).name,
        **candidate.preparation.settings,
    }
    dataset = already_split(trial.training, replace(trial.held, notes=()))
    write_fitted(path, fitted, dataset, sources)


def _digest(rows: Labelled, columns: tuple[str, ...]) -> str:
    cells = [[*map(_stamped, row)] for row in cells_of(rows.inputs, columns)]
    numbers = ascii(cells).encode() if columns else b""
    meaning = rows.scheme.outputs, rows.scheme.clean_class, rows.languages
    return _sha("\0".join([*rows.texts, repr(meaning), (rows.targets.tobytes() + numbers).hex()]))


def _stamped(cell: object) -> object:
    """A picture may change under its path."""
    return (cell, Path(cell).stat().st_mtime_ns) if isinstance(cell, str) else cell


def _sha(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()
