"""Export a Torch encoder to int8 ONNX, for `comity.models.onnx.Encoder`."""

import tempfile
import warnings
from pathlib import Path

import torch

from comity.models.onnx import quantise


def export_encoder(encoder: torch.nn.Module, target: Path) -> None:
    """`encoder` maps token ids of shape (1, length) to logits."""
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
        exact = Path(scratch, "exact.onnx")
        torch.onnx.export(
            encoder.eval(),
            (torch.full((1, 8), 5),),
            exact,
            input_names=["ids"],
            dynamic_axes={"ids": {1: "length"}},
            opset_version=17,
            dynamo=False,
        )
        quantise(exact, target)
