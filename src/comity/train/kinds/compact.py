"""Fit the `compact` kind: hashed n-grams, a small GRU and a linear path."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, embedding

from comity.arrays import Ints, Places, spread
from comity.errors import InputError
from comity.models.features import cut_windows, featurise
from comity.models.folder import Folder
from comity.models.kinds.compact import Compact
from comity.models.manifest import Manifest
from comity.models.network import WIDTH, Weights
from comity.models.weights import saved
from comity.text.normalise import normalise
from comity.train.compact.examples import Examples, examples_of, word_targets
from comity.train.compact.grams import Table, sample_grams
from comity.train.compact.network import Network
from comity.train.fitting import TrainingRun
from comity.train.neural.loop import repeatable
from comity.types import Report

_MOST_WINDOWS = 12  # Of one text in one step; a longer text gives a new sample each epoch.
_FEWEST_STEPS = 400
_CONTINUED_RATE = 0.3  # Times the usual rate, for a network that starts from another.


@dataclass(frozen=True)
class Settings:
    epochs: int = 3
    rows: int = 1 << 19
    linear_rows: int = 3_000_000
    rate: float = 1e-2
    vector_rate: float = 0.6
    linear_rate: float = 0.4
    caution: float = 1.0
    dropout: float = 0.2
    language_weight: float = 0.15
    glance_weight: float = 0.3
    span_weight: float = 0.3

    def __post_init__(self) -> None:
        if min(self.epochs, self.rows, self.linear_rows, self.caution) <= 0 or self.dropout >= 1:
            raise InputError("epochs, rows and caution must be over 0, and dropout under 1")


def fit(job: TrainingRun, settings: Settings) -> dict[str, bytes]:
    examples, languages = examples_of(job.training, job.manifest), len(job.manifest.languages)
    start = None
    if job.start is not None:
        base = Compact.open(folder := Folder(job.start))
        start = base.weights, _heads(base.manifest, job.manifest)
        settings = replace(settings, rate=settings.rate * _CONTINUED_RATE)
        job.inherit_terms(folder)
    return saved(fit_weights(examples, languages, settings, job.seed, job.report, start))


def _heads(old: Manifest, new: Manifest) -> list[int | None]:
    """A new output starts as the old one of its name, or else as the old verdict."""
    places = {name.casefold(): place for place, name in enumerate(old.outputs)}
    verdict = places.get(str(old.main_label).casefold()) if new.main_label else None
    return [
        None if name == new.clean_class else places.get(name.casefold(), verdict)
        for name in new.outputs
    ]


def fit_weights(
    examples: Examples,
    languages: int,
    settings: Settings,
    seed: int = 0,
    report: Report = lambda done, total: None,
    start: tuple[Weights, list[int | None]] | None = None,
) -> Weights:
    with repeatable(seed, threads=1):  # The products are too small to share.
        trainer = Trainer(examples, languages, settings, seed)
        if start:
            trainer.network.restore(start[0], trainer.tables, start[1])
        batches = trainer.batches()
        for step, rows in enumerate(batches):
            trainer.step(rows, decay=1 - step / len(batches))
            report(step + 1, len(batches))
    return trainer.network.export(*trainer.tables)


class Trainer:
    def __init__(self, examples: Examples, languages: int, settings: Settings, seed: int) -> None:
        self.examples, self.settings = examples, settings
        self.rng = np.random.default_rng(seed)
        words = normalise(examples.texts)
        self.lengths = np.diff(words.firsts)
        self.features, self.windows = featurise(words), cut_windows(words)
        self.word_targets, self.word_weights = word_targets(examples, words, self.features.ids)
        count, outputs = examples.targets.shape
        self.weights = np.ones(count, np.float32) if examples.weights is None else examples.weights
        self.sources = np.zeros(count, np.int32) if examples.sources is None else examples.sources

        enough = max(2 * len(self.features.hashes), 1 << 15)
        self.tables = (
            Table(min(settings.rows, enough), WIDTH, settings.vector_rate, settings.caution),
            Table(min(settings.linear_rows, 4 * enough), 1, settings.linear_rate, settings.caution),
        )
        self.network = Network(outputs, languages, settings.dropout)
        self.offsets = torch.nn.Embedding(self.sources.max() + 1, outputs, padding_idx=0)
        torch.nn.init.zeros_(self.offsets.weight)
        self.optimiser = torch.optim.AdamW(
            [{"params": self.network.parameters()}, {"params": self.offsets.parameters()}],
            weight_decay=0.01,
            fused=True,
        )

    def batches(self) -> list[Ints]:
        """Every epoch's batches, each of texts that are about as long as one another."""
        rows = np.flatnonzero(self.lengths).astype(np.int32)
        count = -(-len(rows) // int(np.clip(len(rows) // 600, 16, 256)))
        batches: list[Ints] = []
        for _ in range(max(self.settings.epochs, _FEWEST_STEPS // count)):
            order = np.argsort(self.lengths[rows] * self.rng.uniform(0.85, 1.15, len(rows)))
            epoch = np.array_split(rows[order], count)
            batches += [epoch[index] for index in self.rng.permutation(count)]
        return batches

    def step(self, rows: Ints, decay: float) -> None:
        owners, windows = self._windows_of(rows)
        starts, sizes = self.windows.starts[windows], self.windows.sizes[windows]
        steps = np.arange(sizes.max())[:, None]
        places = starts + np.minimum(steps, sizes - 1)
        distinct, local = np.unique(self.features.ids[places], return_inverse=True)
        grams = sample_grams(self.features, distinct, self.rng)
        sums = [torch.from_numpy(table.look_up(grams)).requires_grad_() for table in self.tables]
        vectors = embedding(torch.from_numpy(local.reshape(places.shape)), torch.cat(sums, 1))
        logits, early, languages, evidence = self.network(vectors, torch.from_numpy(sizes).long())

        loss = self._label_loss(rows, logits, owners)
        loss += self.settings.glance_weight * self._label_loss(rows, early, owners)
        loss += self.settings.language_weight * cross_entropy(
            languages,
            torch.from_numpy(self.examples.languages[rows[owners]]).long(),
            ignore_index=-1,
            reduction="sum",
        )
        loss += self.settings.span_weight * binary_cross_entropy_with_logits(
            evidence,
            torch.from_numpy(self.word_targets[places]),
            torch.from_numpy(self.word_weights[places] * (steps < sizes)),
            reduction="sum",
        )

        self.optimiser.zero_grad()
        torch.autograd.backward(loss)
        for group in self.optimiser.param_groups:
            group["lr"] = self.settings.rate * decay
        self.optimiser.step()
        for table, summed in zip(self.tables, sums, strict=True):
            assert summed.grad is not None
            table.update(grams, summed.grad.numpy(), decay)

    def _windows_of(self, rows: Ints) -> tuple[Places, Places]:
        """For each of the batch's windows, its text's place in the batch, and its own number."""
        firsts = self.windows.firsts[rows]
        counts = self.windows.firsts[rows + 1] - firsts
        taken = np.minimum(counts, _MOST_WINDOWS)
        return spread(firsts + self.rng.integers(counts - taken + 1), taken)

    def _label_loss(self, rows: Ints, window_logits: Tensor, owners: Places) -> Tensor:
        """A text scores as its worst window does."""
        examples = self.examples
        places = torch.from_numpy(owners).long()[:, None].expand_as(window_logits)
        logits = window_logits.new_zeros(len(rows), window_logits.shape[1]).scatter_reduce(
            0, places, window_logits, "amax", include_self=False
        )
        logits = logits + self.offsets(torch.from_numpy(self.sources[rows]))
        targets = torch.from_numpy(examples.targets[rows])
        weights = torch.from_numpy(self.weights[rows])
        if not examples.exclusive:
            known = weights[:, None] * ~targets.isnan()
            return binary_cross_entropy_with_logits(
                logits, targets.nan_to_num(), known, reduction="sum"
            )
        if examples.clean_class is not None:
            logits = logits.index_fill(1, torch.tensor(examples.clean_class), 0)
        return (weights * cross_entropy(logits, targets, reduction="none")).sum()
