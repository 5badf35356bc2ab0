"""Training. Importing this needs no Torch; `train` itself needs the `train` extra.

`run` takes a table through `dataset`, `augment`, `fitting`, `calibration` and `card`. `settings`
checks a kind's settings, `start` chooses how to go on from another model, and `correction/` adapts
one. `kinds/` has a trainer for each kind of model, built of the parts in `compact/` and `neural/`.
"""

from comity.train.run import Trained, train

__all__ = ["Trained", "train"]
