"""Fit the `word-cnn` kind: parallel filters of several widths over words."""

from dataclasses import dataclass

from comity.train.fitting import TrainingRun
from comity.train.neural.small import CnnSettings, WordSettings, fit_small


@dataclass(frozen=True)
class Settings(CnnSettings, WordSettings):
    epochs: int = 4


def fit(job: TrainingRun, settings: Settings) -> dict[str, bytes]:
    return fit_small(job, settings, "word", settings.body)
