import numpy as np
import pytest
from sklearn import metrics as reference
from sklearn.linear_model import LogisticRegression

from comity.evaluate import metrics
from comity.evaluate.calibration import fit_logistic


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_binary_metrics_equal_scikit_learn(rng):
    truth = rng.random(300) < 0.3
    scores = (rng.random(300) + truth / 3).round(1)
    predicted = scores > 0.7
    assert metrics.auc(truth, scores) == pytest.approx(reference.roc_auc_score(truth, scores))
    found = vars(metrics.figures(truth, predicted)) | {
        "accuracy": metrics.accuracy(truth, predicted)
    }
    for name in ("accuracy", "precision", "recall"):
        expected = getattr(reference, f"{name}_score")(truth, predicted)
        assert found[name] == pytest.approx(expected)


@pytest.mark.parametrize(("true_classes", "called_classes"), [(3, 3), (4, 2), (2, 4), (1, 1)])
def test_f1_equals_scikit_learn(rng, true_classes, called_classes):
    truth, predicted = rng.integers(true_classes, size=99), rng.integers(called_classes, size=99)
    parts = [metrics.figures(truth == each, predicted == each) for each in range(4)]
    weighted = metrics.average(parts, "f1", weighted=True)
    for kind, found in (("macro", metrics.macro_f1(truth, predicted)), ("weighted", weighted)):
        assert found == pytest.approx(reference.f1_score(truth, predicted, average=kind))
    expected = reference.confusion_matrix(truth, predicted, labels=range(4))
    assert metrics.confusion(truth, predicted, 4) == expected.tolist()


def test_undefined_metrics_are_none():
    assert metrics.auc([1, 1], [0.2, 0.9]) is None
    assert metrics.auc([], []) is None
    assert metrics.figures([1, 0], [0, 0]).precision is None
    assert metrics.figures([0, 0], [1, 0]).recall is None
    assert metrics.calibration_error([], []) is None


def test_best_cut_beats_every_other(rng):
    truth = rng.random(200) < 0.15
    scores = ((rng.random(200) + truth / 2) / 2).round(2)
    best = max(metrics.macro_f1(truth, scores >= cut) for cut in set(scores))
    assert metrics.macro_f1(truth, scores >= metrics.best_cut(truth, scores)) == best
    assert metrics.best_cut([1, 1], [0.1, 0.2]) == 0.5


def test_calibration_error():
    assert metrics.calibration_error([1, 0, 0, 0], [0.25] * 4) == 0
    assert metrics.calibration_error([0, 1], [1.0, 0.5]) == 0.75


def test_logistic_fit_equals_scikit_learn(rng):
    features, weights = rng.normal(size=(200, 3)), rng.random(200)
    targets = features @ [1, -2, 0] + rng.logistic(size=200) > 0
    other = LogisticRegression(C=0.5, fit_intercept=False, tol=1e-9).fit(features, targets, weights)
    assert fit_logistic(features, targets, weights, 2) == pytest.approx(other.coef_[0], abs=1e-4)


def test_logistic_fit_takes_soft_targets_and_a_prior():
    features = np.c_[np.linspace(-4, 4, 50), np.ones(50)]
    targets = 1 / (1 + np.exp(-features @ [0.5, 1]))
    assert fit_logistic(features, targets, ridge=0) == pytest.approx([0.5, 1], abs=1e-4)
    assert fit_logistic(features, targets, ridge=[1e9, 0], prior=[2, 0])[0] == pytest.approx(2)
    assert fit_logistic(features[:0], targets[:0], prior=[1, 3]).tolist() == [1, 3]


@pytest.mark.parametrize("prior", [None, [-50, 0]])
def test_logistic_fit_is_stable_on_separable_rows(prior):
    fitted = fit_logistic([[-30, 1], [-20, 1], [25, 1]], [0, 0, 1], ridge=0, prior=prior)
    assert np.isfinite(fitted).all()
    assert fitted[0] > 0
