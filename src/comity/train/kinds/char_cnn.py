"""Fit the `char-cnn` kind: parallel filters of several widths over characters."""

from dataclasses import dataclass

from comity.train.fitting import TrainingRun
from comity.train.neural.small import CnnSettings, fit_small


@dataclass(frozen=True)
class Settings(CnnSettings):
    window: int = 512
    embedding: int = 24
    widths: tuple[int, ...] = (3, 5, 7)
    rate: float = 5e-3
    dropout: float = 0.2


def fit(job: TrainingRun, settings: Settings) -> dict[str, bytes]:
    return fit_small(job, settings, "character", settings.body)
