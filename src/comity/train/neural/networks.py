"""The small networks. Padding changes none of their outputs, so one text alone scores the same."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from comity.models.kinds.neural import UNKNOWN

_FAR_BELOW = -1e4
_CAPSULE_WIDTH, _ROUTINGS = 16, 3
_REBUILT_WORDS = 2000  # The autoencoder tells only the commonest apart, which keeps it cheap.


class Classifier(nn.Module):
    """Token vectors, a `body` that sums them up as `body.width` numbers, and a linear head."""

    def __init__(
        self, vectors: Tensor, body: "Filters | Recurrent", outputs: int, dropout: float
    ) -> None:
        super().__init__()
        self.embedding = nn.Embedding(len(vectors), vectors.shape[1], _weight=vectors)
        self.body = body
        self.head = nn.Sequential(nn.Dropout(dropout), nn.Linear(body.width, outputs))
        self.token_dropout = dropout / 8

    def summary(self, ids: Tensor, real: Tensor) -> Tensor:
        if self.training:  # So that the unknown token is learnt, and no one token is relied on.
            ids = ids.masked_fill(
                torch.rand(ids.shape, device=ids.device) < self.token_dropout, UNKNOWN
            )
        real = real[..., None]
        summary: Tensor = self.body(self.embedding(ids) * real, real)
        return summary

    def forward(self, ids: Tensor, real: Tensor | None = None) -> Tensor:
        logits: Tensor = self.head(self.summary(ids, ids >= 0 if real is None else real))
        return logits


class Filters(nn.Module):
    """Parallel convolutions of several widths, each pooled by its maximum (Kim, 2014)."""

    def __init__(self, embedding: int, widths: Sequence[int], filters: int) -> None:
        super().__init__()
        self.width = filters * len(widths)
        self.convolutions = nn.ModuleList(
            nn.Conv1d(embedding, filters, width, padding=width // 2) for width in widths
        )

    def forward(self, vectors: Tensor, real: Tensor) -> Tensor:
        vectors, outside = vectors.transpose(1, 2), ~real.transpose(1, 2) * _FAR_BELOW
        found = (each(vectors)[..., : vectors.shape[2]] + outside for each in self.convolutions)
        return torch.cat([each.max(2).values for each in found], 1).relu()


class Recurrent(nn.Module):
    """An LSTM or GRU each way with attention, after a convolution or before capsules if asked."""

    def __init__(
        self, embedding: int, cell: str, hidden: int, convolution: int, capsules: int
    ) -> None:
        super().__init__()
        self.width = 2 * hidden + capsules * _CAPSULE_WIDTH
        self.convolution = nn.Conv1d(embedding, convolution, 3, padding=1) if convolution else None
        layer = nn.LSTM if cell == "lstm" else nn.GRU
        self.onward, self.backward = (
            layer(convolution or embedding, hidden, batch_first=True) for _ in range(2)
        )
        self.attention = nn.Sequential(
            nn.Linear(2 * hidden, hidden), nn.Tanh(), nn.Linear(hidden, 1, bias=False)
        )
        self.capsules = Capsules(2 * hidden, capsules) if capsules else None

    def forward(self, vectors: Tensor, real: Tensor) -> Tensor:
        if self.convolution:
            vectors = self.convolution(vectors.transpose(1, 2)).relu().transpose(1, 2)
        turned = real.sum(1, keepdim=True) - real.long().cumsum(1)  # Padding stays at the end.
        behind = self.backward(vectors.gather(1, turned.expand_as(vectors)))[0]
        ahead = self.onward(vectors)[0]
        states = torch.cat([ahead, behind.gather(1, turned.expand_as(behind))], 2) * real
        weights = (self.attention(states) + ~real * _FAR_BELOW).softmax(1)
        summary = (weights * states).sum(1)
        return torch.cat([summary, self.capsules(states)], 1) if self.capsules else summary


class Capsules(nn.Module):
    """Routing by agreement (Sabour et al., 2017), with the same weights at every word."""

    def __init__(self, width: int, count: int) -> None:
        super().__init__()
        self.count = count
        self.votes = nn.Linear(width, count * _CAPSULE_WIDTH, bias=False)  # Padding votes 0.

    def forward(self, states: Tensor) -> Tensor:
        votes: Tensor = self.votes(states).reshape(len(states), -1, self.count, _CAPSULE_WIDTH)
        agreement = torch.zeros_like(votes[..., :1])
        for _ in range(_ROUTINGS):
            total = (agreement.softmax(2) * votes).sum(1, keepdim=True)
            square = total.square().sum(3, keepdim=True)
            capsules = total * (square + 1e-8).sqrt() / (1 + square)
            agreement = agreement + (votes * capsules).sum(3, keepdim=True)
        return capsules.flatten(1)


class Autoencoder(nn.Module):
    """Rebuilds a text, word by word, from the classifier's summary of it (Dai and Le, 2015)."""

    def __init__(self, classifier: Classifier) -> None:
        super().__init__()
        words, width = classifier.embedding.weight.shape
        self.classifier = classifier
        self.decoder = nn.LSTM(width + classifier.body.width, width, batch_first=True)
        self.words = nn.Linear(width, min(words, _REBUILT_WORDS))

    def forward(self, ids: Tensor, real: Tensor) -> Tensor:
        """The loss."""
        summary = self.classifier.summary(ids, real)[:, None].expand(-1, ids.shape[1], -1)
        before = self.classifier.embedding(nn.functional.pad(ids, (1, -1)))
        states = self.decoder(torch.cat([before, summary], 2))[0]
        wanted = ids.masked_fill(ids >= self.words.out_features, UNKNOWN)
        return cross_entropy(self.words(states[real]), wanted[real])
