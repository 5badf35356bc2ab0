"""Calibrate a trained model, and choose its threshold, on held-out rows."""

from dataclasses import replace

import numpy as np

from comity.arrays import Doubles, Floats
from comity.data.copies import group_copies
from comity.data.labelled import Labelled
from comity.evaluate.calibration import fit_softmax
from comity.evaluate.metrics import best_cut, macro_f1
from comity.models.manifest import Calibration
from comity.models.model import Model
from comity.text.normalise import normalise

_RIDGE = 2.0  # Toward leaving the logits as they are.
_LEAST_SCALE = 0.1  # So that a few unlucky rows cannot flatten the scores, or turn them round.
_ROWS_FOR_A_CUT, _GAIN_FOR_A_CUT = 20, 0.01


def calibrated(model: Model, held: Labelled) -> Model:
    """`model` comes with a calibration that changes nothing, and the `usual_threshold`."""
    prediction = model.predict(held.inputs, normalise(held.texts))
    groups = group_copies(held.texts)
    shares = 1 / np.bincount(groups)[groups]  # Copies of a text are one piece of evidence.
    manifest = replace(model.manifest, calibration=calibrate(prediction.logits, held, shares))
    model = model.with_manifest(manifest)
    if model.main is None:
        return model
    logits = model.calibrate(prediction.logits, prediction.languages)
    scores = model.strengths(logits, prediction.languages)
    threshold = choose_threshold(held.abusive, scores, manifest.threshold)
    return model.with_manifest(replace(manifest, threshold=threshold))


def usual_threshold(abusive: Floats) -> float:
    """Halfway between 0.5, best for accuracy, and the share of abuse, best for balanced recall."""
    known = abusive[~np.isnan(abusive)]
    return round(float(0.5 + known.mean()) / 2, 2) if len(known) else 0.5


def choose_threshold(abusive: Floats, scores: Floats, usual: float) -> float:
    """The best cut for macro-F1, where there are rows enough and it clearly beats the usual one."""
    known = ~np.isnan(abusive)
    truth, scores = abusive[known] == 1, scores[known]
    if min(truth.sum(), (~truth).sum()) < _ROWS_FOR_A_CUT:
        return usual
    best = round(float(np.clip(best_cut(truth, scores), 0.05, 0.95)), 3)
    gain = macro_f1(truth, scores >= best) - macro_f1(truth, scores >= usual)
    return best if gain >= _GAIN_FOR_A_CUT else usual


def calibrate(logits: Floats, held: Labelled, shares: Doubles) -> Calibration:
    """Platt's method for each label; for classes, one temperature and a shift for each."""
    scheme = held.scheme
    if scheme.target == "multi-class":
        clean = scheme.outputs.index(scheme.clean_class) if scheme.clean_class else None
        scale, *shifts = _fit(logits, held.targets, shares, pinned=clean)
        return Calibration([scale] * len(shifts), shifts)
    fits = []
    for column, targets in zip(logits.T, held.targets.T, strict=True):
        known = ~np.isnan(targets)
        pairs = np.c_[column, column][known], np.c_[1 - targets, targets][known]
        fits.append(_fit(*pairs, shares[known], pinned=0))
    return Calibration([fit[0] for fit in fits], [fit[2] for fit in fits])


def _fit(logits: Floats, targets: Floats, shares: Doubles, pinned: int | None) -> list[float]:
    """A scale, then a shift for each class. The `pinned` class keeps a logit of 0."""
    rows, classes = targets.shape
    counts = shares @ targets
    prior, ridge = np.eye(classes + 1)[0], np.full(classes + 1, _RIDGE)
    if np.count_nonzero(counts) < 2:
        return list(map(float, prior))
    features = np.dstack([logits, np.broadcast_to(np.eye(classes), (rows, classes, classes))])
    if pinned is not None:
        features[:, pinned] = 0
    smoothing = targets @ (1 / (counts[:, None] + 2))  # Platt's: few rows never prove certainty.
    soft = np.where(targets == 1, 1 - smoothing, smoothing / (classes - 1))
    fitted = fit_softmax(features, soft, shares, ridge, prior)
    if fitted[0] < _LEAST_SCALE:
        prior[0], ridge[0] = _LEAST_SCALE, 1e12
        fitted = fit_softmax(features, soft, shares, ridge, prior)
    return [round(float(value), 4) for value in fitted]
