"""Models that score a text as its worst window, and how such a model's words become evidence."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from comity.arrays import Flags, Floats, Ints, sigmoid, spread
from comity.kernels import kernel
from comity.models.evidence import Suspects, mark_words
from comity.models.features import WINDOW, Features, Windows, cut_windows, featurise
from comity.models.manifest import Manifest
from comity.models.model import LIKELY, PLAINLY_CLEAN, Model, Prediction
from comity.models.network import EMPTY_LOGIT
from comity.text.normalise import Words

_SURE = 3.0  # The logit of a word that is certainly evidence.
_CLEAR_WORD, _NO_WORD = 0.85, 2.0


@dataclass(frozen=True)
class WindowPrediction(Prediction):
    words: Words
    features: Features
    windows: Windows
    window_languages: Ints
    window_logits: Floats
    evidence: Floats  # A logit for each word of each window, if asked for.
    router: Floats  # For each window, the logit that it needs an encoder.
    encoded: Flags  # The windows that an encoder read.
    sentences: Floats | None = None  # For each word, what an encoder made of its sentence.
    states: Floats | None = None  # For each text, an encoder's vector, if asked for.


def worst_windows(logits: Floats, windows: Windows) -> Floats:
    if len(logits) < len(windows.firsts):
        return logits
    worst = _highest(np.ascontiguousarray(logits).reshape(len(logits), -1), windows.firsts)
    return worst.reshape(-1, *logits.shape[1:])


@kernel
def _highest(rows: Floats, firsts: Ints) -> Floats:
    """What `np.maximum.reduceat` gives, many times sooner."""
    highest = np.empty((len(firsts) - 1, rows.shape[1]), rows.dtype)
    for run in range(len(highest)):
        for column in range(rows.shape[1]):
            highest[run, column] = rows[firsts[run], column]
        for row in range(firsts[run] + 1, firsts[run + 1]):
            for column in range(rows.shape[1]):
                highest[run, column] = max(highest[run, column], rows[row, column])
    return highest


class WindowModel(Model):
    @abstractmethod
    def with_manifest(self, manifest: Manifest) -> "WindowModel": ...

    def with_states(self) -> Self:
        """The same model, also giving its encoder's states at the effort `thorough`, if it can."""
        return self

    @abstractmethod
    def predict(
        self,
        texts: Sequence[str],
        words: Words,
        explain: bool = False,
        languages: Ints | None = None,
    ) -> WindowPrediction: ...

    def weigh_words(self, prediction: Prediction, flagged: Flags) -> Floats:
        assert isinstance(prediction, WindowPrediction)
        words, windows = prediction.words, prediction.windows
        counts = np.diff(windows.firsts)
        scores = self.scores(prediction.window_logits, prediction.window_languages)
        strengths = np.zeros_like(scores[:, 0]) if self.main is None else scores[:, self.main]
        worst = np.repeat(worst_windows(strengths, windows), counts)
        decisive = (strengths >= LIKELY) | (np.repeat(flagged, counts) & (strengths == worst))
        chosen = np.flatnonzero(decisive | (strengths >= PLAINLY_CLEAN))
        sentences = np.zeros(len(words.starts), np.float32)
        if not len(chosen):
            return sentences
        suspects = Suspects(
            windows.starts[chosen],
            windows.sizes[chosen],
            (windows.firsts.searchsorted(chosen, "right") - 1).astype(np.int32),
            sigmoid(prediction.evidence[chosen]),
            strengths[chosen].clip(1e-6) * decisive[chosen],
            self._clear_word(scores[chosen]) * prediction.encoded[chosen],
        )
        if prediction.sentences is not None:
            sentences = np.ascontiguousarray(prediction.sentences)
        sure, share = self.manifest.span_threshold, self.manifest.span_share
        return mark_words(words.codes, words.bounds, suspects, sentences, sure, share)

    def _clear_word(self, scores: Floats) -> Floats:
        """What a word must score to stand for its sentence. An encoder judges who does what to
        whom, so an attack without swearing lies in the sentence, and not in the group's name."""
        likely = dict(zip(self.labels, (scores >= LIKELY).T, strict=True))
        needed = np.full(len(scores), self.manifest.span_floor, np.float32)
        for label, unless in self.manifest.sentence_labels.items():
            own = likely[label] & ~likely[unless] if unless else likely[label]
            needed[own] = needed[own].clip(_CLEAR_WORD if unless else _NO_WORD)
        return needed


def by_windows(model: Model) -> WindowModel:
    return model if isinstance(model, WindowModel) else _EvenWindows(model)


class _EvenWindows(WindowModel):
    """A model of whole texts, as one that gives each window the score of its text."""

    def __init__(self, model: Model) -> None:
        super().__init__(model.manifest)
        self.model, self.columns = model, model.columns

    def with_manifest(self, manifest: Manifest) -> WindowModel:
        return _EvenWindows(self.model.with_manifest(manifest))

    def predict(
        self,
        texts: Sequence[str],
        words: Words,
        explain: bool = False,
        languages: Ints | None = None,
    ) -> WindowPrediction:
        found, windows = self.model.predict(texts, words, explain, languages), cut_windows(words)
        counts, total = np.diff(windows.firsts), len(windows.sizes)
        evidence = np.full((total * explain, WINDOW), EMPTY_LOGIT, np.float32)
        if explain:
            marked = self.model.weigh_words(found, np.zeros(len(texts), bool))
            owners, places = spread(windows.starts, windows.sizes)
            evidence[owners, places - windows.starts[owners]] = np.where(
                marked[places] > 0, _SURE * marked[places], -_SURE
            )
        return WindowPrediction(
            found.logits,
            found.languages,
            words,
            featurise(words),
            windows,
            np.repeat(found.languages, counts),
            np.repeat(found.logits, counts, axis=0),
            evidence,
            router=np.zeros(total, np.float32),
            encoded=np.zeros(total, bool),
        )
