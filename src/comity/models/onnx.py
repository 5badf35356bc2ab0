"""The one place that imports ONNX Runtime, whose telemetry must be switched off first."""

import logging
import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnxruntime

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
        self._logits = self._session.get_outputs()[0].name

    def __call__(self, ids: list[int]) -> Floats:
        logits: Floats = self._run([ids])[0]
        return logits

    def many(self, sequences: Sequence[list[int]]) -> list[Floats]:
        """Equally long sequences are read together, which needs no padding.

        This is not for a network from `quantise`. That takes its scale from the whole input, so a
        text's score would depend on its neighbours.
        """
        by_length, found = defaultdict[int, list[int]](list), dict[int, Floats]()
        for index, ids in enumerate(sequences):
            by_length[len(ids)].append(index)
        for length, indices in by_length.items():
            for at in range(0, len(indices), size := max(_BATCH_TOKENS // length, 1)):
                batch = indices[at : at + size]
                found.update(
                    zip(batch, self._run([sequences[each] for each in batch]), strict=True)
                )
        return [found[index] for index in range(len(sequences))]

    def _run(self, batch: list[list[int]]) -> Floats:
        checkpoint()
        logits: Floats = self._session.run([self._logits], {"ids": np.array(batch, np.int64)})[0]
        return logits


def quantise(source: Path, target: Path) -> None:
    """Seven-bit weights cannot overflow on processors that lack VNNI."""
    from onnxruntime.quantization import quantize_dynamic

    before = logging.root.manager.disable
    logging.disable(logging.WARNING)  # It gives advice that a user cannot act on.
    try:
        quantize_dynamic(source, target, ["MatMul", "Gather"], per_channel=True, reduce_range=True)
    finally:
        logging.disable(before)
