"""A cell is one trained model on one set of test rows. Each is kept on disk as it finishes."""

import hashlib
import json
import time
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path

import numpy as np

from comity.data.labelled import Labelled
from comity.data.numbers import numbers_of
from comity.detect.detector import Detector
from comity.evaluate import metrics
from comity.evaluate.measure import compare, score_rows, summarise
from comity.tables import Output
from comity.train.experiment.candidate import Candidate
from comity.train.experiment.protocols import Trial
from comity.types import Report

METRICS = ("accuracy", "precision", "recall", "macro_f1", "weighted_f1", "auc")
RESAMPLES = 200
Figures = list[float | None]  # In the order of METRICS.


@dataclass(frozen=True)
class Cell:
    figures: Figures
    resampled: list[Figures]
    classes: list[str]
    confusion: list[list[int]] | None
    training_rows: int
    test_rows: int
    training_seconds: float
    scoring_seconds: float


class Cells:
    """A cell's name is a hash of all that went into it, so a changed one is never reused."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def of(self, candidate: Candidate, trial: Trial, report: Report) -> dict[str, Cell]:
        columns = candidate.columns
        learnt = (_digest(rows, columns) for rows in (trial.training, trial.held))
        stem = repr((version("comity"), candidate, trial.seed, *learnt))
        paths = {
            name: self._folder / f"{_sha(stem + _digest(rows, columns))[:24]}.json"
            for name, rows in trial.tests.items()
        }
        if missing := [name for name, path in paths.items() if not path.exists()]:
            started = time.perf_counter()
            detector = Detector(candidate.fit(trial.training, trial.held, trial.seed, report))
            seconds = time.perf_counter() - started
            for name in missing:
                cell = _test(detector, trial, trial.tests[name], seconds)
                with Output(paths[name], table=False).open() as stream:
                    stream.write(json.dumps(asdict(cell)).encode())
        return {name: Cell(**json.loads(path.read_bytes())) for name, path in paths.items()}


def _test(detector: Detector, trial: Trial, test: Labelled, training_seconds: float) -> Cell:
    detector.score(test.texts[:8])  # Compiling and loading are not part of its speed.
    started = time.perf_counter()
    frame = score_rows(detector, test.inputs, lambda done, total: None)
    seconds, target = time.perf_counter() - started, test.scheme.target
    classes, rows = compare(detector, test, frame)
    count, rng = len(test.texts), np.random.default_rng(trial.seed)
    picks = (rng.integers(count, size=count) for _ in range(RESAMPLES))
    figures = (summarise(rows.only(pick), target) for pick in (np.arange(count), *picks))
    whole, *resampled = ([getattr(each, name) for name in METRICS] for each in figures)
    confusion = None
    if target != "multi-label":
        truth, predicted = rows.truth.argmax(axis=1), rows.predicted.argmax(axis=1)
        confusion = metrics.confusion(truth, predicted, len(classes))
    learnt = len(trial.training.texts)
    return Cell(whole, resampled, classes, confusion, learnt, count, training_seconds, seconds)


def _digest(rows: Labelled, columns: tuple[str, ...]) -> str:
    numbers = numbers_of(rows.inputs, columns).tobytes() if columns else b""
    meaning = rows.scheme.outputs, rows.scheme.clean_class, rows.languages
    return _sha("\0".join([*rows.texts, repr(meaning), (rows.targets.tobytes() + numbers).hex()]))


def _sha(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()
