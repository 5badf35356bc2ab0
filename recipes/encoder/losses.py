"""What an encoder learns from: the rows' labels, or all that a teacher makes of the same tokens."""

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, mse_loss, normalize

from recipes.encoder.batches import Batch
from recipes.encoder.network import EXIT_DEPTH, Encoder

LABEL_WEIGHTS = [1, 0.3, 0.3, 0.6, 0.5, 0.15, 0.25, 0.1, 0.4, 0.25, 0.2]
EVIDENCE_WEIGHT, EXIT_WEIGHT, STATES_WEIGHT = 0.04, 0.2, 2.0
LABELS_WEIGHT = 0.3  # Beside a teacher, whose scores hold fewer of the raters' slips.
TEMPERATURE = 2.0
_NEIGHBOURS = 12


def by_sentence(logits: Tensor, batch: Batch) -> Tensor:
    """A sentence's odds are the mean of its tokens' odds."""
    odds = logits[:, :-1].clamp(-30, 30).exp() * batch.shares[:, None]
    sentences = odds.new_zeros(len(batch.owners), odds.shape[1])
    return sentences.index_add(0, batch.sentences, odds).log()


def by_row(logits: Tensor, batch: Batch) -> Tensor:
    """A soft maximum of a row's sentences."""
    squares = (2 * by_sentence(logits, batch)).exp()
    rows = squares.new_zeros(len(batch.rows), squares.shape[1])
    return rows.index_add(0, batch.owners, squares).log() / 2


def inner(values: Tensor, batch: Batch) -> Tensor:
    """Those of the rows' own tokens."""
    return values.index_select(0, batch.inner)


class Supervision(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.label_weights = nn.Buffer(torch.tensor(LABEL_WEIGHTS))

    def forward(self, encoder: Encoder, batch: Batch, pace: float) -> Tensor:
        logits = inner(encoder.head(encoder(batch.ids, batch.places)[-1]), batch)
        return self.by_labels(encoder, logits, batch)

    def by_labels(self, encoder: Encoder, logits: Tensor, batch: Batch) -> Tensor:
        offsets = encoder.offsets.index_select(0, batch.sources) * (batch.sources > 0)[:, None]
        weights = ~batch.targets.isnan() * batch.weights[:, None] * self.label_weights
        rows = _cross_entropy(by_row(logits, batch) + offsets, batch.targets.nan_to_num(), weights)
        evidence = _cross_entropy(logits[:, -1], batch.evidence, batch.evidence_weights)
        return rows + EVIDENCE_WEIGHT * evidence


class Distillation(Supervision):
    """Each of the student's heads copies the teacher's logits. While the pace is high the student
    also predicts the teacher's inner states, which tell it what words mean."""

    def __init__(self, student: Encoder, teacher: Encoder) -> None:
        super().__init__()
        self.teacher = teacher.eval().requires_grad_(False)
        self.predictor = nn.Linear(student.vectors.shape[1], teacher.vectors.shape[1])
        nn.init.zeros_(self.predictor.weight)
        vectors = normalize(teacher.vectors - teacher.vectors.mean(0)).bfloat16()
        nearest = [(own @ vectors.T).topk(_NEIGHBOURS + 1).indices for own in vectors.split(4096)]
        self.neighbours = nn.Buffer(torch.cat(nearest)[:, 1:])

    def forward(self, encoder: Encoder, batch: Batch, pace: float) -> Tensor:
        ids = self._swapped(batch)
        theirs = self.teacher(ids, batch.places)
        *ours, gated = encoder(ids, batch.places, gated=True)
        taught = inner(self.teacher.head(theirs[-1]), batch)
        last = inner(encoder.head(ours[-1]), batch)
        early = encoder.gate.head(gated), encoder.exit_head(ours[EXIT_DEPTH])
        return (
            self._by_teacher(last, taught, batch)
            + EXIT_WEIGHT * sum(self._by_teacher(inner(own, batch), taught, batch) for own in early)
            + LABELS_WEIGHT * self.by_labels(encoder, last, batch)
            + STATES_WEIGHT * pace * self._by_states(ours, theirs, batch)
        )

    def _swapped(self, batch: Batch) -> Tensor:
        """A token's neighbours are mostly its synonyms, inflections and translations."""
        own = inner(batch.ids.flatten(), batch)
        others = self.neighbours[own, torch.randint_like(own, _NEIGHBOURS)]
        return batch.ids.put(batch.inner, torch.where(batch.swapped, others, own))

    def _by_teacher(self, logits: Tensor, taught: Tensor, batch: Batch) -> Tensor:
        def softly(ours: Tensor, theirs: Tensor, weights: Tensor | None = None) -> Tensor:
            chances = (theirs / TEMPERATURE).sigmoid()
            return _cross_entropy(ours / TEMPERATURE, chances, weights) * TEMPERATURE**2

        sentences = by_sentence(logits, batch), by_sentence(taught, batch)
        evidence = softly(logits[:, -1], taught[:, -1])
        return softly(*sentences, self.label_weights) + EVIDENCE_WEIGHT * evidence

    def _by_states(self, ours: list[Tensor], theirs: list[Tensor], batch: Batch) -> Tensor:
        """Three quarters of the way through each network."""
        states, wanted = (inner(own[len(own) * 3 // 4], batch) for own in (ours, theirs))
        spread, mean = torch.std_mean(wanted, 0)
        with torch.autocast(states.device.type, torch.bfloat16):
            predicted = self.predictor(states)
        return mse_loss(predicted.float(), (wanted - mean) / spread) * len(batch.rows)


def _cross_entropy(logits: Tensor, targets: Tensor, weights: Tensor | None) -> Tensor:
    return binary_cross_entropy_with_logits(logits, targets, weights, reduction="sum")
