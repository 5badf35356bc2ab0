"""Fit a network that starts from nothing, or from word vectors alone."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from comity.errors import InputError
from comity.models.kinds.neural import NETWORK, WindowTokenizer
from comity.train.fitting import TrainingRun
from comity.train.neural.classify import ClassifierSettings, Tokenised, fit_classifier, tokenise
from comity.train.neural.export import exported
from comity.train.neural.loop import device, optimise, padded, repeatable
from comity.train.neural.networks import Autoencoder, Classifier, Filters, Recurrent
from comity.train.neural.vectors import read_vectors
from comity.train.neural.vocabulary import RESERVED, Unit, commonest, count_tokens, tokenizer_of
from comity.train.progress import stage
from comity.wording import setting

_SPREAD = 0.1  # Of new token vectors, and of those from a file once they are scaled.
_FEWEST_IDS = 8  # The exporter traces the network on small ids.
_LARGEST = 2048


@dataclass(frozen=True)
class SmallSettings(ClassifierSettings):
    embedding: int = 64
    vocabulary: int = 50_000
    dropout: float = 0.4

    def __post_init__(self) -> None:
        super().__post_init__()
        self.check_positive("rate", "embedding", "vocabulary")
        if self.dropout >= 1:
            raise InputError(f"dropout is {self.dropout}: give a number under 1")
        for name in ("embedding", "filters", "hidden", "convolution", "capsules"):
            if (size := getattr(self, name, 0)) > _LARGEST:
                raise InputError(f"{name} is {size}: give {_LARGEST} at most")


@dataclass(frozen=True)
class CnnSettings(SmallSettings):
    widths: tuple[int, ...] = (1, 2, 3)
    filters: int = 64

    def __post_init__(self) -> None:
        super().__post_init__()
        self.check_positive("filters")
        if not self.widths or not all(0 < width <= self.window for width in self.widths):
            raise InputError(f"widths must list numbers from 1 to {self.window}, as in [3, 4, 5]")

    def body(self, embedding: int) -> Filters:
        return Filters(embedding, self.widths, self.filters)


@dataclass(frozen=True)
class WordSettings(SmallSettings):
    vectors: str | None = None
    freeze_vectors: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.freeze_vectors and self.vectors is None:
            raise InputError(
                "freeze_vectors needs a file of them: "
                f"add {setting('settings', {'vectors': 'FILE'})}"
            )
        if self.vectors is not None and not Path(self.vectors).expanduser().is_file():
            raise InputError(f"There is no file {self.vectors}: name a GloVe or fastText file")


def fit_small(
    job: TrainingRun,
    settings: SmallSettings,
    unit: Unit,
    body: Callable[[int], Filters | Recurrent],
    pretraining: int = 0,
) -> dict[str, bytes]:
    """`body` is built for the width of the token vectors; `pretraining` is in epochs."""
    with repeatable(job.seed, threads=1):  # The products are too small to share.
        tokens, vectors = _vocabulary(job, settings, unit)
        tokenizer = tokenizer_of(tokens, unit, settings.normalise)
        windowing = WindowTokenizer(tokenizer, settings.window, settings.normalise)
        outputs = len(job.manifest.outputs)
        network = Classifier(vectors, body(vectors.shape[1]), outputs, settings.dropout)
        network.to(device())
        if isinstance(settings, WordSettings) and settings.freeze_vectors:
            network.embedding.requires_grad_(False)
        training, held = tokenise(job, windowing)
        if pretraining:
            share = pretraining / (pretraining + settings.epochs)
            first = replace(job, report=stage(job.report, 0, share))
            _pretrain(network, training, first, replace(settings, epochs=pretraining))
            job = replace(job, report=stage(job.report, share, 1))
        fit_classifier(network, training, held, job, settings)
        return {NETWORK: exported(network, int8=False), **windowing.files()}


def _vocabulary(job: TrainingRun, settings: SmallSettings, unit: Unit) -> tuple[list[str], Tensor]:
    """The tokens, and a first vector for each id."""
    counts = count_tokens(job.training.texts, unit, settings.normalise)
    tokens = commonest(counts, settings.vocabulary, len(job.training.texts))
    known, width, origin = {}, settings.embedding, ""
    if isinstance(settings, WordSettings) and settings.vectors is not None:
        path = Path(settings.vectors).expanduser()
        known = read_vectors(path, counts, settings.vocabulary, settings.normalise)
        seen = [word for word, _ in counts.most_common() if word in known]
        tokens = list(dict.fromkeys([*tokens, *seen, *known]))[: settings.vocabulary]
        width = len(known[seen[0]])
        origin = f" {path.name} has {len(seen):,} of the {len(counts):,} words of the texts."
    vectors = torch.randn(max(len(RESERVED) + len(tokens), _FEWEST_IDS), width) * _SPREAD
    if found := {at: known[word] for at, word in enumerate(tokens, len(RESERVED)) if word in known}:
        given = np.stack(list(found.values()))
        vectors[list(found)] = torch.from_numpy(given * (_SPREAD / (given.std() or 1)))
    job.sections["Vocabulary"] = f"The network knows {len(tokens):,} {unit}s.{origin}"
    return tokens, vectors


def _pretrain(
    network: Classifier, training: Tokenised, job: TrainingRun, settings: SmallSettings
) -> None:
    autoencoder = Autoencoder(network).to(device())
    windows = [ids for own in training.windows for ids in own]

    def loss(rows: list[int]) -> Tensor:
        return autoencoder.forward(*padded([windows[row] for row in rows]))

    optimise(autoencoder, [*map(len, windows)], loss, settings, job.report)
