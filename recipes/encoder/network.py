"""The encoders in Torch: BERT of any size, with a logit for each label at each token."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn.functional import embedding, gelu, scaled_dot_product_attention

from comity.types import LABELS

POSITIONS = 512
EXIT_DEPTH = 4  # After so many layers, a head of their own may clear a passage early.
GATE_DEPTH, GATE_WIDTH, GATE_HEADS = 3, 128, 4
OUTPUTS = len(LABELS) + 1  # The last says whether a token is evidence.
LEVELS = 15  # On each side of 0, for a token's vector. So few pack to half their size in a wheel.
_DROPOUT = 0.1
_PRETRAINED_NAMES = {
    "mix": "attention.output.dense",
    "mixed": "attention.output.LayerNorm",
    "widen": "intermediate.dense",
    "narrow": "output.dense",
    "narrowed": "output.LayerNorm",
}


class Pretrained(NamedTuple):
    name: str
    depth: int
    width: int
    heads: int
    epsilon: float
    rounded: bool  # Whether it will be exported, and so must learn to work with eight bits.


# They share a tokenizer, so both can learn from the same lessons.
PRETRAINED = {
    "small": Pretrained(
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", 12, 384, 12, 1e-12, True
    ),
    "large": Pretrained("FacebookAI/xlm-roberta-large", 24, 1024, 16, 1e-5, False),
}


def _round(values: Tensor) -> Tensor:
    """The gradient passes straight through."""
    return values + (values.round() - values).detach()


def vector_steps(vectors: Tensor) -> Tensor:
    return vectors.detach().abs().amax(-1, keepdim=True).clamp_min(1e-8) / LEVELS


class Linear(nn.Linear):
    """With a `step`, each input is rounded to one of 256 levels, of which `zero` are negative.

    Since the levels are fixed, no sequence of a batch affects another.
    """

    def __init__(self, inputs: int, outputs: int, step: float, zero: int = 128) -> None:
        super().__init__(inputs, outputs)
        self.step, self.zero = step, zero

    def forward(self, states: Tensor) -> Tensor:
        if self.step:
            states = _round((states / self.step).clamp(-self.zero, 255 - self.zero)) * self.step
        return super().forward(states)


class Layer(nn.Module):
    def __init__(self, width: int, heads: int, epsilon: float, rounded: bool) -> None:
        super().__init__()
        self.width, self.heads, self.dropout = width, heads, nn.Dropout(_DROPOUT)
        self.project = Linear(width, 3 * width, step=rounded / 16)
        self.mix = Linear(width, width, step=rounded / 32)
        self.widen = Linear(width, 4 * width, step=rounded / 8)
        self.narrow = Linear(4 * width, width, step=rounded / 32, zero=6)
        self.mixed, self.narrowed = nn.LayerNorm(width, epsilon), nn.LayerNorm(width, epsilon)

    def forward(self, states: Tensor, mask: Tensor | None = None) -> Tensor:
        shape = (states.shape[0], -1, 3, self.heads, self.width // self.heads)
        query, key, value = self.project(states).view(shape).permute(2, 0, 3, 1, 4).unbind()
        if states.is_cuda:
            attended = scaled_dot_product_attention(query, key, value, mask)
        else:  # Written out, it trains faster on a processor and is exported as fewer operations.
            scores = query / math.sqrt(shape[-1]) @ key.transpose(-1, -2)
            attended = (scores if mask is None else scores + mask).softmax(-1) @ value
        attended = attended.transpose(1, 2).reshape(shape[0], -1, self.width)
        states = self.mixed(states + self.dropout(self.mix(attended)))
        return self.narrowed(states + self.dropout(self.narrow(gelu(self.widen(states)))))


class Gate(nn.Module):
    """A tiny transformer on the encoder's token vectors, which clears most calm passages."""

    def __init__(self, width: int, epsilon: float) -> None:
        super().__init__()
        self.narrow, self.head = nn.Linear(width, GATE_WIDTH), nn.Linear(GATE_WIDTH, OUTPUTS)
        self.layers = nn.ModuleList(
            Layer(GATE_WIDTH, GATE_HEADS, epsilon, rounded=True) for _ in range(GATE_DEPTH)
        )

    def forward(self, states: Tensor, mask: Tensor | None = None) -> Tensor:
        states = self.narrow(states).float()
        for layer in self.layers:
            states = layer(states, mask)
        return states


class Encoder(nn.Module):
    """Only a student's `gate` and `exit_head` are trained.

    `offsets` absorb each source's own guidelines in training.
    """

    def __init__(self, size: str, pieces: int, sources: int) -> None:
        super().__init__()
        _, depth, width, heads, epsilon, rounded = PRETRAINED[size]
        self.size, self.normed = size, nn.LayerNorm(width, epsilon)
        self.vectors = nn.Parameter(torch.zeros(pieces, width))
        self.positions = nn.Parameter(torch.zeros(POSITIONS, width))
        self.layers = nn.ModuleList(Layer(width, heads, epsilon, rounded) for _ in range(depth))
        self.head, self.exit_head = nn.Linear(width, OUTPUTS), nn.Linear(width, OUTPUTS)
        self.gate = Gate(width, epsilon)
        self.offsets = nn.Parameter(torch.zeros(sources, len(LABELS)))

    def forward(self, ids: Tensor, places: Tensor, gated: bool = False) -> list[Tensor]:
        """The tokens' states at each depth, and with `gated` the gate's after those.

        A line holds several sequences, each from place 0.
        """
        sequences = (places == 0).cumsum(1)
        apart = sequences[:, None, :, None] != sequences[:, None, None, :]
        mask = (apart * -1e4).bfloat16()
        vectors = embedding(ids, self.vectors)
        if PRETRAINED[self.size].rounded:
            vectors = _round(vectors / (steps := vector_steps(vectors))) * steps
        states = [self.normed(vectors + embedding(places, self.positions))]
        with torch.autocast(ids.device.type, torch.bfloat16):
            for layer in self.layers:
                states.append(layer(states[-1], mask))
            if gated:
                states.append(self.gate(states[0], mask))
        return [own.flatten(0, 1) for own in states]

    def save(self, checkpoint: Path) -> None:
        torch.save({"size": self.size, "state": self.state_dict()}, checkpoint)


def load_encoder(checkpoint: Path) -> Encoder:
    stored = torch.load(checkpoint, "cpu", mmap=True)
    with torch.device("meta"):
        encoder = Encoder(
            stored["size"], *(len(stored["state"][n]) for n in ("vectors", "offsets"))
        )
    encoder.load_state_dict(stored["state"], assign=True)
    return encoder


def pretrained(size: str, pieces: Sequence[int], sources: int) -> Encoder:
    """With new heads, and the vectors of those pieces only."""
    stored = load_file(hf_hub_download(PRETRAINED[size].name, "model.safetensors"))
    stored = {name.removeprefix("roberta."): value for name, value in stored.items()}
    encoder = Encoder(size, len(pieces), sources)
    own = encoder.state_dict()
    own["vectors"] = stored["embeddings.word_embeddings.weight"][list(pieces)]
    own["positions"] = (  # RoBERTa has two unused places before its first.
        stored["embeddings.position_embeddings.weight"][-POSITIONS:]
        + stored["embeddings.token_type_embeddings.weight"][0]
    )
    for part in ("weight", "bias"):
        own[f"normed.{part}"] = stored[f"embeddings.LayerNorm.{part}"]
        for depth in range(len(encoder.layers)):
            theirs, ours = f"encoder.layer.{depth}", f"layers.{depth}"
            own[f"{ours}.project.{part}"] = torch.cat(
                [stored[f"{theirs}.attention.self.{of}.{part}"] for of in ("query", "key", "value")]
            )
            for name, usual in _PRETRAINED_NAMES.items():
                own[f"{ours}.{name}.{part}"] = stored[f"{theirs}.{usual}.{part}"]
    for head in ("head", "exit_head", "gate.head"):
        own[f"{head}.bias"] = torch.tensor([-1.0] + [-3.0] * (OUTPUTS - 1))
        own[f"{head}.weight"] *= 0.1
    encoder.load_state_dict(own)
    return encoder
