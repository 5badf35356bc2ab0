"""Export a Torch network to ONNX, for `comity.models.onnx.Session`."""

import tempfile
import warnings
from pathlib import Path

import torch

from comity.models.onnx import quantise


def exported(encoder: torch.nn.Module, int8: bool, batches: bool = False, length: int = 8) -> bytes:
    """`encoder` maps token ids of shape (1, length) to logits, or with `batches` several rows."""
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
        exact, rounded = Path(scratch, "exact.onnx"), Path(scratch, "int8.onnx")
        torch.onnx.export(
            encoder.cpu().eval(),
            (torch.full((1, length), 5),),
            exact,
            input_names=["ids"],
            dynamic_axes={"ids": {1: "length"} | ({0: "texts"} if batches else {})},
            opset_version=17,
            dynamo=False,
        )
        if int8:
            quantise(exact, rounded)
        return (rounded if int8 else exact).read_bytes()
