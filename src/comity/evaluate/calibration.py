"""Small logistic regressions, which turn logits into probabilities."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Doubles = NDArray[np.float64]
_MOST_STEPS, _MOST_HALVINGS = 100, 50
_LEAST_RIDGE = 1e-8  # Keeps the answer finite on separable rows and repeated columns.


def fit_logistic(
    features: ArrayLike,
    targets: ArrayLike,
    weights: ArrayLike | None = None,
    ridge: ArrayLike = 1e-3,
    prior: ArrayLike | None = None,
) -> Doubles:
    """A coefficient for each column of `features`; add a column of ones for an intercept.

    `targets` run from 0 to 1. The loss is the weighted sum, not the mean, of the cross-entropies,
    plus `ridge / 2 * (coefficient - prior) ** 2`. Those two are one number, or one for each column.
    """
    features, targets = np.asarray(features, float), np.asarray(targets, float)
    both = np.stack([np.zeros_like(features), features], axis=1)
    return fit_softmax(both, np.column_stack([1 - targets, targets]), weights, ridge, prior)


def fit_softmax(
    features: Doubles,
    targets: Doubles,
    weights: ArrayLike | None = None,
    ridge: ArrayLike = 1e-3,
    prior: ArrayLike | None = None,
) -> Doubles:
    """The same for classes, whose logits are `features[row, class] @ coefficients`."""
    rows, _, size = features.shape
    shares = (np.ones(rows) if weights is None else np.asarray(weights, float))[:, None]
    pull = np.maximum(np.zeros(size) + np.asarray(ridge, float), _LEAST_RIDGE)
    centre = np.zeros(size) + np.asarray(0 if prior is None else prior, float)

    def measure(coefficients: Doubles) -> tuple[float, Doubles]:
        logs = features @ coefficients
        logs -= np.logaddexp.reduce(logs, axis=1, keepdims=True)
        loss = pull @ (coefficients - centre) ** 2 / 2 - (shares * targets * logs).sum()
        return float(loss), np.exp(logs)

    best: Doubles = centre
    loss, chances = measure(best)
    for _ in range(_MOST_STEPS):
        spread = features - np.einsum("rc,rcf->rf", chances, features)[:, None]
        slope = pull * (best - centre) - np.einsum("rc,rcf->f", shares * targets, spread)
        curve = np.einsum("rcf,rcg->fg", (shares * chances)[..., None] * spread, spread)
        step = np.linalg.solve(curve + np.diag(pull + 1e-12 * curve.diagonal()), slope)
        if slope @ step < 1e-12:
            break
        for _ in range(_MOST_HALVINGS):  # A whole Newton step overshoots on confident mistakes.
            lower, moved = measure(best - step)
            if lower < loss:
                best, loss, chances = best - step, lower, moved
                break
            step /= 2
        else:
            break
    return best
