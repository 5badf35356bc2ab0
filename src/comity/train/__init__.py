"""Training. Importing this needs no Torch; `train` itself needs the `train` extra."""

from comity.train.run import Trained, train

__all__ = ["Trained", "train"]
