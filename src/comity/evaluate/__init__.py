"""Measuring a model on labelled rows, and choosing its thresholds."""

from comity.evaluate.measure import Evaluation, Metrics
from comity.evaluate.run import evaluate
from comity.evaluate.tuning import Tuning, tune

__all__ = ["Evaluation", "Metrics", "Tuning", "evaluate", "tune"]
