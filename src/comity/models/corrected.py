"""A model with a community's correction on top."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Self

import numpy as np
import safetensors.numpy

from comity.arrays import Floats, Ints, spread
from comity.models.correction import Correction
from comity.models.features import Windows
from comity.models.folder import CORRECTION, Files
from comity.models.manifest import Manifest
from comity.models.model import Model
from comity.models.network import EMPTY_LOGIT
from comity.models.windowed import WindowModel, WindowPrediction, by_windows, worst_windows
from comity.text.normalise import Words
from comity.types import Effort

_TELLING_GAIN = 2.0


class Corrected(WindowModel):
    def __init__(self, model: Model, correction: Correction) -> None:
        super().__init__(model.manifest)
        self.model, self.correction, self.columns = by_windows(model), correction, model.columns

    @classmethod
    def open(cls, model: Model, files: Files) -> "Corrected":
        arrays = safetensors.numpy.load(files.read(CORRECTION))
        return cls(model, Correction.of(arrays, len(files.manifest.outputs)))

    def saved(self) -> dict[str, bytes]:
        """The file that it adds to those of the model beneath."""
        return {CORRECTION: safetensors.numpy.save(self.correction.arrays())}

    def with_manifest(self, manifest: Manifest) -> "Corrected":
        return Corrected(self.model.with_manifest(manifest), self.correction)

    def with_effort(self, effort: Effort) -> Self:
        return type(self)(self.model.with_effort(effort), self.correction)

    def prepare(self) -> None:
        self.model.prepare()

    def predict(
        self,
        texts: Sequence[str],
        words: Words,
        explain: bool = False,
        languages: Ints | None = None,
    ) -> WindowPrediction:
        found = self.model.predict(texts, words, explain, languages)
        gains, by_word = self.correction.apply(found.features, found.windows)
        if explain:
            own = by_word[found.features.ids, int(self.clean == 0)]
            _correct_evidence(found.evidence, found.windows, own)
        logits = found.window_logits + gains
        return replace(found, logits=worst_windows(logits, found.windows), window_logits=logits)


def _correct_evidence(evidence: Floats, windows: Windows, gains: Floats) -> None:
    """A word that decisions made abusive is evidence, however harmless the network finds it."""
    owners, words = spread(windows.starts, windows.sizes)
    places, gains = (owners, words - windows.starts[owners]), gains[words]
    floor = np.where(gains > _TELLING_GAIN, gains - _TELLING_GAIN, EMPTY_LOGIT)
    evidence[places] = np.maximum(evidence[places] + gains, floor)
