"""Metrics from 0 to 1. They equal scikit-learn's, but an undefined one is None."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray


@dataclass(frozen=True)
class Figures:
    """One class or label against the rest. `support` counts the rows that truly have it."""

    rows: int
    support: int
    precision: float | None
    recall: float | None
    f1: float | None
    auc: float | None


def figures(truth: ArrayLike, predicted: ArrayLike, scores: ArrayLike | None = None) -> Figures:
    truth, predicted = np.asarray(truth, bool), np.asarray(predicted, bool)
    hits, support, called = int((truth & predicted).sum()), int(truth.sum()), int(predicted.sum())
    return Figures(
        rows=len(truth),
        support=support,
        precision=_ratio(hits, called),
        recall=_ratio(hits, support),
        f1=_ratio(2 * hits, support + called),
        auc=None if scores is None else auc(truth, scores),
    )


def average(parts: Iterable[Figures], metric: str, weighted: bool = False) -> float | None:
    """The mean over what occurs or is predicted. An undefined AUC is left out; the rest count 0."""
    total = count = 0.0
    for part in parts:
        value = getattr(part, metric)
        if part.f1 is not None and (value is not None or metric != "auc"):
            weight = part.support if weighted else 1
            total, count = total + weight * (value or 0), count + weight
    return _ratio(total, count)


def accuracy(truth: ArrayLike, predicted: ArrayLike) -> float | None:
    right = np.asarray(truth) == np.asarray(predicted)
    return _ratio(int(right.sum()), len(right))


def false_alarms(truth: ArrayLike, predicted: ArrayLike) -> float | None:
    """The share of the harmless rows that are flagged. A `truth` of NaN is unknown."""
    return figures(np.asarray(truth) == 0, predicted).recall


def macro_f1(truth: ArrayLike, predicted: ArrayLike) -> float:
    """`truth` and `predicted` hold classes: flags, numbers or names. No rows give 0."""
    truth, predicted = np.asarray(truth), np.asarray(predicted)
    classes = np.union1d(truth, predicted)
    return average([figures(truth == each, predicted == each) for each in classes], "f1") or 0.0


def confusion(truth: ArrayLike, predicted: ArrayLike, classes: int) -> list[list[int]]:
    """A row for each true class and a column for each predicted one, by their numbers."""
    pairs = np.asarray(truth, np.intp) * classes + np.asarray(predicted, np.intp)
    counts: list[list[int]] = np.bincount(pairs, minlength=classes**2).reshape(classes, -1).tolist()
    return counts


def auc(truth: ArrayLike, scores: ArrayLike) -> float | None:
    """The area under the ROC curve, which needs both classes."""
    _, positives, negatives = _by_score(truth, scores)
    beaten = negatives.cumsum() - negatives / 2
    return _ratio(positives @ beaten, positives.sum() * negatives.sum())


def best_cut(truth: ArrayLike, scores: ArrayLike) -> float:
    """The cut at which `scores >= cut` has the best macro-F1: midway between two scores."""
    levels, positives, negatives = _by_score(truth, scores)
    if len(levels) < 2 or not positives.any() or not negatives.any():
        return 0.5
    missed, passed = positives.cumsum()[:-1], negatives.cumsum()[:-1]
    caught, errors = positives.sum() - missed, missed + negatives.sum() - passed
    best = np.argmax(caught / (2 * caught + errors) + passed / (2 * passed + errors))
    return float(levels[best : best + 2].mean())


def calibration_error(truth: ArrayLike, scores: ArrayLike) -> float | None:
    """The mean gap between score and outcome, over ten bins of equal width."""
    truth, scores = np.asarray(truth, float), np.asarray(scores, float)
    gaps = np.bincount(np.clip(scores * 10, 0, 9).astype(int), scores - truth)
    return _ratio(np.abs(gaps).sum(), len(scores))


def _by_score(truth: ArrayLike, scores: ArrayLike) -> tuple[NDArray[np.float64], ...]:
    """The distinct scores in rising order, with the positives and the negatives at each."""
    levels, places = np.unique(np.asarray(scores, float), return_inverse=True)
    positives = np.bincount(places, np.asarray(truth, bool)).astype(float)
    return levels, positives, np.bincount(places) - positives


def _ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


def span_f1(truth: Iterable[Sequence[int]], found: Iterable[Sequence[int]]) -> float:
    """The F1 of one text's characters, from [start, end) pairs. No spans on either side give 1."""
    wanted, marked = ({at for span in spans for at in range(*span)} for spans in (truth, found))
    return 2 * len(wanted & marked) / (len(wanted) + len(marked)) if wanted or marked else 1.0
