"""Fit the `linear` kind: weighted character and word n-grams, and one of four learners."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from scipy.sparse import csr_array
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.naive_bayes import MultinomialNB
from sklearn.svm import LinearSVC
from sklearn.utils.extmath import row_norms

from comity.arrays import Flags, Floats, Ints
from comity.data.labelled import Labelled
from comity.errors import InputError
from comity.models.grams import BUCKETS, check_longest, hash_grams
from comity.models.kinds.linear import LEAST_SQUARE, Weights, rows_of
from comity.train.fitting import TrainingRun
from comity.types import Report

_USUAL_COST = {"logistic": 4.0, "svm": 0.3, "naive-bayes": 3.0, "passive-aggressive": 0.1}
_SVM_SCALE = 3.0  # About what turns a margin into a logit, where few rows are held out to tell.
_SMOOTHING = 0.3
_SMALL_TABLE = 2000
_MOST_FOR_LIBLINEAR = 25_000_000  # Amounts. It copies each into 24 bytes, and SGD copies none.


@dataclass(frozen=True)
class Settings:
    learner: Literal["logistic", "svm", "naive-bayes", "passive-aggressive"] = "svm"
    weighting: Literal["bayes", "tfidf"] = "bayes"
    characters: int = 5
    words: int = 2
    fewest_texts: int | None = None
    cost: float | None = None
    balanced: bool = False

    def __post_init__(self) -> None:
        check_longest(self.characters, self.words)
        if 0 in (self.cost, self.fewest_texts):
            raise InputError("cost and fewest_texts must be over 0")


def fit(job: TrainingRun, settings: Settings) -> dict[str, bytes]:
    return fit_weights(job.training, settings, job.seed, job.report).saved()


def fit_weights(
    data: Labelled,
    settings: Settings,
    seed: int,
    report: Report = lambda done, total: None,
) -> Weights:
    """Each output is learnt against the rest, from the rows that know it."""
    texts, targets = data.texts, data.targets
    copies = 2 if data.originals else 1  # A noisy copy is no second piece of evidence.
    fewest = settings.fewest_texts or (2 if len(texts) > copies * _SMALL_TABLE else 1)
    cost = (settings.cost or _USUAL_COST[settings.learner]) / copies
    buckets, matrix = _count(texts, settings, (fewest - 1) * copies + 1)
    outputs = targets.shape[1]
    table = np.zeros((len(buckets) + 1, outputs, 2), np.float32)
    bias = np.zeros(outputs, np.float32)
    for output, column in enumerate(targets.T):
        report(output, outputs)
        known = ~np.isnan(column)
        truth = column[known] == 1
        if truth.all() or not truth.any():
            bias[output] = np.log((truth.sum() + 1) / ((~truth).sum() + 1))
            continue
        rows = matrix if known.all() else matrix[known]
        scales = _scales(rows, truth, settings.weighting, copies * _SMOOTHING)
        weights, bias[output] = _learn(_scaled(rows, scales), truth, settings, cost, seed)
        table[:, output] = np.c_[weights * scales, scales**2]
    return Weights(np.array([settings.characters, settings.words], np.int32), buckets, table, bias)


def _count(texts: Sequence[str], settings: Settings, fewest: int) -> tuple[Ints, csr_array]:
    """The buckets worth keeping, and the texts' amounts of them, after an empty column."""
    frequencies = np.zeros(BUCKETS, np.int32)
    for part in hash_grams(texts, settings.characters, settings.words):
        np.add.at(frequencies, part.buckets, np.int32(1))
    buckets = np.flatnonzero(frequencies >= fewest).astype(np.int32)
    rows, total = rows_of(buckets), int(frequencies[buckets].sum())
    amounts, columns = np.empty(total, np.float32), np.empty(total, np.int32)
    firsts = [0]
    for part in hash_grams(texts, settings.characters, settings.words):  # Again, to spare memory.
        kept = np.flatnonzero(own := rows[part.buckets])
        place = slice(firsts[-1], firsts[-1] + len(kept))
        amounts[place], columns[place] = part.amounts[kept], own[kept]
        firsts += (place.start + kept.searchsorted(part.firsts[1:])).tolist()
    shape = len(texts), len(buckets) + 1
    return buckets, csr_array((amounts, columns, np.array(firsts, np.int32)), shape=shape)


def _scales(rows: csr_array, truth: Flags, weighting: str, smoothing: float) -> Floats:
    """Inverse document frequency, or the size of naive Bayes' log ratio between the two sides."""
    present = csr_array((np.ones_like(rows.data), rows.indices, rows.indptr), shape=rows.shape)
    sides = present.T @ np.c_[truth, ~truth].astype(np.float32)
    frequencies = sides.sum(axis=1)
    if weighting == "tfidf":
        scales = 1 + np.log((1 + len(truth)) / (1 + frequencies))
    else:
        shares = (sides + smoothing) / (sides + smoothing).sum(axis=0)
        scales = np.abs(np.log(shares[:, 0] / shares[:, 1]))
    return np.where(frequencies > 0, scales, 0).astype(np.float32)


def _scaled(rows: csr_array, scales: Floats) -> csr_array:
    values = scales[rows.indices]
    values *= rows.data
    scaled = csr_array((values, rows.indices, rows.indptr), shape=rows.shape)
    values /= np.repeat(np.sqrt(row_norms(scaled, True) + LEAST_SQUARE), np.diff(rows.indptr))
    return scaled


def _learn(
    rows: csr_array, truth: Flags, settings: Settings, cost: float, seed: int
) -> tuple[Floats, float]:
    if settings.learner == "naive-bayes":
        bayes = MultinomialNB(alpha=1 / cost, fit_prior=not settings.balanced).fit(rows, truth)
        return np.diff(bayes.feature_log_prob_, axis=0)[0], np.diff(bayes.class_log_prior_)[0]
    shared: dict[str, Any] = {
        "random_state": seed,
        "class_weight": "balanced" if settings.balanced else None,
    }
    logistic = settings.learner == "logistic"
    if settings.learner == "passive-aggressive":
        learner = SGDClassifier(
            "hinge", penalty=None, learning_rate="pa1", eta0=cost, max_iter=5, tol=None, **shared
        )
    elif rows.nnz > _MOST_FOR_LIBLINEAR:
        learner = SGDClassifier(
            "log_loss" if logistic else "modified_huber",  # A squared hinge, of bounded slope.
            alpha=1 / (cost * len(truth)),
            learning_rate="constant",
            eta0=0.5 if logistic else 0.05,
            average=len(truth),
            max_iter=6,
            tol=None,
            **shared,
        )
    elif logistic:
        learner = LogisticRegression(C=cost, solver="liblinear", dual=True, tol=0.1, **shared)
    else:
        learner = LinearSVC(C=cost, dual=True, tol=0.1, **shared)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        learner.fit(rows, truth)
    scale = 1 if logistic else _SVM_SCALE
    return scale * learner.coef_[0], scale * learner.intercept_[0]
