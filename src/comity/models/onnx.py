"""The one place that imports ONNX Runtime, whose telemetry must be switched off first."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnxruntime

from comity.arrays import Floats
from comity.models.stopping import checkpoint


class Session:
    """A transformer that maps one text's token ids to logits.

    It reads one text at a time on the caller's thread: int8 takes its scale from the whole
    input, so in a batch a text's score would depend on its neighbours.
    """

    def __init__(self, network: bytes) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(
            network, options, providers=["CPUExecutionProvider"], enable_fallback=False
        )
        self._session._model_bytes = None  # A second copy, kept only for that fallback.

    def __call__(self, ids: list[int]) -> Floats:
        checkpoint()
        logits: Floats = self._session.run(None, {"ids": np.array([ids], np.int64)})[0][0]
        return logits


def quantise(source: Path, target: Path, operators: Sequence[str]) -> None:
    """Seven-bit weights cannot overflow on processors that lack VNNI."""
    from onnxruntime.quantization import quantize_dynamic

    before = logging.root.manager.disable
    logging.disable(logging.WARNING)  # It gives advice that a user cannot act on.
    try:
        quantize_dynamic(source, target, [*operators], per_channel=True, reduce_range=True)
    finally:
        logging.disable(before)
