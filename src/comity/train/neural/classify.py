"""Teach any network over token ids the labels of a job."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from comity.data.labelled import Labelled
from comity.models.kinds.neural import WindowTokenizer
from comity.train.fitting import TrainingRun
from comity.train.neural.loop import LoopSettings, batches, device, optimise, padded

_MOST_WINDOWS = 4  # Of one text in one step; a longer text gives a new run of them each time.
_FEWEST_HELD, _MOST_HELD = 30, 3000  # Fewer rows would stop training by chance.
_TEMPERATURES = (0.5, 0.7, 1, 1.4, 2, 3)


@dataclass(frozen=True)
class ClassifierSettings(LoopSettings):
    focal: float = 0


class Tokenised:
    """Labelled texts as windows of token ids."""

    def __init__(self, data: Labelled, windowing: WindowTokenizer, padding: int = 0) -> None:
        self.windows, self.padding = list(windowing(data.texts)), padding
        self.lengths = [sum(map(len, own[:_MOST_WINDOWS])) for own in self.windows]
        self.targets = torch.tensor(data.targets, dtype=torch.float32, device=device())
        scheme = data.scheme
        self.exclusive = scheme.target == "multi-class"
        self.clean = scheme.outputs.index(scheme.clean_class) if scheme.clean_class else None

    def logits(self, network: nn.Module, rows: list[int]) -> Tensor:
        """The windows of each row are pooled as they are in scoring."""
        runs = [self._run(self.windows[row], network.training) for row in rows]
        logits: Tensor = network(*padded([ids for run in runs for ids in run], self.padding))
        if self.clean is not None:
            logits = logits - logits[:, [self.clean]]
        if len(logits) == len(rows):
            return logits
        pool = torch.mean if self.exclusive and self.clean is None else torch.amax
        return torch.stack([pool(own, 0) for own in torch.split(logits, [*map(len, runs)])])

    def loss(self, logits: Tensor, rows: list[int], focal: float = 0) -> Tensor:
        """The mean over the known labels. With `focal` over 0, easy ones count for less."""
        targets = self.targets[rows]
        if self.exclusive:
            losses = cross_entropy(logits, targets, reduction="none")
        else:
            known = ~targets.isnan()
            losses = binary_cross_entropy_with_logits(
                logits[known], targets[known], reduction="none"
            )
        if focal:
            losses = losses * (1 - (-losses).exp()).clamp(min=1e-6) ** focal
        return losses.mean()

    @staticmethod
    def _run(windows: list[list[int]], anywhere: bool) -> list[list[int]]:
        spare = len(windows) - _MOST_WINDOWS
        first = int(torch.randint(spare + 1, ())) if spare > 0 and anywhere else 0
        return windows[first : first + _MOST_WINDOWS]


def tokenise(
    job: TrainingRun, windowing: WindowTokenizer, padding: int = 0
) -> tuple[Tokenised, Tokenised]:
    """The training rows, and enough of the held-out ones to tell when to stop."""
    some = np.random.default_rng(job.seed).permutation(len(job.held.texts)) < _MOST_HELD
    return Tokenised(job.training, windowing, padding), Tokenised(
        job.held.only(some), windowing, padding
    )


def fit_classifier(
    network: nn.Module,
    training: Tokenised,
    held: Tokenised,
    job: TrainingRun,
    settings: ClassifierSettings,
    fresh: Sequence[nn.Parameter] = (),
) -> None:
    """`network` maps padded ids, and which of them are real, to logits."""

    def loss(rows: list[int]) -> Tensor:
        return training.loss(training.logits(network, rows), rows, settings.focal)

    def held_loss() -> float:
        """At the best temperature, since calibration will cure mere overconfidence."""
        groups = batches(held.lengths, settings.batch, 0)
        logits = torch.cat([held.logits(network, rows) for rows in groups])
        rows = [row for group in groups for row in group]
        return min(float(held.loss(logits / temperature, rows)) for temperature in _TEMPERATURES)

    check = held_loss if len(held.lengths) >= _FEWEST_HELD else None
    history = optimise(network, training.lengths, loss, settings, job.report, check, fresh)
    job.sections["Training history"] = (
        f"Training took {history.taken:,} of {history.planned:,} steps, on the {device().type} "
        f"device, and kept the weights of step {history.kept:,}."
    )
