"""Compare kinds of model under the field's protocols."""

from comity.experiment.results import Results
from comity.experiment.run import experiment

__all__ = ["Results", "experiment"]
