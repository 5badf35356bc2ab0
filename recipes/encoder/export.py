"""Write a trained encoder as the files of a model folder."""

import gzip
from pathlib import Path

import torch
from torch import Tensor, nn

from comity.models.folder import ENCODER, TOKENIZER
from comity.train.neural.export import exported
from recipes.encoder.network import Body
from recipes.encoder.training import load_encoder
from recipes.encoder.vocabulary import tokenizer_of

LEVELS = 15  # On each side of 0, for a token's vector. So few pack to half their size in a wheel.


class Exported(nn.Module):
    def __init__(self, body: Body, vectors: Tensor) -> None:
        super().__init__()
        steps = vectors.abs().amax(1, keepdim=True) / LEVELS
        self.body = body
        self.register_buffer("levels", (vectors / steps).round().to(torch.int8))
        self.register_buffer("steps", steps[:, 0])

    def forward(self, ids: Tensor) -> Tensor:
        return self.body(self.levels[ids].float() * self.steps[ids][..., None])


def encoder_files(checkpoint: Path) -> dict[str, bytes]:
    body, vectors, pieces = load_encoder(checkpoint)
    network = exported(Exported(body, vectors), int8=True, operators=["MatMul"])
    return {ENCODER: network, TOKENIZER: tokenizer_of(pieces).to_str().encode()}


def table_files(tables: dict[str, dict[str, str]]) -> tuple[dict[str, str], dict[str, bytes]]:
    """Each language's file name, and the files. Languages that share a table share its file."""
    names, files = {}, {}
    for language, table in tables.items():
        owner = next(tag for tag in tables if tables[tag] is table)
        lines = "".join(f"{spelling}\t{word}\n" for spelling, word in table.items())
        names[language] = f"words-{owner}.tsv.gz"
        files[names[language]] = gzip.compress(lines.encode(), mtime=0)
    return names, files
