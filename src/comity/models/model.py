"""From normalised words to calibrated scores: the network, the gate and the second reader."""

import os
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from comity.arrays import Flags, Floats, Ints, logit, sigmoid, softmax
from comity.models.features import Windows, cut_windows, featurise
from comity.models.folder import MANIFEST, READER, TOKENIZER, Folder
from comity.models.manifest import Manifest
from comity.models.network import EMPTY_LOGIT, Weights, forward
from comity.text.normalise import Words

if TYPE_CHECKING:
    from comity.models.reader import Reader

CLOSE_UP_MARGIN = 1.5  # A sentence out of its context must be this much clearer, in logits.


class Prediction(NamedTuple):
    windows: Windows
    languages: Ints  # For each text, an index into the manifest's languages.
    window_logits: Floats  # Calibrated, with a column for each output.
    evidence: Floats  # A logit for each word of each window, if asked for.
    reread: Flags  # The windows that the second reader read.

    @property
    def logits(self) -> Floats:
        """A text scores as its worst window does."""
        if len(self.window_logits) == len(self.languages):
            return self.window_logits
        return np.maximum.reduceat(self.window_logits, self.windows.firsts[:-1])


class Model:
    def __init__(
        self, manifest: Manifest, weights: Weights, reader: "Callable[[], Reader] | None" = None
    ) -> None:
        self.manifest, self.weights, self.labels = manifest, weights, manifest.labels
        self._load_reader, self._lock = reader, threading.Lock()
        self._reader: Reader | None = None
        calibration, languages = manifest.calibration, manifest.languages
        outputs = len(manifest.outputs)
        shifts = [calibration.language_shifts.get(tag, [0] * outputs) for tag in languages]
        self._scales = np.array(calibration.scales, np.float32).reshape(outputs)
        self._shifts = np.add(shifts, calibration.shifts, dtype=np.float32)
        scored = [manifest.always + manifest.measured.get(tag, []) for tag in languages]
        self._unscored = np.array([[label not in own for label in self.labels] for own in scored])
        self.main = self.labels.index(manifest.main_label) if manifest.main_label else None
        self._clean = manifest.outputs.index(manifest.clean_class) if manifest.clean_class else None
        reading = manifest.second_reading
        self._rereads = np.isin(languages, reading.languages if reading else [])
        if len(weights.head) < outputs or len(weights.language_head) != len(languages):
            raise ValueError("The manifest does not fit the weights")

    @classmethod
    def load(cls, model: str | os.PathLike[str]) -> "Model":
        folder = Folder(model)

        def reader() -> "Reader":
            from comity.models.reader import Reader

            return Reader(folder.read(READER), folder.read(TOKENIZER))

        try:
            return cls(folder.manifest, folder.weights(), reader)
        except (ValueError, TypeError, AttributeError) as error:
            raise folder.damaged(MANIFEST) from error

    def predict(self, words: Words, explain: bool = False) -> Prediction:
        windows = cut_windows(words, close_ups=True)
        raw, languages, evidence = forward(self.weights, featurise(words), windows, explain)
        spoken = languages
        if len(raw) > len(languages):
            spoken = np.repeat(languages, np.diff(windows.firsts))
        logits = raw[:, : len(self._scales)] * self._scales + self._shifts[spoken]
        logits[windows.sizes == 0] = EMPTY_LOGIT
        margins = windows.close_ups * np.float32(CLOSE_UP_MARGIN)
        reread = self._rereads[spoken]
        if reading := self.manifest.second_reading:
            reread &= raw[:, -1] - margins > logit(reading.floor)
            if reread.any():
                places = zip(windows.starts[reread], windows.sizes[reread], strict=True)
                second = self.reader.read(words.strings(at, at + size) for at, size in places)
                own, other, shift = np.array(reading.blend, np.float32).T
                logits[reread] = own * logits[reread] + other * second + shift
        return Prediction(windows, languages, logits - margins[:, None], evidence, reread)

    def scores(self, logits: Floats, languages: Ints) -> Floats:
        """A column for each label, with NaN where it was not measured for the language."""
        derived = len(self.labels) - len(self.manifest.outputs)
        scores = np.zeros((len(logits), len(self.labels)), np.float32)
        if self.manifest.target != "multi-class":
            scores[:, derived:] = sigmoid(logits)
        elif self._clean is None:
            scores[:] = softmax(logits)
        else:  # The other classes' logits are odds against the clean one.
            scores[:, 1:] = softmax(np.where(np.arange(logits.shape[1]) == self._clean, 0, logits))
            scores[:, 0] = 1 - scores[:, 1 + self._clean]
        scores[self._unscored[languages]] = np.nan
        if self.manifest.target == "multi-label" and derived:
            scores[:, 0] = np.fmax.reduce(scores, axis=1)
        elif self.manifest.target == "multi-label":  # The main label has the most data to go on.
            np.minimum(scores, scores[:, [self.main or 0]], out=scores)
        return scores

    @property
    def reader(self) -> "Reader":
        with self._lock:
            if self._reader is None:
                assert self._load_reader is not None
                self._reader = self._load_reader()
            return self._reader
