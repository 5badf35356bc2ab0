"""Fit the `trees` kind: gradient boosting or a random forest over the named features."""

import json
from dataclasses import dataclass
from typing import Literal

import lightgbm
import numpy as np

from comity.arrays import Floats
from comity.data.copies import group_copies
from comity.data.labelled import Labelled
from comity.data.numbers import numbers_of
from comity.errors import InputError
from comity.features.extract import Extractor, Options
from comity.models.kinds.linear import Linear
from comity.models.kinds.trees import (
    BOOSTER,
    COLUMNS,
    FEATURES,
    LINEAR,
    NGRAM_FEATURES,
    ngram_features,
)
from comity.report.markdown import table
from comity.train.fitting import TrainingRun
from comity.train.kinds import linear
from comity.wording import listed

_FOLDS, _PATIENCE, _ROWS_TO_STOP_ON = 5, 30, 200
_LINEAR = (
    linear.Settings(),
    # This one remembers rare phrases, and so knows a near copy of a training row.
    linear.Settings("naive-bayes", "tfidf", characters=0, words=3, fewest_texts=1, cost=30),
)


@dataclass(frozen=True)
class Settings(Options):
    learner: Literal["boosting", "forest"] = "boosting"
    trees: int = 300
    leaves: int | None = None
    rate: float = 0.05
    ngrams: bool = True
    columns: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (self.trees and self.rate and (self.leaves is None or 2 <= self.leaves <= 10_000)):
            raise InputError("trees and rate must be over 0, and leaves from 2 to 10,000")


def fit(job: TrainingRun, settings: Settings) -> dict[str, bytes]:
    empty = np.isnan(numbers_of(job.training.inputs, settings.columns)).all(axis=0)
    if missing := np.compress(empty, settings.columns).tolist():
        raise InputError(
            f"No row has a number in {listed(missing)}: name numeric columns other than the labels"
        )
    extractor = Extractor.learn(job.training.texts, settings, job.seed)
    files = {FEATURES: extractor.to_json(), COLUMNS: json.dumps(settings.columns).encode()}
    texts, count = job.training.inputs + job.held.inputs, len(job.training.texts)
    outputs, named = job.manifest.outputs, extractor.names
    names = [*named, *settings.columns]
    steps, done, frames = 3 * len(texts), 0, []
    for frame in extractor.batches(texts):
        frames.append(frame.to_numpy().astype(np.float32))
        job.report(done := done + frame.height, steps)
    parts = [np.vstack(frames), numbers_of(texts, settings.columns)]
    if settings.ngrams:
        learnt, weights = _ngrams(job)
        parts.append(learnt)
        files |= weights
        names += [f"{name} ({output})" for name in NGRAM_FEATURES for output in outputs]
    rows, targets = np.hstack(parts), np.vstack([job.training.targets, job.held.targets])
    held = np.arange(len(rows)) >= count
    if settings.columns:  # Each row comes again without them, to be scored from its text alone.
        bare = rows.copy()
        bare[:, len(named) : len(named) + len(settings.columns)] = np.nan
        rows, targets, held = np.vstack([rows, bare]), np.tile(targets, (2, 1)), np.tile(held, 2)

    gains = np.zeros(len(names))
    for output, column in enumerate(targets.T):
        job.report(len(texts) * (2 + output / len(outputs)), steps)
        known = ~np.isnan(column)
        training, stopping = ((rows[kept], column[kept]) for kept in (known & ~held, known & held))
        booster = _grow(training, stopping, settings, job.seed)
        files[BOOSTER.format(output)] = booster.model_to_string().encode()
        gains += booster.feature_importance("gain")
    job.sections["Importances"] = _importances(names, gains.tolist())
    if topics := list(extractor.topics.top_words().items()):
        job.sections["Topics"] = table(("Topic", "Words"), topics)
    return files


def _ngrams(job: TrainingRun) -> tuple[Floats, dict[str, bytes]]:
    """A training row's n-gram features come from a model that saw no copy of it."""

    def learn(rows: Labelled) -> list[Linear]:
        return [Linear(linear.fit_weights(rows, s, job.seed)) for s in _LINEAR]

    data = job.training
    groups = group_copies(data.originals or data.texts)
    folds = np.random.default_rng(job.seed).permutation(groups.max() + 1)[groups] % _FOLDS
    learnt = np.zeros((len(groups), len(NGRAM_FEATURES) * data.targets.shape[1]), np.float32)
    for fold in np.unique(folds):
        job.report(1 + fold / _FOLDS, 3)
        own = folds == fold
        learnt[own] = ngram_features(data.only(own).texts, *learn(data.only(~own)))
    models = learn(data)
    if job.held.texts:
        learnt = np.vstack([learnt, ngram_features(job.held.texts, *models)])
    files: dict[str, bytes] = {}
    for name, model in zip(LINEAR, models, strict=True):
        files |= model.weights.saved(name)
    return learnt, files


def _grow(
    training: tuple[Floats, Floats], held: tuple[Floats, Floats], settings: Settings, seed: int
) -> lightgbm.Booster:
    if not len(training[1]):  # Every row that knows the label was held out.
        training = held
    forest = settings.learner == "forest"
    parameters = {
        "objective": "regression" if forest else "binary",  # A forest's leaves hold class shares.
        "boosting": "rf" if forest else "gbdt",
        "num_leaves": settings.leaves or (127 if forest else 15),
        "learning_rate": settings.rate,
        "min_data_in_leaf": int(np.clip(len(training[1]) // 50, 1, 10 if forest else 40)),
        "min_data_in_bin": 1,
        "lambda_l2": 0 if forest else 1,
        "bagging_fraction": 0.632 if forest else 0.8,
        "bagging_freq": 1,
        "feature_fraction_bynode": 0.2 if forest else 0.5,
        "seed": seed % 2**31,
        "num_threads": 1,
        "deterministic": True,
        "force_col_wise": True,
        "verbosity": -1,
    }
    stops = not forest and len(held[1]) >= _ROWS_TO_STOP_ON
    return lightgbm.train(
        parameters,
        lightgbm.Dataset(*training),
        settings.trees,
        valid_sets=[lightgbm.Dataset(*held)] if stops else None,
        callbacks=[lightgbm.early_stopping(_PATIENCE, verbose=False)] if stops else None,
    )


def _importances(names: list[str], gains: list[float]) -> str:
    ranked = sorted(zip(names, gains, strict=True), key=lambda pair: -pair[1])
    shares = [(name, gain / sum(gains)) for name, gain in ranked if gain]
    return "Each feature's share of the gain of all splits. Unused ones are left out.\n\n" + table(
        ("Feature", "Importance"), shares
    )
