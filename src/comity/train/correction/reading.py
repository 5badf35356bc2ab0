"""A model's one reading of a table, on which a correction is fitted and measured."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from dataclasses import replace

import numba
import numpy as np
import polars as pl

from comity.arrays import Flags, Ints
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
_BY_TEXT = "logits", "languages"
_BY_WINDOW = "window_logits", "window_languages", "router", "encoded"


def read_rows(
    model: Model, data: Labelled, report: Report = lambda done, total: None
) -> WindowPrediction:
    """In steps and on every core, so that the encoder holds the tokens of only a few rows."""
    reader, inputs, parts = by_windows(model).with_states(), data.inputs, []
    cuts = steps(Detector(model), map(len, inputs), _STEP_SECONDS)
    no_features = featurise(normalise([]))

    def read(step: slice) -> WindowPrediction:
        found = reader.predict(inputs[step], normalise(data.texts[step]))
        # A kernel's output is the front of a far larger array, which a copy lets go.
        words, windows = deepcopy((found.words, found.windows))
        return replace(found, words=words, windows=windows, features=no_features, sentences=None)

    with ThreadPoolExecutor(vars(numba.config)["NUMBA_NUM_THREADS"]) as pool:
        for part in pool.map(read, cuts):
            parts.append(part)
            report(len(parts), len(cuts))
    return _joined(parts)


def only_rows(found: WindowPrediction, data: Labelled, rows: Flags) -> WindowPrediction:
    """The reading of `data.only(rows)`, from that of all."""
    words, counts = normalise(data.only(rows).texts), np.diff(found.windows.firsts)
    kept, moves = np.repeat(rows, counts), words.firsts[:-1] - found.words.firsts[:-1][rows]
    starts, sizes, _, close_ups, fragments = found.windows
    windows = Windows(
        starts[kept] + moves.repeat(counts[rows]),
        sizes[kept],
        _firsts([counts[rows]]),
        close_ups[kept],
        fragments[kept],
    )
    arrays = {name: getattr(found, name)[rows] for name in _BY_TEXT}
    arrays |= {name: getattr(found, name)[kept] for name in _BY_WINDOW}
    states = None if found.states is None else found.states[rows]
    return replace(
        found, words=words, features=featurise(words), windows=windows, states=states, **arrays
    )


def measure_read(model: Model, data: Labelled, found: WindowPrediction) -> Evaluation:
    """What `measure` would give, going by what the model has `found`."""
    scores = model.scores(found.logits, found.languages)
    grounds = Grounds(scores, found.languages, np.zeros(len(scores), bool))
    frame = dict(zip(model.labels, map(pl.Series, scores.T), strict=True)) | {
        "flagged": pl.Series(grounds.flagged(Policy().cuts(model.manifest))),
        "language": pl.Series(model.manifest.languages).gather(found.languages),
    }
    return evaluation_of(Detector(model), data, frame)


def _joined(parts: list[WindowPrediction]) -> WindowPrediction:
    words = Words(*map(np.concatenate, zip(*(part.words for part in parts), strict=True)))._replace(
        bounds=_firsts(np.diff(part.words.bounds) for part in parts),
        firsts=_firsts(np.diff(part.words.firsts) for part in parts),
    )
    windows = Windows(*map(np.concatenate, zip(*(part.windows for part in parts), strict=True)))
    first_words = np.cumsum([0, *(len(part.words.starts) for part in parts[:-1])], dtype=np.int32)
    windows = windows._replace(
        starts=windows.starts + first_words.repeat([len(part.windows.starts) for part in parts]),
        firsts=_firsts(np.diff(part.windows.firsts) for part in parts),
    )
    names = [*_BY_TEXT, *_BY_WINDOW]
    if width := max(0 if part.states is None else part.states.shape[1] for part in parts):
        names.append("states")
        parts = [  # A step in which no row has a word has no states.
            replace(part, states=np.zeros((len(part.logits), width), np.float32))
            if part.states is None
            else part
            for part in parts
        ]
    arrays = {name: np.concatenate([getattr(part, name) for part in parts]) for name in names}
    return replace(parts[0], words=words, features=featurise(words), windows=windows, **arrays)


def _firsts(counts: Iterable[Ints]) -> Ints:
    """Where each of the runs of these lengths begins, and where the last ends."""
    return np.concatenate([[0], *counts], dtype=np.int32).cumsum(dtype=np.int32)
