"""River's Hoeffding tree and adaptive forest. They stay in memory, as River saves by pickle."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

import numpy as np

from comity.arrays import Floats
from comity.data.labelled import Labelled
from comity.errors import InputError, needs_extra
from comity.models.kinds.linear import Linear
from comity.models.occlusion import Occlusion
from comity.train.fitting import Fitted, TrainingRun, finished, manifest_of
from comity.train.kinds import stream
from comity.train.settings import build_settings
from comity.types import Report

with needs_extra("train", "Training"):
    from river.forest import ARFClassifier
    from river.tree import HoeffdingTreeClassifier

    from comity.features.extract import Extractor, Options

ONLINE_KINDS = ("hoeffding-tree", "adaptive-forest")
_LEAST_CHANCE, _FEATURES_TRIED = 1e-3, 15


@dataclass(frozen=True)
class Settings(Options):
    """With `ngrams`, the score of a `stream` model that learns alongside is a feature too."""

    order: Literal["shuffled", "file"] = "shuffled"
    ngrams: bool = True
    trees: int = 10
    grace: int = 50

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (self.trees and self.grace):
            raise InputError("trees and grace must be over 0")


def fit_online(
    training: Labelled,
    held: Labelled,
    kind: str,
    settings: Mapping[str, object] = {},
    *,
    seed: int = 0,
    report: Report = lambda done, total: None,
) -> Fitted:
    """Like `fit_model`, for one of `ONLINE_KINDS`. The result has no `contents` to write."""
    chosen = build_settings(Settings, kind, settings)
    job = TrainingRun(training, held, manifest_of(kind, kind, training), seed, report=report)
    scorer = _Scorer(job, chosen)
    texts, targets = stream.in_order(job, chosen.order)
    section = stream.prequential_section(scorer.learn(texts, targets), targets, job.manifest.target)
    model = finished(Occlusion(job.manifest, scorer), job)
    return Fitted(model, {}, asdict(chosen), {stream.TITLE: section})


class _Scorer:
    """A learner for each output, against the rest."""

    def __init__(self, job: TrainingRun, settings: Settings) -> None:
        self._extractor = Extractor.learn(job.training.texts, settings, job.seed)
        self._ngrams, self._report = settings.ngrams, job.report
        self._linear: Linear | None = None
        self._learners: list[Any] = [
            ARFClassifier(
                settings.trees,
                max_features=_FEATURES_TRIED,
                grace_period=settings.grace,
                seed=job.seed,
            )
            if job.manifest.kind == "adaptive-forest"
            else HoeffdingTreeClassifier(grace_period=settings.grace, delta=0.01)
            for _ in job.manifest.outputs
        ]

    def learn(self, texts: Sequence[str], targets: Floats) -> Floats:
        """Gives the logits that each row had just before it was learnt."""
        rows = self._extractor.frame(texts).to_numpy()
        if self._ngrams:
            beside = stream.Learner(targets.shape[1], stream.Settings())
            rows = np.c_[rows, beside.learn(texts, targets)]
            self._linear = Linear(beside.weights)
        logits = np.empty_like(targets)
        for at, row in enumerate(rows):
            features = dict(enumerate(row.tolist()))
            logits[at] = self._logits(features)
            for learner, target in zip(self._learners, targets[at], strict=True):
                if not np.isnan(target):
                    learner.learn_one(features, bool(target))
            self._report(at + 1, len(rows))
        return logits

    def __call__(self, texts: Sequence[str]) -> Floats:
        rows = self._extractor.frame(texts).to_numpy()
        if self._linear:
            rows = np.c_[rows, self._linear(texts)]
        return np.array([self._logits(dict(enumerate(row))) for row in rows.tolist()], np.float32)

    def _logits(self, features: dict[int, float]) -> list[float]:
        guesses = (learner.predict_proba_one(features) for learner in self._learners)
        return [
            np.log((each.get(True, 0) + _LEAST_CHANCE) / (each.get(False, 0) + _LEAST_CHANCE))
            for each in guesses
        ]
