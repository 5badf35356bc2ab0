"""The compact network in Torch, from word vectors on. `comity.models.network` is its twin."""

import numpy as np
import torch
from torch import Tensor, nn

from comity.arrays import Floats
from comity.models.network import HIDDEN, NO_EARLY_EXIT, POOLED, WIDTH, Weights
from comity.train.compact.grams import Table


class Network(nn.Module):
    def __init__(self, outputs: int, languages: int, dropout: float) -> None:
        super().__init__()
        self.onward = nn.GRU(WIDTH + 1, HIDDEN)
        self.back = nn.GRU(WIDTH + 1, HIDDEN)
        self.dropout = nn.Dropout(dropout)
        self.head = nn.Linear(POOLED, outputs)
        self.exit_head = nn.Linear(WIDTH + 1, outputs)
        self.language_head = nn.Linear(WIDTH + 1, languages)
        self.span_head = nn.Linear(2 * HIDDEN + WIDTH + 1, 1)
        with torch.no_grad():
            self.head.weight[:, -1] = torch.eye(outputs)[0]  # The linear path starts as a logit.

    def forward(self, vectors: Tensor, sizes: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """From (step, window, value): each window's logits, in full and at the early exit, its
        languages, and each word's logit."""
        steps = torch.arange(len(vectors))[:, None]
        real = (steps < sizes)[..., None]
        vectors = vectors * real
        mirror = torch.where(steps < sizes, sizes - 1 - steps, steps)[..., None]
        back = self.back(vectors.gather(0, mirror.expand_as(vectors)))[0]
        states = torch.cat([self.onward(vectors)[0], back.gather(0, mirror.expand_as(back))], 2)
        whole = vectors.sum(0) / sizes[:, None].sqrt()
        peak = states.masked_fill(~real, -1).max(0).values
        context = self.dropout(torch.cat([peak, (states * real).sum(0) / sizes[:, None]], 1))
        return (
            self.head(torch.cat([context, whole], 1)),
            self.exit_head(whole),
            self.language_head(whole),
            self.span_head(torch.cat([states, vectors], 2))[..., 0],
        )

    @torch.no_grad()
    def restore(
        self, weights: Weights, tables: tuple[Table, Table], heads: list[int | None]
    ) -> None:
        """Go on from exported weights. Each output starts as the one in `heads`, or as nothing."""
        tables[0].restore(weights.vectors, weights.scales[:WIDTH])
        tables[1].restore(weights.linear, weights.scales[WIDTH:])
        for way, inputs, recurrent in zip((self.onward, self.back), *weights[3:5], strict=True):
            _part(inputs.T, *way.all_weights[0][::2])
            _part(recurrent.T, *way.all_weights[0][1::2])
        for layer, rows in ((self.head, weights.head), (self.exit_head, weights.exit_head)):
            chosen = [0 * rows[0] if row is None else rows[row] for row in heads]
            _part(np.stack(chosen), *layer.parameters())
        _part(weights.span_head, *self.span_head.parameters())

    def export(self, vectors: Table, linear: Table) -> Weights:
        (wide, wide_scales), (narrow, narrow_scale) = vectors.quantised(), linear.quantised()
        ways = (self.onward, self.back)
        return Weights(
            vectors=wide,
            linear=narrow[:, 0].copy(),
            scales=np.concatenate([wide_scales, narrow_scale]),
            inputs=np.stack([_joined(*way.all_weights[0][::2]).T for way in ways]).copy("C"),
            recurrent=np.stack([_joined(*way.all_weights[0][1::2]).T for way in ways]).copy("C"),
            head=_joined(*self.head.parameters()),
            exit_head=_joined(*self.exit_head.parameters()),
            exit_cuts=NO_EARLY_EXIT,
            language_head=_joined(*self.language_head.parameters()),
            span_head=_joined(*self.span_head.parameters()),
        )


def _joined(weight: Tensor, bias: Tensor) -> Floats:
    return torch.cat([weight, bias[:, None]], 1).detach().numpy()


def _part(joined: Floats, weight: Tensor, bias: Tensor) -> None:
    weight.copy_(torch.tensor(joined[:, :-1]))
    bias.copy_(torch.tensor(joined[:, -1]))
