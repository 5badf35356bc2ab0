"""The `compact` kind: the network, the gate and the second reader."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import safetensors.numpy

from comity.arrays import Flags, Floats, logit, sigmoid, spread
from comity.models.correction import Correction
from comity.models.features import LONG_TEXT, SENTENCE_ENDS, Windows, cut_windows, featurise
from comity.models.folder import CORRECTION, READER, TOKENIZER, WEIGHTS, Files
from comity.models.manifest import Manifest
from comity.models.model import LIKELY, NO_EVIDENCE, PLAINLY_CLEAN, Model, Prediction
from comity.models.network import EMPTY_LOGIT, Weights, check_shapes, forward
from comity.text.normalise import Words

if TYPE_CHECKING:
    from comity.models.reader import Reader

CLOSE_UP_MARGIN = 1.5  # A sentence out of its context must be this much clearer, in logits.
# The reader learnt from sentences, so the gate is narrower for less than one, or for many.
_FRAGMENT_MARGIN, _WIDE_MARGIN = 3.5, 1.5
_TELLING = 0.1  # The least that the best word of a window that is not decisive must score.
_TELLING_GAIN = 2.0
_SENTENCE_ENDS = set(SENTENCE_ENDS)


@dataclass(frozen=True)
class Reading(Prediction):
    words: Words
    windows: Windows
    window_logits: Floats  # A text scores as its worst window does.
    evidence: Floats  # A logit for each word of each window, if asked for.
    reread: Flags  # The windows that the second reader read.


class Compact(Model):
    def __init__(
        self,
        manifest: Manifest,
        weights: Weights,
        reader: "Callable[[], Reader] | None" = None,
        correction: Correction | None = None,
    ) -> None:
        super().__init__(manifest)
        self.weights, self._load_reader, self._lock = weights, reader, threading.Lock()
        self.correction = correction
        self._reader: Reader | None = None
        reading, languages = manifest.second_reading, manifest.languages
        self._rereads = np.isin(languages, reading.languages if reading else [])
        outputs = len(manifest.outputs)
        if len(weights.head) < outputs or len(weights.language_head) != len(languages):
            raise ValueError("The manifest does not fit the weights")

    @classmethod
    def open(cls, files: Files) -> "Compact":
        def reader() -> "Reader":
            from comity.models.reader import Reader

            return Reader(files.read(READER), files.read(TOKENIZER))

        try:
            arrays = safetensors.numpy.load(files.read(WEIGHTS))
            # NumPy's own memory comes in huge pages, which random look-ups need.
            weights = Weights(**{name: array.copy() for name, array in arrays.items()})
            check_shapes(weights)
        except (safetensors.SafetensorError, TypeError, ValueError) as error:
            raise files.damaged(WEIGHTS) from error
        correction = None
        if CORRECTION in files.names:
            arrays = safetensors.numpy.load(files.read(CORRECTION))
            correction = Correction.of(arrays, len(files.manifest.outputs))
        return cls(files.manifest, weights, reader, correction)

    def with_manifest(self, manifest: Manifest) -> "Compact":
        return Compact(manifest, self.weights, lambda: self.reader, self.correction)

    @property
    def reader(self) -> "Reader":
        with self._lock:
            if self._reader is None:
                assert self._load_reader is not None
                self._reader = self._load_reader()
            return self._reader

    def predict(self, texts: Sequence[str], words: Words, explain: bool = False) -> Reading:
        features, windows = featurise(words), cut_windows(words, close_ups=True)
        raw, languages, evidence = forward(self.weights, features, windows, explain)
        several = len(raw) > len(languages)
        spoken = np.repeat(languages, np.diff(windows.firsts)) if several else languages
        logits = self.calibrate(raw[:, : len(self.manifest.outputs)], spoken)
        logits[windows.sizes == 0] = EMPTY_LOGIT
        margins = windows.close_ups * np.float32(CLOSE_UP_MARGIN)
        reread = self._rereads[spoken]
        if reading := self.manifest.second_reading:
            awkward = _FRAGMENT_MARGIN * windows.fragments + _WIDE_MARGIN * (
                windows.sizes > LONG_TEXT
            )
            reread &= raw[:, -1] - margins - awkward > logit(reading.floor)
            if reread.any():
                places = zip(windows.starts[reread], windows.sizes[reread], strict=True)
                second = self.reader.read(words.strings(at, at + size) for at, size in places)
                own, other, shift = np.array(reading.blend, np.float32).T
                logits[reread] = own * logits[reread] + other * second + shift
        logits -= margins[:, None]
        if self.correction:
            gains, by_word = self.correction.apply(features, windows)
            logits += gains
            if explain:
                _correct_evidence(evidence, windows, by_word[features.ids, int(self.clean == 0)])
        worst = np.maximum.reduceat(logits, windows.firsts[:-1]) if several else logits
        return Reading(worst, languages, words, windows, logits, evidence, reread)

    def weigh_words(self, prediction: Prediction, flagged: Flags) -> Floats:
        assert isinstance(prediction, Reading)
        words, windows = prediction.words, prediction.windows
        counts = np.diff(windows.firsts)
        scores = self.scores(prediction.window_logits, np.repeat(prediction.languages, counts))
        strengths = np.zeros_like(scores[:, 0]) if self.main is None else scores[:, self.main]
        worst = np.repeat(np.maximum.reduceat(strengths, windows.firsts[:-1]), counts)
        decisive = (strengths >= LIKELY) | (np.repeat(flagged, counts) & (strengths == worst))

        # The second reader judges who does what to whom, which no single word shows. So an attack
        # without swearing lies in its sentence, and not in the group's name.
        by_reader = hateful = prediction.reread & decisive
        if hateful.any():
            hate, profanity = (
                scores[:, self.labels.index(label)] for label in ("hate", "profanity")
            )
            hateful = by_reader & (hate >= LIKELY) & ~(profanity >= LIKELY)

        weights = np.zeros(len(words.starts), np.float32)
        for window in np.flatnonzero(decisive | (strengths >= PLAINLY_CLEAN)).tolist():
            start, size = int(windows.starts[window]), int(windows.sizes[window])
            strings = words.strings(start, start + size)
            evidence = sigmoid(prediction.evidence[window, :size])
            evidence *= np.array([word not in NO_EVIDENCE for word in strings], bool)
            marked = evidence * ((evidence >= self.manifest.span_threshold) & ~hateful[window])
            if not marked.any() and evidence.max(initial=0) > (0 if decisive[window] else _TELLING):
                top = int(evidence.argmax())
                part = _sentence_around(top, strings) if by_reader[window] else top
                marked[part] = max(strengths[window] * decisive[window], evidence[top])
            np.maximum(weights[start : start + size], marked, out=weights[start : start + size])
        return weights


def _correct_evidence(evidence: Floats, windows: Windows, gains: Floats) -> None:
    """A word that decisions made abusive is evidence, however harmless the network finds it."""
    owners, words = spread(windows.starts, windows.sizes)
    places, gains = (owners, words - windows.starts[owners]), gains[words]
    floor = np.where(gains > _TELLING_GAIN, gains - _TELLING_GAIN, EMPTY_LOGIT)
    evidence[places] = np.maximum(evidence[places] + gains, floor)


def _sentence_around(word: int, strings: list[str]) -> slice:
    ends = [-1, *(at for at, each in enumerate(strings) if each in _SENTENCE_ENDS), len(strings)]
    return slice(max(at for at in ends if at < word) + 1, min(at for at in ends if at > word))


def saved(weights: Weights, correction: Correction | None = None) -> dict[str, bytes]:
    arrays = {WEIGHTS: weights._asdict()} | (
        {CORRECTION: correction.arrays()} if correction else {}
    )
    return {name: safetensors.numpy.save(own) for name, own in arrays.items()}
