"""Training. Importing this needs no Torch; `train` itself needs the `train` extra."""

from comity.train.run import KINDS, Trained, train

__all__ = ["KINDS", "Trained", "train"]
