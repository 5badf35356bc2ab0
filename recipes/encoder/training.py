"""One stage of the encoder's training, which goes on from its own checkpoint if there is one."""

import copy
import random
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
import torch
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from comity.models.features import SENTENCE_ENDS, featurise
from comity.models.passages import LONGEST_PASSAGE, sentence_cuts, tokenise
from comity.text.normalise import normalise
from comity.train.compact.examples import word_targets
from comity.types import LABELS, Report
from recipes.encoder.network import Body, pretrained
from recipes.encoder.vocabulary import UNKNOWN, pretrained_pieces, spelt_rows, tokenizer_of
from recipes.examples import SOURCES, to_examples

START, PADDING, END = range(3)
BATCH_TOKENS, BATCHES_A_STEP = 720, 4
MOST_TOKENS = 120
PACKED_SHARE = 0.3  # Of sequences, which hold several rows so that no row can hide another.
LABEL_WEIGHTS = torch.tensor([1, 0.3, 0.3, 0.6, 0.5, 0.15, 0.25, 0.1, 0.4, 0.25, 0.2])
EVIDENCE_WEIGHT = 0.03
_WARM_UP, _SAVE_EVERY = 40, 100


@dataclass(frozen=True)
class Stage:
    """`model` says which rows it may learn from. The pace falls evenly between the two `paces`."""

    model: str
    start: str | None
    rows: int
    paces: tuple[float, float]
    written_repeats: tuple[float, float]  # Of most written comments, and of the `latest`.
    factors: dict[str, float] = field(default_factory=dict)  # For a corpus's or language's share.
    latest: float = 0.13  # The share of a file, at its end, that answers a trained model's errors.
    long_rows: bool = False  # Whether it learns from a passage of each row that is too long.
    disguised: float = 0.07  # The share of rows.
    fragments: int = 0  # How many harmless rows of a word or three.
    exit_weight: float = 0.0  # Of the early exit's loss.
    rate: float = 1.5e-4
    vector_rate: float = 1e-3


class Row(NamedTuple):
    """For each token: its id, its share of its sentence, and its target and weight as evidence."""

    index: int
    ids: np.ndarray
    shares: np.ndarray
    evidence: np.ndarray
    weights: np.ndarray


def load_encoder(checkpoint: Path) -> tuple[Body, Tensor, list[str]]:
    stored, body = torch.load(checkpoint, mmap=True), Body()
    body.load_state_dict(stored["body"])
    return body, stored["vectors"].detach(), stored["pieces"]


class Trainer:
    """Gradients come from a bfloat16 copy of the body, one batch to a thread."""

    def __init__(self, rows: pl.DataFrame, pieces: list[str], stage: Stage, start: Path | None):
        self.rows, self.pieces, self.stage = rows, pieces, stage
        self.body, table = pretrained()
        vectors = dict(zip(pretrained_pieces(), table, strict=False))
        self.offsets = torch.zeros(len(SOURCES) + 1, len(LABELS))
        if start:
            self.body, learnt, names = load_encoder(start)
            vectors |= zip(names, learnt, strict=True)
            self.offsets = torch.load(start, mmap=True)["offsets"].detach().clone()
        self.vectors = torch.stack([vectors.get(piece, table[UNKNOWN]) for piece in pieces])
        self.offsets.requires_grad_()
        self.quick = copy.deepcopy(self.body).bfloat16()
        groups = [{"params": self.body.parameters()}, {"params": [self.offsets]}]
        self.optimisers = (
            torch.optim.AdamW(groups, betas=(0.9, 0.99), weight_decay=0.01, fused=True),
            torch.optim.SparseAdam([self.vectors.requires_grad_()]),
        )
        examples, _ = to_examples(rows)
        self.targets = torch.from_numpy(examples.targets[:, : len(LABELS)].copy())
        self.weights, self.sources = torch.tensor(examples.weights), torch.tensor(examples.sources)
        self.logits = torch.full_like(self.targets, torch.nan)
        words = normalise(examples.texts)
        evidence = np.stack(word_targets(examples, words, featurise(words).ids))
        self.tokenised = list(_tokenised(rows, tokenizer_of(pieces), evidence, words.firsts))

    def batches(self) -> list[list[list[Row]]]:
        rng, sequences = random.Random(0), []
        waiting: dict[str, list[Row]] = {}
        languages = self.rows["language"].to_list()
        for row in rng.sample(self.tokenised, len(self.tokenised)):
            sequence = waiting.get(language := languages[row.index])
            if sequence and sum(len(each.ids) for each in (*sequence, row)) < 0.8 * MOST_TOKENS:
                sequence.append(row)
                if rng.random() < 0.6:
                    del waiting[language]
            else:
                sequences.append([row])
                if rng.random() < PACKED_SHARE:
                    waiting[language] = sequences[-1]
        batches: list[list[list[Row]]] = [[]]
        for sequence in sorted(sequences, key=_length):
            if (len(batches[-1]) + 1) * _length(sequence) > BATCH_TOKENS:
                batches.append([])
            batches[-1].append(sequence)
        return rng.sample(batches, len(batches))

    def gradients(self, batch: list[list[Row]]) -> tuple[Tensor, tuple[Tensor, ...]]:
        rows = [row for sequence in batch for row in sequence]
        indices, *columns = zip(*rows, strict=True)
        tokens, shares, evidence, weights = (torch.tensor(np.concatenate(c)) for c in columns)
        lengths = torch.tensor([_length(sequence) for sequence in batch])[:, None]
        places = torch.arange(lengths.max())
        inner = (places > 0) & (places < lengths - 1)
        ids = torch.where(places == 0, START, torch.where(places < lengths, END, PADDING))
        ids[inner] = tokens
        vectors = self.vectors.detach()[ids].bfloat16().requires_grad_()
        last, early = (own[inner].float() for own in self.quick(vectors, places < lengths))

        indices = torch.tensor(indices)
        owners = torch.repeat_interleave(torch.tensor([len(row.ids) for row in rows]))
        sources, targets = self.sources[indices], self.targets[indices]

        def judged(logits: Tensor) -> tuple[Tensor, Tensor]:
            odds = logits[:, :-1].clamp(-30, 30).exp() * shares[:, None]
            pooled = odds.new_zeros(len(rows), len(LABELS)).index_add(0, owners, odds).log()
            return pooled.detach(), binary_cross_entropy_with_logits(
                pooled + self.offsets[sources] * (sources > 0)[:, None],
                targets.nan_to_num(),
                ~targets.isnan() * self.weights[indices, None] * LABEL_WEIGHTS,
                reduction="sum",
            ) + EVIDENCE_WEIGHT * binary_cross_entropy_with_logits(
                logits[:, -1], evidence, weights, reduction="sum"
            )

        self.logits[indices], loss = judged(last)
        loss = loss + self.stage.exit_weight * judged(early)[1]
        wanted = (vectors, self.offsets, *self.quick.parameters())
        return ids, torch.autograd.grad(loss / 100, wanted)

    def step(self, found: list[tuple[Tensor, tuple[Tensor, ...]]], pace: float) -> None:
        vectors, *others = zip(*(gradients for _, gradients in found), strict=True)
        learning = (self.offsets, *self.body.parameters())
        for parameter, parts in zip(learning, others, strict=True):
            parameter.grad = sum(parts[1:], parts[0]).float()
        self.vectors.grad = torch.sparse_coo_tensor(
            torch.cat([ids.flatten() for ids, _ in found])[None],
            torch.cat([part.flatten(0, 1) for part in vectors]).float(),
            self.vectors.shape,
            check_invariants=False,
        )
        torch.nn.utils.clip_grad_norm_(learning, 2.0)
        groups = [group for optimiser in self.optimisers for group in optimiser.param_groups]
        for group, rate in zip(
            groups, (self.stage.rate, 5e-3, self.stage.vector_rate), strict=True
        ):
            group["lr"] = rate * pace
        for optimiser in self.optimisers:
            optimiser.step()
        self.quick.load_state_dict(self.body.state_dict())

    def save(self, checkpoint: Path, done: int) -> None:
        stored = {name: getattr(self, name) for name in ("vectors", "pieces", "offsets", "logits")}
        stored |= {"body": self.body.state_dict(), "done": done}
        stored["optimisers"] = [optimiser.state_dict() for optimiser in self.optimisers]
        torch.save(stored, draft := checkpoint.with_suffix(".draft"))
        draft.replace(checkpoint)

    def resume(self, checkpoint: Path) -> int:
        stored = torch.load(checkpoint)
        for body in (self.body, self.quick):
            body.load_state_dict(stored["body"])
        for name in ("vectors", "offsets", "logits"):
            getattr(self, name).data.copy_(stored[name].data)
        for optimiser, state in zip(self.optimisers, stored["optimisers"], strict=True):
            optimiser.load_state_dict(state)
        return stored["done"]

    def train(self, checkpoint: Path, report: Report) -> None:
        """The checkpoint also holds `logits`: what it made of each row before it learnt from it."""
        torch.set_num_threads(1)
        batches, (first, last) = self.batches(), self.stage.paces
        steps = len(batches) // BATCHES_A_STEP
        with ThreadPoolExecutor(2, initializer=torch.set_num_threads, initargs=[1]) as pool:
            for step in range(self.resume(checkpoint) if checkpoint.exists() else 0, steps):
                own = batches[step * BATCHES_A_STEP : (step + 1) * BATCHES_A_STEP]
                pace = min((step + 1) / _WARM_UP, 1) * (first + (last - first) * step / steps)
                self.step(list(pool.map(self.gradients, own)), pace)
                if (step + 1) % _SAVE_EVERY == 0 or step + 1 == steps:
                    self.save(checkpoint, step + 1)
                report(step + 1, steps)


def _length(sequence: list[Row]) -> int:
    return sum(len(row.ids) for row in sequence) + 2


def _tokenised(
    rows: pl.DataFrame, tokenizer: Tokenizer, evidence: np.ndarray, firsts: np.ndarray
) -> Iterator[Row]:
    """Half of the rows that end with no stop are given one, as they would have among others."""
    for index, spelt in enumerate(spelt_rows(rows)):
        if not any(spelt) or len(spelt) > LONGEST_PASSAGE:
            continue
        stop = ["."] * (index % 2 and spelt[-1] not in tuple(SENTENCE_ENDS))
        ids, words = tokenise(tokenizer, spelt + stop)
        if len(ids) <= MOST_TOKENS:
            words = np.minimum(words, len(spelt) - 1)
            sizes = [b - a for a, b in pairwise(words.searchsorted(sentence_cuts(spelt)).tolist())]
            shares = np.repeat(1 / np.maximum(sizes, 1), sizes).astype(np.float32)
            yield Row(index, np.array(ids), shares, *evidence[:, firsts[index] + words])
