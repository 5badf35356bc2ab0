"""Arrays from a model's files, and the compact network's weights as a file."""

from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from comity.arrays import aligned
from comity.models.folder import WEIGHTS, Files
from comity.models.network import GATES, HIDDEN, POOLED, WIDTH, Weights

_KEYS = [{"exit_head": "glance_head", "exit_cuts": "plain"}.get(f, f) for f in Weights._fields]


def saved(weights: Weights) -> dict[str, bytes]:
    return {WEIGHTS: safetensors.numpy.save(dict(zip(_KEYS, weights, strict=True)))}


def read_arrays(files: Files, name: str) -> dict[str, NDArray[Any]]:
    try:
        return safetensors.numpy.load(files.read(name))
    except safetensors.SafetensorError as error:
        raise files.damaged(name) from error


def read_weights(files: Files) -> Weights:
    arrays = read_arrays(files, WEIGHTS)
    try:
        # NumPy's own memory comes in huge pages, which random look-ups need.
        weights = Weights(*(aligned(arrays[key]) for key in _KEYS))
        _check_shapes(weights)
    except (KeyError, TypeError, ValueError) as error:
        raise files.damaged(WEIGHTS) from error
    return weights


def _check_shapes(weights: Weights) -> None:
    """The kernels check no bounds, so weights from a file are checked here."""
    outputs = max(len(weights.head), 1)
    shapes = [
        (max(len(weights.vectors), 1), WIDTH),
        (max(len(weights.linear), 1),),
        (WIDTH + 1,),
        (2, WIDTH + 2, GATES),
        (2, HIDDEN + 1, GATES),
        (outputs, POOLED + 1),
        (outputs, WIDTH + 2),
        (2,),
        (max(len(weights.language_head), 1), WIDTH + 2),
        (1, 2 * HIDDEN + WIDTH + 2),
    ]
    for (name, array), shape in zip(weights._asdict().items(), shapes, strict=True):
        kind = np.int8 if name in ("vectors", "linear") else np.float32
        if array.shape != shape or array.dtype != kind:
            raise ValueError(f"{name} is {array.dtype}{array.shape}")
