"""Models that score a text as its worst window, and how such a model's words become evidence."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from comity.arrays import Flags, Floats, Ints, sigmoid, spread
from comity.models.features import SENTENCE_ENDS, WINDOW, Features, Windows, cut_windows, featurise
from comity.models.manifest import Manifest
from comity.models.model import LIKELY, NO_EVIDENCE, PLAINLY_CLEAN, Model, Prediction
from comity.models.network import EMPTY_LOGIT
from comity.text.normalise import Words

_TELLING = 0.1  # The least that the best word of a window that is not decisive must score.
_SURE = 3.0  # The logit of a word that is certainly evidence.
_SENTENCE_ENDS = set(SENTENCE_ENDS)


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
    several = len(logits) >= len(windows.firsts)
    return np.maximum.reduceat(logits, windows.firsts[:-1]) if several else logits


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
        by_encoder = prediction.encoded & decisive
        whole = by_encoder & self._lies_in_sentence(scores) if by_encoder.any() else by_encoder

        weights = np.zeros(len(words.starts), np.float32)
        for window in np.flatnonzero(decisive | (strengths >= PLAINLY_CLEAN)).tolist():
            start, size = int(windows.starts[window]), int(windows.sizes[window])
            strings, own = words.strings(start, start + size), slice(start, start + size)
            evidence = sigmoid(prediction.evidence[window, :size])
            evidence *= np.array([word not in NO_EVIDENCE for word in strings], bool)
            marked = evidence * ((evidence >= self.manifest.span_threshold) & ~whole[window])
            if not marked.any() and evidence.max(initial=0) > (0 if decisive[window] else _TELLING):
                if by_encoder[window] and prediction.sentences is not None:
                    candidates = np.where(evidence > 0, prediction.sentences[own], -np.inf)
                    evidence *= candidates == candidates.max()
                top = int(evidence.argmax())
                part = _sentence_around(top, strings) if by_encoder[window] else top
                marked[part] = max(strengths[window] * decisive[window], evidence[top])
            np.maximum(weights[own], marked, out=weights[own])
        return weights

    def _lies_in_sentence(self, scores: Floats) -> Flags:
        """An encoder judges who does what to whom, which no single word shows. So an attack
        without swearing lies in its sentence, and not in the group's name."""
        likely = dict(zip(self.labels, (scores >= LIKELY).T, strict=True))
        found = np.zeros(len(scores), bool)
        for label, unless in self.manifest.sentence_labels.items():
            found |= likely[label] & ~likely[unless] if unless else likely[label]
        return found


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


def _sentence_around(word: int, strings: list[str]) -> slice:
    ends = [-1, *(at for at, each in enumerate(strings) if each in _SENTENCE_ENDS), len(strings)]
    return slice(max(at for at in ends if at < word) + 1, min(at for at in ends if at > word))
