"""Measuring a model on labelled rows."""

from comity.evaluate.measure import Evaluation, Metrics
from comity.evaluate.run import evaluate

__all__ = ["Evaluation", "Metrics", "evaluate"]
