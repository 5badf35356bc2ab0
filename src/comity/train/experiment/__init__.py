"""Compare kinds of model under the field's protocols."""

from comity.train.experiment.results import Results
from comity.train.experiment.run import experiment

__all__ = ["Results", "experiment"]
