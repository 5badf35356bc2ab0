"""Turn logits into probabilities, by small logistic regressions or for other class shares."""

import numpy as np
from numpy.typing import ArrayLike

from comity.arrays import Doubles

_LEAST_RIDGE = 1e-8  # Keeps the answer finite on separable rows and repeated columns.
_SHIFT_ROUNDS = 200


def under_label_shift(probabilities: ArrayLike, shares: ArrayLike) -> Doubles:
    """Each row's probability of each class, where the classes have other `shares` than in training.

    The new shares are estimated from the probabilities alone, by EM (Saerens and others, 2002).
    """
    shifted = np.asarray(probabilities, float)
    likelihoods = shifted / np.maximum(shares, 1e-9)
    for _ in range(_SHIFT_ROUNDS):
        shifted = likelihoods * shifted.mean(axis=0)
        shifted /= shifted.sum(axis=1, keepdims=True)
    return shifted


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
    from scipy.optimize import minimize  # A bare install imports this module, and lacks SciPy.

    rows, _, size = features.shape
    shares = (np.ones(rows) if weights is None else np.asarray(weights, float))[:, None]
    penalty = np.maximum(np.zeros(size) + np.asarray(ridge, float), _LEAST_RIDGE)
    centre = np.zeros(size) + np.asarray(0 if prior is None else prior, float)

    def logs_at(shift: Doubles) -> Doubles:
        logits = features @ (centre + shift)
        return np.asarray(logits - np.logaddexp.reduce(logits, axis=1, keepdims=True))

    def loss(shift: Doubles) -> tuple[float, Doubles]:
        logs = logs_at(shift)
        gradient = np.einsum("rc,rcf->f", shares * (np.exp(logs) - targets), features)
        return penalty @ shift**2 / 2 - (shares * targets * logs).sum(), penalty * shift + gradient

    def hessian(shift: Doubles) -> Doubles:
        probabilities = np.exp(logs_at(shift))
        spread = features - np.einsum("rc,rcf->rf", probabilities, features)[:, None]
        weighed = (shares * probabilities)[..., None] * spread
        return np.asarray(np.einsum("rcf,rcg->fg", weighed, spread) + np.diag(penalty))

    found = minimize(loss, np.zeros(size), (), "trust-exact", jac=True, hess=hessian, tol=1e-7)
    return np.asarray(centre + found.x)
