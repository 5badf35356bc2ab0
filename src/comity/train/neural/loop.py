"""The one training loop: batches of like length, AdamW, and stopping early on held-out rows."""

import math
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, count, islice

import numpy as np
import torch
from torch import Tensor, nn

from comity.errors import InputError
from comity.types import Report
from comity.wording import setting

_WARM_UP = 0.06
_FEWEST_STEPS_BETWEEN_CHECKS = 40
_TOKENS_A_ROW = 160  # A batch of longer texts has fewer rows, which bounds the memory.


@dataclass(frozen=True)
class LoopSettings:
    """The settings that every neural kind has."""

    epochs: int = 6
    fewest_steps: int = 200
    batch: int = 64
    rate: float = 3e-3
    patience: int = 2
    window: int = 128
    normalise: bool = True

    def __post_init__(self) -> None:
        self.check_positive("epochs", "batch", "patience")
        if self.window < 16:
            raise InputError(f"window is {self.window}: give 16 or more")
        if self.rate > 1:
            raise InputError(f"rate is {self.rate}: give 1 at most, such as 0.001")

    def check_positive(self, *names: str) -> None:
        for name in names:
            if (value := getattr(self, name)) is not None and value <= 0:
                raise InputError(f"{name} is {value}: give a number over 0")


@dataclass(frozen=True)
class History:
    """How far training went, and the step whose weights were kept."""

    planned: int
    taken: int
    kept: int


def device() -> torch.device:
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


@contextmanager
def repeatable(seed: int, threads: int | None = None) -> Iterator[None]:
    """Seed Torch and choose its deterministic routines, then put all back as it was."""
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    usual, gpu = torch.get_num_threads(), device().type != "cpu"
    mode = torch.get_deterministic_debug_mode()
    torch.set_num_threads(threads or usual)
    torch.set_deterministic_debug_mode(max(mode, gpu))
    try:
        with torch.random.fork_rng(devices=[0] if gpu else [], device_type=device().type):
            torch.manual_seed(seed)
            yield
    finally:
        torch.set_num_threads(usual)
        torch.set_deterministic_debug_mode(mode)


def padded(windows: Sequence[Sequence[int]], padding: int = 0) -> tuple[Tensor, Tensor]:
    """The ids as a matrix, and which of its places are real."""
    lengths = np.array([len(ids) for ids in windows])
    real = np.arange(lengths.max()) < lengths[:, None]
    ids = np.full(real.shape, padding)
    ids[real] = list(chain.from_iterable(windows))
    return torch.from_numpy(ids).to(device()), torch.from_numpy(real).to(device())


def batches(lengths: Sequence[int], size: int, seed: int) -> list[list[int]]:
    """One epoch, shuffled, each batch of rows that are about as long as one another."""
    rng = np.random.default_rng(seed)
    size = min(size, max(len(lengths) // 16, 8))
    groups: list[list[int]] = [[]]
    tokens = 0
    for row in np.argsort(lengths * rng.uniform(0.8, 1.2, len(lengths))).tolist():
        if len(groups[-1]) == size or tokens >= size * _TOKENS_A_ROW:
            groups.append([])
            tokens = 0
        groups[-1].append(row)
        tokens += lengths[row]
    return [groups[index] for index in rng.permutation(len(groups))]


def optimise(
    network: nn.Module,
    lengths: Sequence[int],
    loss: Callable[[list[int]], Tensor],
    settings: LoopSettings,
    report: Report,
    held_loss: Callable[[], float] | None = None,
    fresh: Sequence[nn.Parameter] = (),
) -> History:
    """Lower the `loss` of batches of rows, and keep the weights with the lowest `held_loss`.

    `fresh` parameters, new ones in a pretrained network, learn ten times as fast.
    """
    seed = int(torch.randint(1 << 31, ()))
    epoch = len(batches(lengths, settings.batch, seed))
    steps = max(settings.epochs * epoch, settings.fewest_steps)
    between = max(epoch, _FEWEST_STEPS_BETWEEN_CHECKS)
    stream = chain.from_iterable(batches(lengths, settings.batch, each) for each in count(seed))
    learning = [parameter for parameter in network.parameters() if parameter.requires_grad]
    old = [parameter for parameter in learning if id(parameter) not in set(map(id, fresh))]
    groups: list[dict[str, object]] = [{"params": old}, {"params": fresh, "lr": 10 * settings.rate}]
    optimiser = torch.optim.AdamW(groups, settings.rate, weight_decay=0.01, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / (_WARM_UP * steps), 1 - step / steps)
    )
    lowest, kept, best = math.inf, steps, list[Tensor]()
    network.train()
    for step, rows in enumerate(islice(stream, steps), 1):
        optimiser.zero_grad()
        torch.autograd.backward(loss(rows))
        if not nn.utils.clip_grad_norm_(learning, 1.0).isfinite():
            raise InputError(
                f"Training diverged: give a lower rate, with {setting('settings', {'rate': '...'})}"
            )
        optimiser.step()
        schedule.step()
        report(step, steps)
        if held_loss and (step % between == 0 or step == steps):
            with torch.no_grad():
                network.eval()
                if (found := held_loss()) < lowest:
                    lowest, kept, best = found, step, [each.clone() for each in learning]
                network.train()
            if step - kept >= settings.patience * between:
                break
    for parameter, value in zip(learning, best, strict=False):
        parameter.data.copy_(value)
    network.eval().zero_grad()
    report(steps, steps)
    return History(steps, step, kept)
