"""Write a trained encoder as the files of a model folder."""

import gzip
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from comity.models.folder import ENCODER_STAGES, TOKENIZER
from comity.train.neural.export import exported
from recipes.encoder.network import EXIT_DEPTH, Encoder, Linear, load_encoder, vector_steps
from recipes.encoder.vocabulary import tokenizer_of
from recipes.transliteration import Tables

WEIGHT_LEVELS = 63  # Seven bits cannot overflow on processors that lack VNNI.


class _Product(torch.autograd.Function):
    """A `Linear` as one product of whole numbers, with a step for each column of its weights."""

    @staticmethod
    def forward(context: Any, states: Tensor, exact: Linear) -> Tensor:
        return exact(states)

    @staticmethod
    def symbolic(graph: Any, states: Any, exact: Linear) -> Any:
        steps = exact.weight.detach().abs().amax(1) / WEIGHT_LEVELS
        levels = (exact.weight.detach().T / steps).round().to(torch.int8).contiguous()
        step, zero = torch.tensor(exact.step), torch.tensor(exact.zero, dtype=torch.uint8)
        zeros = torch.zeros(len(steps), dtype=torch.int8)
        constants = levels, step, steps, zero, zeros, exact.bias.detach()
        inputs = [graph.op("Constant", value_t=own) for own in constants]
        rounded = graph.op("QuantizeLinear", states, inputs[1], inputs[3])
        product = graph.op("com.microsoft::MatMulIntegerToFloat", rounded, *inputs)
        return product.setType(states.type().with_sizes([None, None, len(steps)]))


class GateStage(nn.Module):
    """Hands on the tokens' vectors, at which the encoder's own layers start."""

    def __init__(self, encoder: Encoder) -> None:
        super().__init__()
        vectors = encoder.vectors.detach()
        steps = vector_steps(vectors)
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
    encoder = load_encoder(checkpoint).eval().requires_grad_(False)
    for layer in (*encoder.layers, *encoder.gate.layers):
        for name, part in [*layer.named_children()]:
            if isinstance(part, Linear):
                delattr(layer, name)
                setattr(layer, name, lambda states, exact=part: _Product.apply(states, exact))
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
