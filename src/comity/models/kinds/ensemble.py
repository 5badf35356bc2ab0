"""The `ensemble` kind: the calibrated scores of its members, combined."""

import json
from collections.abc import Sequence

import numpy as np

from comity.arrays import Floats, sigmoid, softmax
from comity.models.folder import Files
from comity.models.loading import open_model
from comity.models.manifest import Manifest
from comity.models.model import Model
from comity.text.normalise import normalise

MEMBERS, MEMBER_FILE = "members.json", "member-{}.{}"
_TIE_BREAK = 0.01  # How much a member's doubt takes from its vote.
_LEAST_CHANCE = 1e-6


class Ensemble:
    def __init__(self, files: Files) -> None:
        saved = json.loads(files.read(MEMBERS))
        self._method, self._classes = saved["method"], files.manifest.target == "multi-class"
        self._members = []
        for number, fields in enumerate(saved["members"], 1):
            contents = files.under(MEMBER_FILE.format(number, ""))
            self._members.append(open_model(Files(Manifest.of(fields), contents)))
        self._weights = np.array(saved["weights"], np.float32).reshape(len(self._members), 1, 1)
        self.costly = any(getattr(each, "costly", False) for each in self._members)
        self.columns = tuple(dict.fromkeys(name for own in self._members for name in own.columns))

    def __call__(self, texts: Sequence[str]) -> Floats:
        logits = member_logits(self._members, texts)
        if self._method == "weighted":
            return np.asarray((self._weights * logits).sum(axis=0))
        chances = np.stack([(softmax if self._classes else sigmoid)(own) for own in logits])
        if self._method == "vote":
            votes = chances == chances.max(axis=2, keepdims=True) if self._classes else logits > 0
            chances = (1 - _TIE_BREAK) * votes + _TIE_BREAK * chances
        mean = (self._weights * chances).sum(axis=0).clip(_LEAST_CHANCE, 1 - _LEAST_CHANCE)
        return np.asarray(np.log(mean if self._classes else mean / (1 - mean)), np.float32)


load = Ensemble


def member_logits(members: Sequence[Model], texts: Sequence[str]) -> Floats:
    """By member, text and output. Classes have their odds against any clean one."""
    words = normalise(texts)
    logits = np.stack([member.predict(texts, words).logits for member in members])
    if (clean := members[0].clean) is not None:
        logits[:, :, clean] = 0
    return logits
