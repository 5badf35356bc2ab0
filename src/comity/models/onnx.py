"""The one place that imports ONNX Runtime, whose telemetry must be switched off first."""

import logging
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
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
        self._outputs = [output.name for output in self._session.get_outputs()]

    def __call__(self, ids: list[int]) -> Floats:
        logits: Floats = self._run([ids])[0][0]
        return logits

    def many(self, sequences: Sequence[list[int]]) -> list[Floats]:
        """Equally long sequences are read together, which needs no padding.

        This is not for a network from `quantise`. That takes its scale from the whole input, so a
        text's score would depend on its neighbours.
        """
        found = dict[int, Floats]()
        for batch in _batches(sequences):
            found.update(zip(batch, self._run([sequences[each] for each in batch])[0], strict=True))
        return [found[index] for index in range(len(sequences))]

    def with_states(self, sequences: Sequence[list[int]]) -> list[tuple[Floats, Floats]]:
        """As `many`, each with the sum of its tokens' states, which are the second output."""
        found = dict[int, tuple[Floats, Floats]]()
        for batch in _batches(sequences):
            logits, states = self._run([sequences[each] for each in batch], outputs=2)
            found.update(zip(batch, zip(logits, states.sum(axis=1), strict=True), strict=True))
        return [found[index] for index in range(len(sequences))]

    def _run(self, batch: list[list[int]], outputs: int = 1) -> list[Floats]:
        checkpoint()
        return list(self._session.run(self._outputs[:outputs], {"ids": np.array(batch, np.int64)}))


def _batches(sequences: Sequence[list[int]]) -> Iterator[list[int]]:
    by_length = defaultdict[int, list[int]](list)
    for index, ids in enumerate(sequences):
        by_length[len(ids)].append(index)
    for length, indices in by_length.items():
        for at in range(0, len(indices), size := max(_BATCH_TOKENS // length, 1)):
            yield indices[at : at + size]


def quantise(source: Path, target: Path) -> None:
    """Seven-bit weights cannot overflow on processors that lack VNNI."""
    from onnxruntime.quantization import quantize_dynamic

    before = logging.root.manager.disable
    logging.disable(logging.WARNING)  # It gives advice that a user cannot act on.
    try:
        quantize_dynamic(source, target, ["MatMul", "Gather"], per_channel=True, reduce_range=True)
    finally:
        logging.disable(before)
