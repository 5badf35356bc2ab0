"""Fit a correction's `Head`, and keep it where held-out rows show that it helps."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from comity.arrays import Doubles, Flags, Floats
from comity.data.labelled import Labelled
from comity.data.scheme import Scheme
from comity.data.splits import folds
from comity.evaluate.calibration import fit_logistic
from comity.models.correction import whole_words
from comity.models.head import TERMS, Head, terms
from comity.models.windowed import worst_windows
from comity.text.normalise import normalise
from comity.train.augment import with_pseudo_labels
from comity.train.correction.weights import Decisions
from comity.train.dataset import FEWEST_OF_A_CLASS
from comity.train.fitting import Fitted, fit_model
from comity.train.progress import stage
from comity.types import Report

Trainer = Callable[[Labelled, Report], Fitted]

_FEWEST_OF_A_SIDE, _FOLDS, _ENOUGH_HELD = 15, 5, 2000
_LANGUAGE_SHARE, _USUAL_LENGTHS = 0.01, 0.95
_STATES_COST = 10.0  # For states that are scaled to a total variance of 1.
_PRIOR, _RIDGE = np.array([0.5, 0.5, 0.25, 0]), np.array([3, 3, 3, 0.1])
_FLOORS = np.array([0.1, 0, 0, -np.inf])  # No opinion counts against, and the model's always does.
_WITHOUT_STATES = np.array([1, 1, 0, 1], np.float32)
_SURE = 1.28  # Standard errors: one-sided, at 10%.


def local_trainer(
    kind: str,
    settings: Mapping[str, object] = {},
    *,
    seed: int,
    start: str | None = None,
    unlabelled: Sequence[str] = (),
) -> Trainer:
    """Of the head's small model, which needs no calibration, since the mix is one."""

    def fit(rows: Labelled, report: Report) -> Fitted:
        none = rows.emptied()
        if unlabelled:
            first = fit_model(rows, none, kind, settings, seed=seed, start=start)
            rows = with_pseudo_labels(rows, unlabelled, first.model)
        return fit_model(rows, none, kind, settings, seed=seed, start=start, report=report)

    return fit


def fit_head(
    decisions: Decisions, rows: Flags, seed: int, network: Trainer | None, report: Report
) -> Head | None:
    """The small model is a `linear` one. A `network` takes its place, and is always kept."""
    reading, copies = decisions.reading, decisions.copies
    fewest = FEWEST_OF_A_CLASS if network else _FEWEST_OF_A_SIDE
    labels = [
        label
        for label, truth in decisions.truths.items()
        if all(len(np.unique(copies[rows & (truth == side)])) >= fewest for side in (0, 1))
    ]
    if not labels:
        return None
    trainer = network or local_trainer("linear", seed=seed)
    held_out = _validation_folds(decisions, rows, labels[-1], seed)[: 1 if network else None]
    stages = [stage(report, at, at + 1, len(held_out) + 1) for at in range(len(held_out) + 1)]

    def fit(taught: Flags, labels: Sequence[str], report: Report) -> tuple[Fitted, Floats]:
        """The small model, and for each label a linear probe of the encoder's states."""
        every = _with_labels(decisions, labels)
        taught = taught & ~np.isnan(every.targets).all(axis=1)
        local = trainer(every.only(taught), report)
        if reading.states is None:
            return local, np.zeros((len(labels), 1), np.float32)
        truths = np.where(taught, every.targets.T, np.nan)
        return local, np.stack([_direction(reading.states, truth) for truth in truths])

    opinions = np.zeros((len(rows), len(labels), TERMS), np.float32)
    for held, progress in zip(held_out, stages[:-1], strict=True):
        local, directions = fit(rows & ~held, labels, progress)
        logits = worst_windows(decisions.weigh_words(rows & ~held)[1], reading.windows)
        fold = decisions.data.only(held)
        states = None if reading.states is None else reading.states[held]
        read = fold.inputs, normalise(fold.texts), states
        opinions[held] = terms(decisions.base, logits[held], local.model, *read, directions)

    spoken = np.flatnonzero(np.bincount(reading.languages[rows]) >= _LANGUAGE_SHARE * rows.sum())
    judged = np.any(held_out, axis=0) & np.isin(reading.languages, spoken)
    mixes = {}
    for at, label in enumerate(labels):
        known = judged & ~np.isnan(truth := decisions.truths[label])
        own, truth = opinions[known, at], truth[known]
        mix = np.stack([_mix(own * _WITHOUT_STATES, truth), _mix(own, truth)])
        if network or _is_better(own @ mix[1], own[:, 0], truth, decisions.cut(label)):
            mixes[label] = mix
    if not mixes:
        return None
    local, directions = fit(rows, list(mixes), stages[-1])
    without = (reading.logits[rows & (decisions.truths[label] == 0)] for label in mixes)
    return Head(
        local.model,
        local.contents,
        [decisions.base.manifest.languages[at] for at in spoken],
        np.unique(whole_words(reading.features)[np.repeat(rows, np.diff(reading.words.firsts))]),
        np.stack([logits.max(axis=0, initial=0) for logits in without]),
        directions,
        np.array(list(mixes.values()), np.float32),
        max(int(np.quantile(np.diff(reading.words.firsts)[rows], _USUAL_LENGTHS)), 1),
    )


def _validation_folds(decisions: Decisions, rows: Flags, label: str, seed: int) -> list[Flags]:
    """Only as many folds of the `rows` as it takes to hold `_ENOUGH_HELD` out."""
    copies, numbers = decisions.copies[rows], np.full(len(rows), -1)
    count = min(_FOLDS, len(np.unique(copies)))
    numbers[rows] = folds(copies, decisions.truths[label][rows], k=count, seed=seed)
    needed = math.ceil(_ENOUGH_HELD * count / len(copies))
    return [numbers == number for number in range(min(count, needed))]


def _with_labels(decisions: Decisions, labels: Sequence[str]) -> Labelled:
    targets = np.column_stack([decisions.truths[label] for label in labels]).astype(np.float32)
    scheme = Scheme("multi-label" if labels[1:] else "binary", tuple(labels))
    return replace(decisions.data, targets=targets, scheme=scheme, languages=None, numbers=None)


def _direction(states: Floats, truth: Floats) -> Floats:
    """A logistic regression's weights, and then its bias."""
    from sklearn.linear_model import LogisticRegression

    known = ~np.isnan(truth)
    if len(np.unique(truth[known])) < 2:
        return np.zeros(states.shape[1] + 1, np.float32)
    states = states[known]  # The only copy.
    states -= (centre := states.mean(axis=0))
    states /= (scale := max(np.linalg.norm(states) / np.sqrt(len(states)), 1e-6))
    learner = LogisticRegression(C=_STATES_COST, max_iter=500)
    weights = learner.fit(states, truth[known]).coef_[0] / scale
    return np.append(weights, learner.intercept_[0] - weights @ centre).astype(np.float32)


def _mix(opinions: Floats, truth: Floats) -> Doubles:
    """A logistic regression, with each weight that falls under its floor held there."""
    prior, free = _PRIOR * opinions.any(axis=0), np.ones(TERMS, bool)
    weights = prior.copy() if len(truth) else _PRIOR.copy()
    while len(truth):
        ridge = np.where(free, _RIDGE, 1e6)
        weights = fit_logistic(opinions, truth, None, ridge, np.where(free, prior, _FLOORS))
        if not (low := free & (weights < _FLOORS)).any():
            break
        free &= ~low
    return np.asarray(np.maximum(weights, _FLOORS).round(3))


def _is_better(new: Doubles, old: Floats, truth: Floats, cut: float) -> bool:
    """A paired test of mistakes, in which a logit within 1 of the cut counts as part of one."""
    gains = np.subtract(*(np.clip((2 * truth - 1) * (each - cut), -1, 1) for each in (new, old)))
    return len(gains) > 1 and bool(gains.mean() > _SURE * gains.std() / np.sqrt(len(gains)))
