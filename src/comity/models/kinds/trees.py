"""The `trees` kind: LightGBM over the named features, with a booster for each output."""

import json
from collections.abc import Sequence

import numpy as np

from comity.arrays import Floats
from comity.data.numbers import numbers_of
from comity.errors import needs_extra
from comity.models.folder import Files
from comity.models.kinds import linear
from comity.text.normalise import normalise

with needs_extra("train", "A trees model"):
    from lightgbm import Booster
    from lightgbm.basic import LightGBMError

    from comity.features.extract import Extractor

FEATURES, COLUMNS, BOOSTER = "features.json", "columns.json", "trees-{}.txt"
LINEAR = ("ngrams.safetensors", "phrases.safetensors")
NGRAM_FEATURES = ("ngrams", "phrases", "highest_word", "lowest_word")
_SUREST = 0.999


class Trees:
    def __init__(self, files: Files) -> None:
        self._extractor = Extractor.from_json(files.read(FEATURES))
        self.columns = tuple(json.loads(files.read(COLUMNS)))
        self._linear = [linear.load(files, name) for name in LINEAR if name in files.names]
        self._boosters = []
        for name in map(BOOSTER.format, range(len(files.manifest.outputs))):
            try:
                self._boosters.append(Booster(model_str=files.read(name).decode()))
            except LightGBMError as error:
                raise files.damaged(name) from error

    def __call__(self, texts: Sequence[str]) -> Floats:
        parts = [self._extractor.frame(texts).to_numpy(), numbers_of(texts, self.columns)]
        if self._linear:
            parts.append(ngram_features(texts, *self._linear))
        rows = np.hstack(parts, dtype=np.float32)
        # One thread: the detector has its own, and OpenMP's do not survive a fork.
        chances = np.column_stack([each.predict(rows, num_threads=1) for each in self._boosters])
        chances = chances.clip(1 - _SUREST, _SUREST)
        return np.asarray(np.log(chances / (1 - chances)), np.float32)


load = Trees


def ngram_features(texts: Sequence[str], ngrams: linear.Linear, phrases: linear.Linear) -> Floats:
    """Two linear models' logits for each text, and the first's for its most extreme words."""
    words = normalise(texts)
    numbers: dict[str, int] = {"": 0}
    ids = [numbers.setdefault(word, len(numbers)) for word in words.strings(0, len(words.starts))]
    logits = ngrams(list(numbers))[np.insert(np.array(ids, int), words.firsts[:-1], 0)]
    firsts = words.firsts[:-1] + np.arange(len(texts))  # Each text starts with the empty word.
    extremes = (each.reduceat(logits, firsts) for each in (np.maximum, np.minimum))
    return np.hstack([ngrams(texts), phrases(texts), *extremes])
