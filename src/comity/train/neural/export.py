"""Export a Torch network to ONNX, for `comity.models.onnx.Encoder`."""

import tempfile
import warnings
from pathlib import Path

import torch

from comity.models.onnx import quantise


def export_encoder(encoder: torch.nn.Module, target: Path, int8: bool = True) -> None:
    """`encoder` maps token ids of shape (1, length) to logits."""
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
        exact = Path(scratch, "exact.onnx") if int8 else target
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
            quantise(exact, target)


def exported(encoder: torch.nn.Module, int8: bool) -> bytes:
    with tempfile.TemporaryDirectory() as scratch:
        export_encoder(encoder, target := Path(scratch, "network.onnx"), int8)
        return target.read_bytes()
