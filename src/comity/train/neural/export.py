"""Export a Torch network to ONNX, for `comity.models.onnx.Session`."""

import tempfile
import warnings
from pathlib import Path

import torch

from comity.models.onnx import quantise


def exported(
    encoder: torch.nn.Module,
    int8: bool,
    batches: bool = False,
    length: int = 8,
    width: int | None = None,
) -> bytes:
    """`encoder` maps token ids of shape (1, length) to logits, or with `batches` several rows.

    With a `width`, it takes a vector for each token instead.
    """
    name = "states" if width else "ids"
    example = torch.ones(1, length, width) if width else torch.full((1, length), 5)
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
        exact, rounded = Path(scratch, "exact.onnx"), Path(scratch, "int8.onnx")
        torch.onnx.export(
            encoder.cpu().eval(),
            (example,),
            exact,
            input_names=[name],
            dynamic_axes={name: {1: "length"} | ({0: "texts"} if batches else {})},
            opset_version=17,
            dynamo=False,
        )
        if int8:
            quantise(exact, rounded)
        return (rounded if int8 else exact).read_bytes()
