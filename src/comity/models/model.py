"""What every kind of model shares: from logits to calibrated scores for each label."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from comity.arrays import Flags, Floats, Ints, sigmoid, softmax
from comity.models.features import SENTENCE_ENDS
from comity.models.folder import Folder
from comity.models.manifest import Manifest
from comity.text.normalise import LINK, MENTION, Words
from comity.types import Effort

PLAINLY_CLEAN, LIKELY = 0.2, 0.5  # A text under the first has no evidence; one over the second has.
NO_EVIDENCE = {*SENTENCE_ENDS, ",", '"', LINK, MENTION}


@dataclass(frozen=True)
class Prediction:
    logits: Floats  # Calibrated, with a row for each text and a column for each output.
    languages: Ints  # For each text, an index into the manifest's languages.


class Model(ABC):
    folder: Folder | None = None  # Where it was loaded from.
    columns: tuple[str, ...] = ()  # The numeric ones that it reads, where a table has them.

    def __init__(self, manifest: Manifest) -> None:
        self.manifest, self.labels = manifest, manifest.labels
        calibration, languages = manifest.calibration, manifest.languages
        outputs = len(manifest.outputs)
        shifts = [calibration.language_shifts.get(tag, [0] * outputs) for tag in languages]
        self._scales = np.array(calibration.scales, np.float32).reshape(outputs)
        self._shifts = np.add(shifts, calibration.shifts, dtype=np.float32)
        scored = [manifest.always + manifest.measured.get(tag, []) for tag in languages]
        self._unscored = np.array([[label not in own for label in self.labels] for own in scored])
        self.main = self.labels.index(manifest.main_label) if manifest.main_label else None
        self.clean = manifest.outputs.index(manifest.clean_class) if manifest.clean_class else None

    @property
    def title(self) -> str:
        """The name of its folder, since models of one table share the name in their manifests."""
        return self.folder.path.name if self.folder else self.manifest.name

    @abstractmethod
    def with_manifest(self, manifest: Manifest) -> "Model":
        """The same weights under another calibration, thresholds or choice of labels to score."""

    def with_effort(self, effort: Effort) -> Self:
        """The same model, spending that effort. Most have only one way to score."""
        return self

    def prepare(self) -> None:  # noqa: B027
        """Load now whatever would otherwise be loaded for the first text that needs it."""

    @abstractmethod
    def predict(
        self,
        texts: Sequence[str],
        words: Words,
        explain: bool = False,
        languages: Ints | None = None,
    ) -> Prediction:
        """`words` are the normalised `texts`. `weigh_words` needs `explain`.

        `languages` has one for each text, which replaces the one that the model would identify.
        """

    @abstractmethod
    def weigh_words(self, prediction: Prediction, flagged: Flags) -> Floats:
        """Each word's score as evidence, or 0. A flagged text always has some."""

    def calibrate(self, raw: Floats, languages: Ints) -> Floats:
        logits: Floats = raw * self._scales + self._shifts.take(languages, axis=0)
        return logits

    def odds(self, logits: Floats, label: str | None) -> Floats:
        """A label's log-odds, which tell apart scores that round to 1."""
        odds: Floats
        if label in self.manifest.outputs:
            odds = logits[:, self.manifest.outputs.index(label)]
        elif self.clean is None:
            odds = logits.max(axis=1)
        else:
            odds = np.logaddexp.reduce(np.delete(logits, self.clean, axis=1), axis=1)
        return odds

    def outputs_under(self, label: str) -> Flags:
        """A main label that is no output moves with all those that it is made of."""
        outputs = np.array(self.manifest.outputs)
        moved: Flags = outputs == label
        return moved if moved.any() else outputs != self.manifest.clean_class

    def strengths(self, logits: Floats, languages: Ints) -> Floats:
        """The main label's score, or 0 where the model has none."""
        if self.main is None:
            return np.zeros(len(logits), np.float32)
        return self.scores(logits, languages)[:, self.main]

    def scores(self, logits: Floats, languages: Ints) -> Floats:
        """A column for each label, with NaN where it was not measured for the language."""
        derived = len(self.labels) - len(self.manifest.outputs)
        scores = np.zeros((len(logits), len(self.labels)), np.float32)
        if self.manifest.target != "multi-class":
            scores[:, derived:] = sigmoid(logits)
        elif self.clean is None:
            scores[:] = softmax(logits)
        else:  # The other classes' logits are odds against the clean one.
            scores[:, 1:] = softmax(np.where(np.arange(logits.shape[1]) == self.clean, 0, logits))
            scores[:, 0] = 1 - scores[:, 1 + self.clean]
        scores[self._unscored.take(languages, axis=0)] = np.nan
        if self.manifest.target == "multi-label" and derived:
            scores[:, 0] = np.fmax.reduce(scores, axis=1)
        elif self.manifest.target == "multi-label":  # The main label has the most data to go on.
            np.minimum(scores, scores[:, self.main or 0, None].copy(), out=scores)
        return scores
