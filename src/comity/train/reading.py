"""A model's one reading of a table, on which a correction is fitted and measured."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numba
import numpy as np
import polars as pl

from comity.arrays import Flags
from comity.data.labelled import Labelled
from comity.detect.cost import steps
from comity.detect.detector import Detector
from comity.detect.grounds import Grounds
from comity.detect.policy import Policy
from comity.evaluate.measure import Evaluation, evaluation_of
from comity.models.features import Windows, featurise
from comity.models.model import Model
from comity.models.windowed import WindowPrediction, by_windows
from comity.text.normalise import Words, normalise
from comity.types import Report

_STEP_SECONDS = 2.0


def read_rows(
    model: Model, data: Labelled, report: Report = lambda done, total: None
) -> WindowPrediction:
    """In steps and on every core, so that the encoder holds the tokens of only a few rows."""
    reader, inputs, parts = by_windows(model).with_states(), data.inputs, []
    cuts = steps(Detector(model), map(len, inputs), _STEP_SECONDS)

    def read(step: slice) -> WindowPrediction:
        return reader.predict(inputs[step], normalise(data.texts[step]))

    with ThreadPoolExecutor(vars(numba.config)["NUMBA_NUM_THREADS"]) as pool:
        for part in pool.map(read, cuts):
            parts.append(part)
            report(len(parts), len(cuts))
    return _joined(parts, normalise(data.texts))


def measure_read(model: Model, data: Labelled, found: WindowPrediction, rows: Flags) -> Evaluation:
    """What `measure` would give, on those `rows`, going by what the model has `found` in all."""
    languages = found.languages[rows]
    scores = model.scores(found.logits[rows], languages)
    grounds = Grounds(scores, languages, np.zeros(len(scores), bool))
    frame = dict(zip(model.labels, map(pl.Series, scores.T), strict=True)) | {
        "flagged": pl.Series(grounds.flagged(Policy().cuts(model.manifest))),
        "language": pl.Series(model.manifest.languages).gather(languages),
    }
    return evaluation_of(Detector(model), data.only(rows), frame)


def _joined(parts: list[WindowPrediction], words: Words) -> WindowPrediction:
    windows = Windows(*map(np.concatenate, zip(*(part.windows for part in parts), strict=True)))
    counts = np.concatenate([np.diff(part.windows.firsts) for part in parts])
    first_words = np.cumsum([0, *(len(part.words.starts) for part in parts[:-1])], dtype=np.int32)
    windows = windows._replace(
        starts=windows.starts + first_words.repeat([len(part.windows.starts) for part in parts]),
        firsts=np.append(0, counts).cumsum(dtype=np.int32),
    )
    names = ["logits", "languages", "window_logits", "window_languages", "router", "encoded"]
    if width := max(0 if part.states is None else part.states.shape[1] for part in parts):
        names.append("states")
        parts = [  # A step in which no row has a word has no states.
            replace(part, states=np.zeros((len(part.logits), width), np.float32))
            if part.states is None
            else part
            for part in parts
        ]
    arrays = {name: np.concatenate([getattr(part, name) for part in parts]) for name in names}
    features = featurise(words)
    return replace(
        parts[0], words=words, features=features, windows=windows, sentences=None, **arrays
    )
