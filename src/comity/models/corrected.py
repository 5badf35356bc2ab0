"""A model with a community's correction on top."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Self

import numpy as np
import safetensors.numpy

from comity.arrays import Floats, Ints, spread
from comity.models.correction import Correction
from comity.models.features import Windows
from comity.models.folder import CORRECTION, Files
from comity.models.head import Head
from comity.models.manifest import Manifest
from comity.models.model import Model
from comity.models.network import EMPTY_LOGIT
from comity.models.windowed import WindowModel, WindowPrediction, by_windows, worst_windows
from comity.text.normalise import Words
from comity.types import Effort

_TELLING_GAIN = 2.0


class Corrected(WindowModel):
    """The model beneath may have a correction too. Each has files of its own, by its `layer`."""

    def __init__(self, model: Model, correction: Correction, head: Head | None = None) -> None:
        super().__init__(model.manifest)
        self.model, self.correction, self.columns = by_windows(model), correction, model.columns
        self.head, self.layer = head, _next_layer(model)
        if head and head.needs_states:
            self.model = self.model.with_states()

    @classmethod
    def open(cls, model: Model, files: Files, open_model: Callable[[Files], Model]) -> Model:
        """The model under all the corrections among the files, if there are any."""
        while (name := _name(_next_layer(model))) in files.names:
            arrays = safetensors.numpy.load(files.read(name))
            correction = Correction.of(arrays, len(files.manifest.outputs))
            model = cls(model, correction, Head.open(files, _next_layer(model), open_model))
        return model

    def saved(self) -> dict[str, bytes]:
        """The files that it adds to those of the model beneath."""
        own = {_name(self.layer): safetensors.numpy.save(self.correction.arrays())}
        return own | (self.head.saved(self.layer) if self.head else {})

    def with_manifest(self, manifest: Manifest) -> "Corrected":
        return Corrected(self.model.with_manifest(manifest), self.correction, self.head)

    def with_effort(self, effort: Effort) -> Self:
        return type(self)(self.model.with_effort(effort), self.correction, self.head)

    def with_states(self) -> Self:
        return type(self)(self.model.with_states(), self.correction, self.head)

    def prepare(self) -> None:
        self.model.prepare()

    def predict(
        self,
        texts: Sequence[str],
        words: Words,
        explain: bool = False,
        languages: Ints | None = None,
    ) -> WindowPrediction:
        return self.apply(texts, self.model.predict(texts, words, explain, languages), explain)

    def apply(
        self, texts: Sequence[str], found: WindowPrediction, explain: bool = False
    ) -> WindowPrediction:
        """Correct what the model beneath has `found`."""
        gains, by_word = self.correction.apply(found.features, found.windows)
        if explain:
            own = by_word[found.features.ids, int(self.clean == 0)]
            _correct_evidence(found.evidence, found.windows, own)
        logits = found.window_logits + gains
        if self.head:
            logits = self.head.rescore(self, texts, found, logits)
        self.correction.settle(logits, found.features, found.windows)
        return replace(found, logits=worst_windows(logits, found.windows), window_logits=logits)


def _next_layer(model: Model) -> int:
    return model.layer + 1 if isinstance(model, Corrected) else 1


def _name(layer: int) -> str:
    return CORRECTION if layer == 1 else CORRECTION.replace(".", f"-{layer}.")


def _correct_evidence(evidence: Floats, windows: Windows, gains: Floats) -> None:
    """A word that decisions made abusive is evidence, however harmless the network finds it."""
    owners, words = spread(windows.starts, windows.sizes)
    places, gains = (owners, words - windows.starts[owners]), gains[words]
    floor = np.where(gains > _TELLING_GAIN, gains - _TELLING_GAIN, EMPTY_LOGIT)
    evidence[places] = np.maximum(evidence[places] + gains, floor)
