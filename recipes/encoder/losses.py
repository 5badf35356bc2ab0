"""What an encoder learns from: the rows' labels, or all that a teacher makes of the same tokens."""

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, mse_loss, normalize

from recipes.encoder.batches import Batch
from recipes.encoder.network import EXIT_DEPTH, Encoder

LABEL_WEIGHTS = [1, 0.3, 0.3, 0.6, 0.5, 0.15, 0.25, 0.1, 0.4, 0.25, 0.2]
EVIDENCE_WEIGHT, EXIT_WEIGHT, STATES_WEIGHT = 0.03, 0.25, 2.0
LABELS_WEIGHT = 0.25  # Beside a teacher. With more, a student learns the raters' slips by heart.
TEMPERATURE = 2.0
_NEIGHBOURS = 12


def by_sentence(logits: Tensor, batch: Batch) -> Tensor:
    """A sentence's odds are the mean of its tokens' odds."""
    odds = logits[:, :-1].clamp(-30, 30).exp() * batch.shares[:, None]
    return (
        odds.new_zeros(len(batch.owners), odds.shape[1]).index_add(0, batch.sentences, odds).log()
    )


def by_row(sentences: Tensor, batch: Batch) -> Tensor:
    """A soft maximum of a row's sentences."""
    squares = sentences.new_zeros(len(batch.rows), sentences.shape[1])
    return squares.index_add(0, batch.owners, (2 * sentences).exp()).log() / 2


class Supervision(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.label_weights = nn.Buffer(torch.tensor(LABEL_WEIGHTS))

    def forward(self, encoder: Encoder, batch: Batch, pace: float) -> Tensor:
        logits = encoder.head(encoder(batch.ids, batch.places)[-1])[batch.inner]
        return self.by_labels(encoder, logits, batch)

    def by_labels(self, encoder: Encoder, logits: Tensor, batch: Batch) -> Tensor:
        offsets = encoder.offsets[batch.sources] * (batch.sources > 0)[:, None]
        return _cross_entropy(
            by_row(by_sentence(logits, batch), batch) + offsets,
            batch.targets.nan_to_num(),
            ~batch.targets.isnan() * batch.weights[:, None] * self.label_weights,
        ) + EVIDENCE_WEIGHT * _cross_entropy(logits[:, -1], batch.evidence, batch.evidence_weights)


class Distillation(Supervision):
    """The student copies the teacher's logits with both its heads. While the pace is high it also
    predicts the teacher's inner states, which tell it what words mean."""

    def __init__(self, student: Encoder, teacher: Encoder) -> None:
        super().__init__()
        self.teacher = teacher.eval().requires_grad_(False)
        self.predicted = nn.Linear(student.vectors.shape[1], teacher.vectors.shape[1])
        nn.init.zeros_(self.predicted.weight)
        vectors = normalize(teacher.vectors - teacher.vectors.mean(0)).bfloat16()
        nearest = [(own @ vectors.T).topk(_NEIGHBOURS + 1).indices for own in vectors.split(4096)]
        self.neighbours = nn.Buffer(torch.cat(nearest)[:, 1:])

    def forward(self, encoder: Encoder, batch: Batch, pace: float) -> Tensor:
        ids = self._swapped(batch)
        theirs, ours = self.teacher(ids, batch.places), encoder(ids, batch.places)
        taught = self.teacher.head(theirs[-1])[batch.inner]
        last, early = encoder.head(ours[-1]), encoder.exit_head(ours[EXIT_DEPTH])
        wanted, inner = (own[len(own) * 3 // 4] for own in (theirs, ours))
        spread, mean = torch.std_mean(wanted := wanted[batch.inner], 0)
        with torch.autocast(ids.device.type, torch.bfloat16):
            predicted = self.predicted(inner[batch.inner])
        states = mse_loss(predicted.float(), (wanted - mean) / spread) * len(batch.rows)
        return (
            self._by_teacher(last[batch.inner], taught, batch)
            + EXIT_WEIGHT * self._by_teacher(early[batch.inner], taught, batch)
            + LABELS_WEIGHT * self.by_labels(encoder, last[batch.inner], batch)
            + STATES_WEIGHT * pace * states
        )

    def _swapped(self, batch: Batch) -> Tensor:
        """A token's neighbours are mostly its synonyms, inflections and translations."""
        own = batch.ids.flatten()[batch.inner]
        others = self.neighbours[own, torch.randint_like(own, _NEIGHBOURS)]
        return batch.ids.put(batch.inner, torch.where(batch.swapped, others, own))

    def _by_teacher(self, logits: Tensor, taught: Tensor, batch: Batch) -> Tensor:
        def softly(ours: Tensor, theirs: Tensor, weights: Tensor | None = None) -> Tensor:
            chances = (theirs / TEMPERATURE).sigmoid()
            return _cross_entropy(ours / TEMPERATURE, chances, weights) * TEMPERATURE**2

        sentences = by_sentence(logits, batch), by_sentence(taught, batch)
        evidence = softly(logits[:, -1], taught[:, -1])
        return softly(*sentences, self.label_weights) + EVIDENCE_WEIGHT * evidence


def _cross_entropy(logits: Tensor, targets: Tensor, weights: Tensor | None) -> Tensor:
    return binary_cross_entropy_with_logits(logits, targets, weights, reduction="sum")
