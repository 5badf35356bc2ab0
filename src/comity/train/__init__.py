"""Training. Importing this needs no Torch; `train` itself needs the `train` extra.

`run` takes a table through `dataset`, `augment`, `fitting`, `calibration` and `card`. `settings`
checks a kind's settings, `start` and `head` go on from another model, and `student` teaches one.
`kinds/` has a trainer for each kind of model, and
`compact/` and `neural/` have the parts that those are built of.
"""

from comity.train.run import Trained, train

__all__ = ["Trained", "train"]
