"""Kinds that score a text as a whole, and so find their evidence by leaving out each word."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np

from comity.arrays import Flags, Floats, Ints
from comity.models.features import cut_windows
from comity.models.languages import identify
from comity.models.manifest import Manifest
from comity.models.model import LIKELY, NO_EVIDENCE, PLAINLY_CLEAN, Model, Prediction
from comity.models.network import EMPTY_LOGIT
from comity.text import shown
from comity.text.normalise import Words

Scorer = Callable[[Sequence[str]], Floats]  # A row of logits for each text, a column an output.
_TELLING_DROP = 0.5  # In logits: the least that a word of a text that is not decisive must weigh.
_SHARE_OF_TOP = 0.5
_MOST_STRETCHES, _STRETCHES_AT_ONCE = 50, 64
_STRETCH, _STRIDE = 24, 12  # In words, for scoring a long text.


@dataclass(frozen=True)
class TextPrediction(Prediction):
    texts: Sequence[str]
    words: Words


class Occlusion(Model):
    def __init__(self, manifest: Manifest, scorer: Scorer) -> None:
        super().__init__(manifest)
        self.scorer, self.columns = scorer, getattr(scorer, "columns", ())
        self.costly = getattr(scorer, "costly", False)  # Too much so to ask once for each word.

    def with_manifest(self, manifest: Manifest) -> "Occlusion":
        return Occlusion(manifest, self.scorer)

    def predict(
        self,
        texts: Sequence[str],
        words: Words,
        explain: bool = False,
        languages: Ints | None = None,
    ) -> TextPrediction:
        visibles = shown.bare(texts)
        texts, words = shown.strings(texts, visibles), shown.moved(words, visibles)
        logits = np.full((len(texts), len(self.manifest.outputs)), EMPTY_LOGIT, np.float32)
        lengths = np.diff(words.firsts)
        if len(rows := np.flatnonzero(lengths)):
            logits[rows] = self._logits([texts[row] for row in rows.tolist()])
        if self.manifest.long_text and self.main is not None:
            for row in np.flatnonzero(lengths > self.manifest.long_text).tolist():
                logits[row] = np.maximum(logits[row], self._worst_stretch(texts[row], words, row))
        if languages is None and self.manifest.borrows_languages:
            languages = identify(words, self.manifest.languages)
        spoken = np.zeros(len(texts), np.int32) if languages is None else languages
        return TextPrediction(logits, spoken, texts, words)

    def weigh_words(self, prediction: Prediction, flagged: Flags) -> Floats:
        if self.costly:
            return weigh_evenly(self, prediction, flagged)
        assert isinstance(prediction, TextPrediction)
        words, strengths = prediction.words, self.strengths(prediction.logits, prediction.languages)
        weights = np.zeros(len(words.starts), np.float32)
        telling = (flagged | (strengths >= PLAINLY_CLEAN)) & (np.diff(words.firsts) > 0)
        stretches = self._stretches(prediction, telling)
        while batch := list(islice(stretches, _STRETCHES_AT_ONCE)):
            variants = (_variants(prediction.texts[row], words, place) for row, place in batch)
            odds = self._odds(list(chain.from_iterable(variants)))
            cuts = np.cumsum([len(place) + 1 for _, place in batch])[:-1]
            for (row, place), own in zip(batch, np.split(odds, cuts), strict=True):
                marks = [word in NO_EVIDENCE for word in words.strings(place.start, place.stop)]
                drops = np.where(marks, -np.inf, own[0] - own[1:])
                decisive = flagged[row] or strengths[row] >= LIKELY
                if (top := drops.max()) > (-np.inf if decisive else _TELLING_DROP):
                    shares = drops / top if top > 0 else drops == top
                    marked = np.where(shares >= _SHARE_OF_TOP, shares * strengths[row], 0)
                    weights[place] = np.maximum(weights[place], marked)
        return weights

    def _worst_stretch(self, text: str, words: Words, row: int) -> Floats:
        """Calm words dilute an insult. But of many stretches, some look bad by chance, so the odds
        of the worst are divided by the number of different ones that fit side by side."""
        first, end = words.firsts[row : row + 2]
        starts = np.arange(first, end - _STRIDE, _STRIDE)
        lasts = np.minimum(starts + _STRETCH, end) - 1
        places = map(slice, words.starts[starts], words.ends[lasts])
        stretches = list({text[place] for place in places})
        chances = max(len(stretches) * _STRIDE / _STRETCH, 1)
        return np.asarray(self._logits(stretches).max(axis=0) - np.log(chances), np.float32)

    def _stretches(self, prediction: TextPrediction, rows: Flags) -> Iterator[tuple[int, range]]:
        """Runs of words, each with its row. Of a long text, only the worst are worth the work."""
        words, windows = prediction.words, cut_windows(prediction.words)
        for row in np.flatnonzero(rows).tolist():
            text, own = prediction.texts[row], slice(*windows.firsts[row : row + 2])
            places = [*map(range, windows.starts[own], windows.starts[own] + windows.sizes[own])]
            if len(places) > 1:
                odds = self._odds([text[words.starts[at[0]] : words.ends[at[-1]]] for at in places])
                worst = np.argsort(-odds, kind="stable")[:_MOST_STRETCHES]
                places = [places[at] for at in worst if odds[at] >= min(odds.max(), 0)]
            yield from ((row, place) for place in places)

    def _odds(self, texts: Sequence[str]) -> Floats:
        return self.odds(self._logits(texts), self.manifest.main_label)

    def _logits(self, texts: Sequence[str]) -> Floats:
        raw = np.asarray(self.scorer(texts), np.float32)
        if self.clean is not None:
            raw = raw - raw[:, [self.clean]]
        return self.calibrate(raw, np.zeros(len(raw), np.int32))


def weigh_evenly(model: Model, prediction: Prediction, flagged: Flags) -> Floats:
    """The whole of a text is its evidence."""
    assert isinstance(prediction, TextPrediction)
    strengths = model.strengths(prediction.logits, prediction.languages)
    decisive = flagged | (strengths >= LIKELY)
    return np.repeat(np.where(decisive, strengths, 0), np.diff(prediction.words.firsts))


def _variants(text: str, words: Words, place: range) -> list[str]:
    """A stretch of words whole, and then without each of them."""
    starts, ends = words.starts[place].tolist(), words.ends[place].tolist()
    first, last = starts[0], ends[-1]
    rests = (f"{text[first:at]} {text[end:last]}" for at, end in zip(starts, ends, strict=True))
    return [text[first:last], *rests]
