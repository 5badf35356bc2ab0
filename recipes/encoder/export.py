"""Write a trained encoder as the files of a model folder."""

import gzip
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from comity.models.folder import ENCODER, LATER_LAYERS, TOKENIZER
from comity.train.neural.export import exported
from recipes.encoder.network import Body
from recipes.encoder.training import load_encoder
from recipes.encoder.vocabulary import tokenizer_of

LEVELS = 15  # On each side of 0, for a token's vector. So few pack to half their size in a wheel.
WEIGHT_LEVELS = 63  # Seven bits cannot overflow on processors that lack VNNI.


class _Product(torch.autograd.Function):
    """Values from -1 to 1, rounded to eight bits, times whole numbers with a step for a column."""

    @staticmethod
    def forward(context: Any, values: Tensor, levels: Tensor, steps: Tensor) -> Tensor:
        return values @ levels.float() * steps

    @staticmethod
    def symbolic(graph: Any, values: Any, levels: Any, steps: Any) -> Any:
        step = graph.op("Constant", value_t=torch.tensor(1 / 127))
        zero = graph.op("Constant", value_t=torch.tensor(128, dtype=torch.uint8))
        rounded = graph.op("QuantizeLinear", values, step, zero)
        product = graph.op(
            "com.microsoft::MatMulIntegerToFloat", rounded, levels, step, steps, zero
        )
        return product.setType(values.type().with_sizes([None, None, levels.type().sizes()[1]]))


class QuantisedLinear(nn.Module):
    """Each token has a scale of its own, so no sequence of a batch affects another."""

    def __init__(self, exact: nn.Linear) -> None:
        super().__init__()
        steps = exact.weight.detach().abs().amax(1) / WEIGHT_LEVELS
        levels = (exact.weight.detach().T / steps).round().to(torch.int8).contiguous()
        self.levels, self.steps, self.bias = nn.Buffer(levels), nn.Buffer(steps), exact.bias

    def forward(self, states: Tensor) -> Tensor:
        peaks = states.abs().amax(-1, keepdim=True)
        return (
            _Product.apply(states * peaks.reciprocal(), self.levels, self.steps) * peaks + self.bias
        )


class FirstLayers(nn.Module):
    def __init__(self, body: Body, vectors: Tensor) -> None:
        super().__init__()
        steps = vectors.abs().amax(1, keepdim=True) / LEVELS
        self.body = body
        self.register_buffer("levels", (vectors / steps).round().to(torch.int8))
        self.register_buffer("steps", steps[:, 0])

    def forward(self, ids: Tensor) -> tuple[Tensor, Tensor]:
        return self.body.front(self.levels[ids].float() * self.steps[ids][..., None])


class LaterLayers(nn.Module):
    def __init__(self, body: Body) -> None:
        super().__init__()
        self.body = body

    def forward(self, states: Tensor) -> tuple[Tensor, Tensor]:
        return self.body.back(states)


def encoder_files(checkpoint: Path) -> dict[str, bytes]:
    body, vectors, pieces = load_encoder(checkpoint)
    for layer in body.layers:
        for name, part in layer.named_children():
            if isinstance(part, nn.Linear):
                setattr(layer, name, QuantisedLinear(part))
    return {
        ENCODER: exported(FirstLayers(body, vectors), int8=False, batches=True),
        LATER_LAYERS: exported(LaterLayers(body), int8=False, batches=True, width=vectors.shape[1]),
        TOKENIZER: tokenizer_of(pieces).to_str().encode(),
    }


def table_files(tables: dict[str, dict[str, str]]) -> tuple[dict[str, str], dict[str, bytes]]:
    """Each language's file name, and the files. Languages that share a table share its file."""
    names, files = {}, {}
    for language, table in tables.items():
        owner = next(tag for tag in tables if tables[tag] is table)
        lines = "".join(f"{spelling}\t{word}\n" for spelling, word in table.items())
        names[language] = f"words-{owner}.tsv.gz"
        files[names[language]] = gzip.compress(lines.encode(), mtime=0)
    return names, files
