"""Fit a `Correction` to decisions: a sparse logistic regression on top of a model's own logits."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, minimize

from comity.arrays import Codes, Doubles, Flags, Floats, Ints, Places, logit
from comity.data.copies import group_copies
from comity.data.labelled import Labelled
from comity.kernels import kernel
from comity.models import correction
from comity.models.corrected import Corrected
from comity.models.correction import Correction, Entries
from comity.models.features import Features, Windows
from comity.models.head import Head
from comity.models.model import Model
from comity.models.windowed import WindowPrediction

LASSO, RIDGE = 0.5, 0.1
AGREEMENT = 0.8  # Where model and decision agree, the target is this far toward the model's score.
_MARGIN = 1.0  # In logits: how far past the threshold a decided text is put.
_ROUNDS, _STEPS = 3, 50


class _Design(NamedTuple):
    """The design matrix, of each hash's share in each window, as its two far smaller factors."""

    words: tuple[Ints, Ints, Ints, Floats]  # Each word's id; each window's start, size and share.
    grams: sparse.csr_array  # A row for each distinct word, and a column for each hash.

    def logits(self, weights: Doubles) -> Doubles:
        return _by_window(self.grams @ weights, *self.words)

    def gradient(self, errors: Doubles) -> Doubles:
        return np.asarray(_by_word(errors, *self.words, self.grams.shape[0]) @ self.grams)


class Decisions:
    """Rows that a model has read once, so that a correction can be fitted to any of them.

    The outputs of the data's scheme must be labels of the model.
    """

    def __init__(self, base: Model, data: Labelled, reading: WindowPrediction) -> None:
        self.base, self.data, self.truths = base, data, _decided(base, data)
        self.reading, self.copies = reading, group_copies(data.originals or data.texts)
        features, windows = reading.features, reading.windows
        self._reach = max(int(np.quantile(windows.sizes[~windows.close_ups], 0.75)), 4)
        self._hashes, self._design = _design(features, windows, self._reach)
        outputs = len(base.manifest.outputs)
        self._none = Entries(np.zeros(0, np.uint32), np.zeros((0, outputs), np.float32))

    def cut(self, label: str) -> float:
        manifest = self.base.manifest
        return logit(manifest.threshold) if label == manifest.main_label else 0

    def weigh_words(self, rows: Flags) -> tuple[Entries, Floats]:
        """The n-grams' weights that these rows teach, and all windows' logits under them."""
        grams, logits = self._none, self.reading.window_logits.copy()
        for label, truth in self._among(rows).items():
            odds, moved = self.base.odds(logits, label), self.base.outputs_under(label)
            windows, cut = self.reading.windows, self.cut(label)
            weights = _fit(self._design, odds.astype(float), windows, truth, cut)
            logits += np.outer(self._design.logits(weights), moved).astype(np.float32)
            grams = grams.plus(_entries(self._hashes, weights, moved))
        return grams, logits

    def corrected(self, rows: Flags, head: Head | None) -> Corrected:
        base, windows, exact = self.base, self.reading.windows, self._none
        grams, logits = self.weigh_words(rows)
        if head:
            logits = head.rescore(base, self.data.inputs, self.reading, logits)
        keys = correction.window_hashes(self.reading.features, windows)
        for label, truth in self._among(rows).items():
            over, moved = base.odds(logits, label) - self.cut(label), base.outputs_under(label)
            shifts = _shortfalls(over.astype(float), windows, truth[_owners(windows)], keys)
            logits += np.outer(shifts, moved).astype(np.float32)
            exact = exact.plus(_entries(keys, shifts, moved))
        manifest, values = base.manifest, self.data.scheme
        if values.target == "binary" and values.outputs == (manifest.main_label,):
            manifest = replace(manifest, positive=[*values.positive], negative=[*values.negative])
        return Corrected(base.with_manifest(manifest), Correction(grams, exact, self._reach), head)

    def _among(self, rows: Flags) -> dict[str, Floats]:
        return {label: np.where(rows, truth, np.nan) for label, truth in self.truths.items()}


def _decided(base: Model, data: Labelled) -> dict[str, Floats]:
    """Each label's decisions, the main label's last. Any other label implies it."""
    decided = dict(zip(data.scheme.outputs, data.targets.T, strict=True))
    if main := base.manifest.main_label:
        stated = decided.pop(main, np.full(len(data.texts), np.nan, np.float32))
        decided[main] = np.where((data.targets == 1).any(axis=1), 1, stated)
    return {label: truth for label, truth in decided.items() if not np.isnan(truth).all()}


def _design(features: Features, windows: Windows, reach: int) -> tuple[Codes, _Design]:
    hashes, columns = np.unique(features.hashes, return_inverse=True)
    shares = correction.gram_shares(features, np.arange(len(columns)))[1]
    shape = len(features.bounds) - 1, len(hashes)
    grams = sparse.csr_array((shares, columns.astype(np.int32), features.bounds), shape, float)
    words = features.ids, windows.starts, windows.sizes, correction.window_shares(windows, reach)
    return hashes, _Design(words, grams)


def _fit(design: _Design, odds: Doubles, windows: Windows, truth: Floats, cut: float) -> Doubles:
    """A text scores as its worst window does. The weights are a positive less a negative part."""
    known = np.flatnonzero(~np.isnan(truth))
    before, targets = odds[_worst(odds, windows.firsts)[known]], truth[known].astype(float)
    agreed = (before >= cut) == (targets == 1)
    targets += AGREEMENT * agreed * (1 / (1 + np.exp(-before)) - targets)

    def errors_of(logits: Doubles) -> tuple[float, Doubles]:
        worst, errors = _worst(logits, windows.firsts)[known], np.zeros(len(logits))
        losses = np.logaddexp(0, logits[worst])
        errors[worst] = np.exp(logits[worst] - losses) - targets
        return losses.sum() - targets @ logits[worst], errors

    def loss(parts: Doubles, columns: _Design) -> tuple[float, Doubles]:
        own = np.subtract(*np.split(parts, 2))
        misfit, errors = errors_of(odds + columns.logits(own))
        gradient = columns.gradient(errors) + RIDGE * own
        penalty = LASSO * parts.sum() + RIDGE / 2 * own @ own
        return misfit + penalty, np.r_[gradient, -gradient] + LASSO

    weights = np.zeros(design.grams.shape[1])
    for _ in range(_ROUNDS):  # Only a weight whose gradient outweighs its penalty can leave 0.
        gradient = design.gradient(errors_of(odds + design.logits(weights))[1])
        if len(used := np.flatnonzero((np.abs(gradient) > LASSO) | (weights != 0))):
            start = np.r_[weights[used], -weights[used]].clip(0)
            fitted = minimize(
                loss,
                start,
                args=(design._replace(grams=design.grams[:, used]),),
                jac=True,
                method="L-BFGS-B",
                bounds=Bounds(0),
                options={"maxiter": _STEPS, "ftol": 1e-5},
            )
            weights[used] = np.subtract(*np.split(fitted.x, 2))
    return np.where(np.abs(weights) < 0.01, 0, weights)


def _shortfalls(over: Doubles, windows: Windows, truth: Floats, keys: Codes) -> Doubles:
    """The shifts that give each decided text its own verdict. Copies go by their majority."""
    is_worst = np.isin(np.arange(len(over)), _worst(over, windows.firsts))
    counted = (truth == 0) | ((truth == 1) & is_worst)
    _, groups = np.unique(keys, return_inverse=True)
    votes = np.bincount(groups, np.where(counted, 2 * truth - 1, 0))[groups]
    wrong = counted & (windows.sizes > 0) & np.where(truth == 1, over < 0, over >= 0)
    return np.where(wrong & (votes * (2 * truth - 1) > 0), np.sign(votes) * _MARGIN - over, 0)


def _entries(hashes: Codes, weights: Doubles, moved: Flags) -> Entries:
    """The weights that are not 0, and of those that share a hash, the largest."""
    order = np.argsort(-np.abs(weights), kind="stable")[: np.count_nonzero(weights)]
    kept, firsts = np.unique(hashes[order], return_index=True)
    return Entries(kept, np.outer(weights[order[firsts]], moved).astype(np.float32))


def _owners(windows: Windows) -> Places:
    return np.repeat(np.arange(len(windows.firsts) - 1), np.diff(windows.firsts))


@kernel
def _worst(logits: Doubles, firsts: Ints) -> Places:
    worst = np.empty(len(firsts) - 1, np.intp)
    for text in range(len(worst)):
        worst[text] = firsts[text]
        for window in range(firsts[text], firsts[text + 1]):
            if logits[window] > logits[worst[text]]:
                worst[text] = window
    return worst


@kernel
def _by_window(values: Doubles, ids: Ints, starts: Ints, sizes: Ints, shares: Floats) -> Doubles:
    sums = np.empty(len(starts))
    for window in range(len(starts)):
        total = 0.0
        for word in range(starts[window], starts[window] + sizes[window]):
            total += values[np.uint64(ids[np.uint64(word)])]  # Unsigned, to spare a check.
        sums[window] = total * shares[window]
    return sums


@kernel
def _by_word(
    values: Doubles, ids: Ints, starts: Ints, sizes: Ints, shares: Floats, distinct: int
) -> Doubles:
    """Only a text's worst window has an error, so most are passed over."""
    sums = np.zeros(distinct)
    for window in range(len(starts)):
        if values[window]:
            for word in range(starts[window], starts[window] + sizes[window]):
                sums[ids[word]] += values[window] * shares[window]
    return sums
