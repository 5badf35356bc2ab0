"""Kinds that score a text as a whole, and so find their evidence by leaving out each word."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from comity.arrays import Flags, Floats
from comity.models.features import cut_windows
from comity.models.manifest import Manifest
from comity.models.model import LIKELY, NO_EVIDENCE, PLAINLY_CLEAN, Model, Prediction
from comity.models.network import EMPTY_LOGIT
from comity.text.normalise import Words

Scorer = Callable[[Sequence[str]], Floats]  # A row of logits for each text, a column an output.
_TELLING_DROP = 0.5  # In logits: the least that a word of a text that is not decisive must weigh.
_SHARE_OF_TOP = 0.5


@dataclass(frozen=True)
class Reading(Prediction):
    texts: Sequence[str]
    words: Words


def columns_of(model: Model) -> tuple[str, ...]:
    """The numeric columns that a model reads, where a table has them beside its texts."""
    return getattr(model.scorer, "columns", ()) if isinstance(model, WholeTexts) else ()


class WholeTexts(Model):
    def __init__(self, manifest: Manifest, scorer: Scorer) -> None:
        super().__init__(manifest)
        self.scorer = scorer

    def with_manifest(self, manifest: Manifest) -> "WholeTexts":
        return WholeTexts(manifest, self.scorer)

    def predict(self, texts: Sequence[str], words: Words, explain: bool = False) -> Reading:
        logits = np.full((len(texts), len(self.manifest.outputs)), EMPTY_LOGIT, np.float32)
        if len(rows := np.flatnonzero(np.diff(words.firsts))):
            logits[rows] = self._logits([texts[row] for row in rows.tolist()])
        return Reading(logits, np.zeros(len(texts), np.int32), texts, words)

    def weigh_words(self, prediction: Prediction, flagged: Flags) -> Floats:
        assert isinstance(prediction, Reading)
        words, strengths = prediction.words, self.strengths(prediction.logits, prediction.languages)
        windows, weights = cut_windows(words), np.zeros(len(words.starts), np.float32)
        telling = (flagged | (strengths >= PLAINLY_CLEAN)) & (np.diff(words.firsts) > 0)
        for row in np.flatnonzero(telling).tolist():
            text, own = prediction.texts[row], slice(*windows.firsts[row : row + 2])
            places = [*map(range, windows.starts[own], windows.starts[own] + windows.sizes[own])]
            if len(places) > 1:  # Only the worst stretches of a long text are worth the work.
                odds = self._odds([text[words.starts[at[0]] : words.ends[at[-1]]] for at in places])
                places = [places[at] for at in np.flatnonzero(odds >= min(odds.max(), 0))]
            decisive = flagged[row] or strengths[row] >= LIKELY
            for place in places:
                drops = self._drops(text, words, place)
                if (top := drops.max()) > (-np.inf if decisive else _TELLING_DROP):
                    shares = drops / top if top > 0 else drops == top
                    marked = np.where(shares >= _SHARE_OF_TOP, shares * strengths[row], 0)
                    weights[place] = np.maximum(weights[place], marked)
        return weights

    def _drops(self, text: str, words: Words, place: range) -> Floats:
        """How far the log-odds of a stretch of words fall without each of them."""
        starts, ends = words.starts[place].tolist(), words.ends[place].tolist()
        rests = (
            f"{text[starts[0] : start]} {text[end : ends[-1]]}"
            for start, end in zip(starts, ends, strict=True)
        )
        odds = self._odds([text[starts[0] : ends[-1]], *rests])
        marks = [word in NO_EVIDENCE for word in words.strings(place.start, place.stop)]
        return np.where(marks, np.float32(-np.inf), odds[0] - odds[1:])

    def _odds(self, texts: Sequence[str]) -> Floats:
        return self.odds(self._logits(texts), self.manifest.main_label)

    def _logits(self, texts: Sequence[str]) -> Floats:
        raw = np.asarray(self.scorer(texts), np.float32)
        if self.clean is not None:
            raw = raw - raw[:, [self.clean]]
        return self.calibrate(raw, np.zeros(len(raw), np.int32))
