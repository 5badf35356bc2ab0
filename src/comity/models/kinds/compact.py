"""The `compact` kind: a small network of hashed n-grams, which also names the language."""

from collections.abc import Sequence

import numpy as np

from comity.arrays import Flags, Floats, Ints
from comity.kernels import kernel
from comity.models.features import LONG_TEXT, cut_windows, featurise
from comity.models.folder import WINDOW_ENCODER, Files
from comity.models.languages import identify
from comity.models.manifest import Manifest
from comity.models.network import EMPTY_LOGIT, Weights, forward
from comity.models.weights import read_weights
from comity.models.windowed import WindowModel, WindowPrediction, worst_windows
from comity.text.normalise import Words

CLOSE_UP_MARGIN = 1.5  # A sentence out of its context must be this much clearer, in logits.


class Compact(WindowModel):
    """An output beyond the manifest's is a router, for a cascade.

    With `needs_letters`, a text without any gets the first language, which is the unknown one.
    """

    def __init__(self, manifest: Manifest, weights: Weights, needs_letters: bool = True) -> None:
        super().__init__(manifest)
        self.weights, self.needs_letters = weights, needs_letters
        outputs = len(manifest.outputs)
        languages = 1 if manifest.borrows_languages else len(manifest.languages)
        if len(weights.head) < outputs or len(weights.language_head) != languages:
            raise ValueError("The manifest does not fit the weights")

    @classmethod
    def open(cls, files: Files) -> "Compact":
        """A cascade of format 1 keeps the languages, and so the scores, that it gave to emoji."""
        return cls(files.manifest, read_weights(files), WINDOW_ENCODER not in files.names)

    def with_manifest(self, manifest: Manifest) -> "Compact":
        return Compact(manifest, self.weights, self.needs_letters)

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
            languages = identified * words.have_letters() if self.needs_letters else identified
        layout = windows.sizes, windows.firsts, windows.close_ups
        logits, spoken = _calibrate(raw, self._scales, self._shifts, languages, *layout)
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


@kernel
def _calibrate(
    raw: Floats,
    scales: Floats,
    shifts: Floats,
    languages: Ints,
    sizes: Ints,
    firsts: Ints,
    close_ups: Flags,
) -> tuple[Floats, Ints]:
    """`Model.calibrate` and the close-ups' margin in one pass, and each window's language."""
    logits, spoken = np.empty((len(raw), len(scales)), np.float32), np.empty(len(raw), np.int32)
    for text, language in enumerate(languages):
        for window in range(firsts[text], firsts[text + 1]):
            spoken[window] = language
            margin = np.float32(CLOSE_UP_MARGIN * close_ups[window])
            for output in range(len(scales)):
                logit = raw[window, output] * scales[output] + shifts[language, output] - margin
                logits[window, output] = logit if sizes[window] else EMPTY_LOGIT
    return logits, spoken
