"""Write a trained encoder as the files of a model folder."""

import gzip
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from comity.models.folder import ENCODER_STAGES, TOKENIZER
from comity.train.neural.export import exported
from recipes.encoder.network import EXIT_DEPTH, Encoder, load_encoder
from recipes.encoder.vocabulary import tokenizer_of
from recipes.transliteration import Tables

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


class GateStage(nn.Module):
    """Hands on the tokens' vectors, at which the encoder's own layers start."""

    def __init__(self, encoder: Encoder) -> None:
        super().__init__()
        vectors = encoder.vectors.detach()
        steps = vectors.abs().amax(1, keepdim=True) / LEVELS
        self.levels, self.steps = (
            nn.Buffer((vectors / steps).round().to(torch.int8)),
            nn.Buffer(steps[:, 0]),
        )
        self.positions, self.normed, self.gate = encoder.positions, encoder.normed, encoder.gate

    def forward(self, ids: Tensor) -> tuple[Tensor, Tensor]:
        vectors = self.levels[ids].float() * self.steps[ids][..., None]
        states = self.normed(vectors + self.positions[: ids.shape[1]])
        return self.gate.head(self.gate(states)), states


class LayersStage(nn.Module):
    def __init__(self, layers: nn.ModuleList, head: nn.Linear) -> None:
        super().__init__()
        self.layers, self.head = nn.Sequential(*layers), head

    def forward(self, states: Tensor) -> tuple[Tensor, Tensor]:
        states = self.layers(states)
        return self.head(states), states


def encoder_files(checkpoint: Path, pieces: list[str]) -> dict[str, bytes]:
    encoder = load_encoder(checkpoint).eval()
    for layer in (*encoder.layers, *encoder.gate.layers):
        for name, part in layer.named_children():
            if isinstance(part, nn.Linear):
                setattr(layer, name, QuantisedLinear(part))
    export, width = partial(exported, int8=False, batches=True), encoder.vectors.shape[1]
    stages = (
        export(GateStage(encoder)),
        export(LayersStage(encoder.layers[:EXIT_DEPTH], encoder.exit_head), width=width),
        export(LayersStage(encoder.layers[EXIT_DEPTH:], encoder.head), width=width),
    )
    tokenizer = tokenizer_of(pieces).to_str().encode()
    return dict(zip(ENCODER_STAGES, stages, strict=True)) | {TOKENIZER: tokenizer}


def table_files(tables: Tables) -> tuple[dict[str, str], dict[str, bytes]]:
    """Each language's file name, and the files. Languages that share a table share its file."""
    names, files = {}, {}
    for language, table in tables.items():
        owner = next(tag for tag in tables if tables[tag] is table)
        lines = "".join(f"{spelling}\t{word}\n" for spelling, word in table.items())
        names[language] = f"words-{owner}.tsv.gz"
        files[names[language]] = gzip.compress(lines.encode(), mtime=0)
    return names, files
