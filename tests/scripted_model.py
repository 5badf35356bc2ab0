"""A model whose scores follow from a text's words, so that each verdict is known."""

import re

import numpy as np

from comity.models.manifest import Calibration, Manifest
from comity.models.model import Model, Prediction

LANGUAGES = ["en", "hi", "hi-Latn", "ur", "ur-Latn", "fr", "und"]
LABELS = ["abusive", "threat"]


class Scripted(Model):
    """`0.83` in a text is its score, and `[fr]` its language. Only English has `threat`.

    Otherwise it flags `kill`, and any word that holds `shit` or `dick`, unless a name is being
    introduced; `shit` itself is flagged even then.
    """

    def __init__(self):
        measured = {tag: ["abusive"] for tag in LANGUAGES} | {"en": LABELS}
        plain = Calibration([1, 1], [0, 0])
        manifest = Manifest("toy", "multi-label", LABELS, "abusive", [], plain, LANGUAGES, measured)
        super().__init__(manifest)

    def with_manifest(self, manifest):
        return self

    def predict(self, texts, words, explain=False, languages=None):
        read = [words.of_text(row) for row in range(len(texts))]
        scores = np.array(list(map(self._scores, texts, read)), float).reshape(-1, 2)
        if languages is None:
            tags = (re.search(r"\[(\w\w(?:-Latn)?)\]|$", text)[1] or "en" for text in texts)
            languages = np.array([LANGUAGES.index(tag) for tag in tags], np.int32)
        prediction = Prediction(np.log(scores / (1 - scores)).astype(np.float32), languages)
        vars(prediction)["words"] = [word for own in read for word in own]
        return prediction

    def weigh_words(self, prediction, flagged):
        return np.array([0.9 * (word in ("kill", "shit")) for word in prediction.words], np.float32)

    def _scores(self, text, words):
        if given := re.search(r"0\.\d+", text):
            return float(given[0]), 0.01
        guess = "name" not in words and any("shit" in word or "dick" in word for word in words)
        rude = guess or "shit" in words or "kill" in words
        return 0.9 if rude else 0.01, 0.9 if "kill" in words else 0.01
