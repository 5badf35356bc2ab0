"""What an encoder learns from: the rows' labels, and a teacher's logits for them."""

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from recipes.encoder.batches import Batch
from recipes.encoder.network import EXIT_DEPTH, Encoder

LABEL_WEIGHTS = [1, 0.3, 0.3, 0.6, 0.5, 0.15, 0.25, 0.1, 0.4, 0.25, 0.2]
EVIDENCE_WEIGHT, EXIT_WEIGHT = 0.04, 0.25
LABELS_WEIGHT = 0.3  # Beside a teacher, whose scores hold fewer of the raters' slips.
TEMPERATURE = 2.0


def by_row(logits: Tensor, batch: Batch) -> Tensor:
    """A sentence's odds are the mean of its tokens', and a row's a soft maximum of those."""
    odds = logits[:, :-1].clamp(-30, 30).exp() * batch.shares[:, None]
    sentences = odds.new_zeros(len(batch.owners), odds.shape[1]).index_add(0, batch.sentences, odds)
    rows = odds.new_zeros(len(batch.rows), odds.shape[1])
    return rows.index_add(0, batch.owners, sentences.square()).log() / 2


class Loss(nn.Module):
    """`taught` has a teacher's logits for each lesson, or NaN. Only a student has an early exit."""

    def __init__(self, taught: Tensor | None) -> None:
        super().__init__()
        self.label_weights = nn.Buffer(torch.tensor(LABEL_WEIGHTS))
        self.register_buffer("taught", taught)

    def forward(self, encoder: Encoder, batch: Batch) -> Tensor:
        states = encoder(batch.ids, batch.places)
        offsets = encoder.offsets.index_select(0, batch.sources) * (batch.sources > 0)[:, None]
        loss = self._of(encoder.head(states[-1]), offsets, batch)
        if self.taught is not None:
            early = encoder.exit_head(states[EXIT_DEPTH])
            loss = loss + EXIT_WEIGHT * self._of(early, offsets, batch)
        return loss / len(batch.rows)

    def _of(self, logits: Tensor, offsets: Tensor, batch: Batch) -> Tensor:
        logits, weights = logits.index_select(0, batch.inner), batch.weights[:, None]
        rows = by_row(logits, batch)
        loss = EVIDENCE_WEIGHT * _cross_entropy(
            logits[:, -1], batch.evidence, batch.evidence_weights
        )
        if self.taught is not None:
            chances = (self.taught[batch.rows] / TEMPERATURE).sigmoid()
            loss += _cross_entropy(rows / TEMPERATURE, chances, self.label_weights) * TEMPERATURE**2
            weights = weights * torch.where(chances.isnan(), 1, LABELS_WEIGHT)
        return loss + _cross_entropy(rows + offsets, batch.targets, weights * self.label_weights)


def _cross_entropy(logits: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    weights = weights * ~targets.isnan()
    return binary_cross_entropy_with_logits(logits, targets.nan_to_num(), weights, reduction="sum")
