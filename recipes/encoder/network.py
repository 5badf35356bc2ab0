"""The encoder in Torch: BERT, with a logit for each label at each token.

It is written out because on a processor it trains half as fast again as the stock layers do.
"""

import math

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn.functional import gelu

from comity.types import LABELS

PRETRAINED = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
DEPTH, WIDTH, HEADS, POSITIONS = 12, 384, 12, 512
EXIT_DEPTH = 3  # After so many layers, a second head may clear a passage early.
EXIT_GAIN = 4  # That head starts late, and so must learn faster.
OUTPUTS = len(LABELS) + 1  # The last says whether a token is evidence.
_PRETRAINED_NAMES = {
    "mix": "attention.output.dense",
    "mixed": "attention.output.LayerNorm",
    "widen": "intermediate.dense",
    "narrow": "output.dense",
    "narrowed": "output.LayerNorm",
}


class Layer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.project, self.mix = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)
        self.widen, self.narrow = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)
        self.mixed, self.narrowed = nn.LayerNorm(WIDTH, 1e-12), nn.LayerNorm(WIDTH, 1e-12)

    def forward(self, states: Tensor, padding: Tensor | None) -> Tensor:
        shape = (states.shape[0], -1, 3, HEADS, WIDTH // HEADS)
        query, key, value = self.project(states).view(shape).permute(2, 0, 3, 1, 4).unbind()
        scores = query / math.sqrt(WIDTH // HEADS) @ key.transpose(-1, -2)
        attention = (scores if padding is None else scores + padding).softmax(-1)
        attended = (attention @ value).transpose(1, 2).reshape(shape[0], -1, WIDTH)
        states = self.mixed(states + self.mix(attended))
        return self.narrowed(states + self.narrow(gelu(self.widen(states))))


class Body(nn.Module):
    """All but the token vectors, which are too many to update whole at each step."""

    def __init__(self) -> None:
        super().__init__()
        self.positions = nn.Parameter(torch.zeros(POSITIONS, WIDTH))
        self.normed = nn.LayerNorm(WIDTH, 1e-12)
        self.layers = nn.ModuleList(Layer() for _ in range(DEPTH))
        self.head, self.exit_head = nn.Linear(WIDTH, OUTPUTS), nn.Linear(WIDTH, OUTPUTS)

    def forward(self, vectors: Tensor, real: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Each token's logits from both heads. `real` tells tokens from padding, if any."""
        padding = None if real is None else (~real[:, None, None] * -1e4).to(vectors.dtype)
        early, states = self.front(vectors, padding)
        return self.back(states, padding)[0], early

    def front(self, vectors: Tensor, padding: Tensor | None = None) -> tuple[Tensor, Tensor]:
        states = self.normed(vectors + self.positions[: vectors.shape[1]])
        for layer in self.layers[:EXIT_DEPTH]:
            states = layer(states, padding)
        return self.exit_head(states) * EXIT_GAIN, states

    def back(self, states: Tensor, padding: Tensor | None = None) -> tuple[Tensor, Tensor]:
        for layer in self.layers[EXIT_DEPTH:]:
            states = layer(states, padding)
        return self.head(states), states


def pretrained() -> tuple[Body, Tensor]:
    """The body with a new head, and every token's vector."""
    stored, body = load_file(hf_hub_download(PRETRAINED, "model.safetensors")), Body()
    own = body.state_dict()
    own["positions"] = (
        stored["embeddings.position_embeddings.weight"]
        + stored["embeddings.token_type_embeddings.weight"][0]
    )
    for part in ("weight", "bias"):
        own[f"normed.{part}"] = stored[f"embeddings.LayerNorm.{part}"]
        for depth in range(DEPTH):
            theirs, ours = f"encoder.layer.{depth}", f"layers.{depth}"
            own[f"{ours}.project.{part}"] = torch.cat(
                [stored[f"{theirs}.attention.self.{of}.{part}"] for of in ("query", "key", "value")]
            )
            for name, usual in _PRETRAINED_NAMES.items():
                own[f"{ours}.{name}.{part}"] = stored[f"{theirs}.{usual}.{part}"]
    own["head.bias"] = torch.tensor([-1.0] + [-3.0] * (OUTPUTS - 1))
    own["exit_head.bias"] = own["head.bias"] / EXIT_GAIN
    own["exit_head.weight"].zero_()
    body.load_state_dict(own)
    return body, stored["embeddings.word_embeddings.weight"]
