"""Export a Torch network to ONNX, for `comity.models.onnx.Session`."""

import tempfile
import warnings
from collections.abc import Sequence
from pathlib import Path

import torch

from comity.models.onnx import quantise


def exported(
    encoder: torch.nn.Module, int8: bool, operators: Sequence[str] = ("MatMul", "Gather")
) -> bytes:
    """`encoder` maps token ids of shape (1, length) to logits. `int8` applies to `operators`."""
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
        exact, rounded = Path(scratch, "exact.onnx"), Path(scratch, "int8.onnx")
        torch.onnx.export(
            encoder.cpu().eval(),
            (torch.full((1, 8), 5),),
            exact,
            input_names=["ids"],
            dynamic_axes={"ids": {1: "length"}},
            opset_version=17,
            dynamo=False,
        )
        if int8:
            quantise(exact, rounded, operators)
        return (rounded if int8 else exact).read_bytes()
