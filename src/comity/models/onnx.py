"""The one place that imports ONNX Runtime, whose telemetry must be switched off first."""

import logging
import os
from pathlib import Path
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from comity.arrays import Floats
from comity.models.stopping import checkpoint

_BATCH_TOKENS = 320  # More would outgrow the cache, and gain nothing.


class Session:
    """A transformer that maps token ids to logits, on the caller's thread."""

    def __init__(self, network: bytes) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(
            network, options, providers=["CPUExecutionProvider"], enable_fallback=False
        )
        self._session._model_bytes = None  # A second copy, kept only for that fallback.
        self._input = self._session.get_inputs()[0].name

    def __call__(self, ids: list[int]) -> Floats:
        logits: Floats = self.run(np.array([ids], np.int64))[0][0]
        return logits

    def run(self, batch: NDArray[Any]) -> list[Floats]:
        """Every output, for equally long sequences.

        Give a network from `quantise` only one. That takes its scale from the whole input, so a
        text's score would depend on its neighbours.
        """
        size = max(_BATCH_TOKENS // batch.shape[1], 1)
        parts = [self._run(batch[at : at + size]) for at in range(0, len(batch), size)]
        return [np.concatenate(output) for output in zip(*parts, strict=True)]

    def _run(self, batch: NDArray[Any]) -> list[Floats]:
        checkpoint()
        return list(self._session.run(None, {self._input: batch}))


def quantise(source: Path, target: Path) -> None:
    """Seven-bit weights cannot overflow on processors that lack VNNI."""
    from onnxruntime.quantization import quantize_dynamic

    before = logging.root.manager.disable
    logging.disable(logging.WARNING)  # It gives advice that a user cannot act on.
    try:
        quantize_dynamic(source, target, ["MatMul", "Gather"], per_channel=True, reduce_range=True)
    finally:
        logging.disable(before)
