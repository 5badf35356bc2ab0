"""The `compact` kind: a small network of hashed n-grams, which also names the language."""

from collections.abc import Sequence

import numpy as np

from comity.arrays import Ints
from comity.models.features import LONG_TEXT, cut_windows, featurise
from comity.models.folder import Files
from comity.models.languages import identify
from comity.models.manifest import Manifest
from comity.models.network import EMPTY_LOGIT, Weights, forward
from comity.models.weights import read_weights
from comity.models.windowed import WindowModel, WindowPrediction, worst_windows
from comity.text.normalise import Words

CLOSE_UP_MARGIN = 1.5  # A sentence out of its context must be this much clearer, in logits.


class Compact(WindowModel):
    """An output beyond the manifest's is a router, for a cascade."""

    def __init__(self, manifest: Manifest, weights: Weights) -> None:
        super().__init__(manifest)
        self.weights = weights
        outputs = len(manifest.outputs)
        languages = 1 if manifest.borrows_languages else len(manifest.languages)
        if len(weights.head) < outputs or len(weights.language_head) != languages:
            raise ValueError("The manifest does not fit the weights")

    @classmethod
    def open(cls, files: Files) -> "Compact":
        return cls(files.manifest, read_weights(files))

    def with_manifest(self, manifest: Manifest) -> "Compact":
        return Compact(manifest, self.weights)

    def predict(
        self,
        texts: Sequence[str],
        words: Words,
        explain: bool = False,
        languages: Ints | None = None,
        long_text: int = LONG_TEXT,
    ) -> WindowPrediction:
        """A text of over `long_text` words is also read sentence by sentence."""
        features, windows = featurise(words), cut_windows(words, long_text)
        raw, identified, evidence = forward(self.weights, features, windows, explain)
        if languages is None and self.manifest.borrows_languages:
            languages = identify(words, self.manifest.languages, features)
        elif languages is None:
            languages = identified
        several = len(raw) > len(languages)
        spoken = np.repeat(languages, np.diff(windows.firsts)) if several else languages
        logits = self.calibrate(raw[:, : len(self.manifest.outputs)], spoken)
        logits[windows.sizes == 0] = EMPTY_LOGIT
        if several:
            logits -= windows.close_ups[:, None] * np.float32(CLOSE_UP_MARGIN)
        worst, encoded = worst_windows(logits, windows), np.zeros(len(raw), bool)
        return WindowPrediction(
            worst,
            languages,
            words,
            features,
            windows,
            spoken,
            logits,
            evidence,
            raw[:, -1],
            encoded,
        )
