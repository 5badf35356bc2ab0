"""Fit the `bilstm` kind: an LSTM or a GRU over the words each way, with attention."""

from dataclasses import dataclass
from typing import Literal

from comity.train.fitting import TrainingRun
from comity.train.neural.networks import Recurrent
from comity.train.neural.small import WordSettings, fit_small


@dataclass(frozen=True)
class Settings(WordSettings):
    epochs: int = 4
    cell: Literal["lstm", "gru"] = "lstm"
    hidden: int = 64
    convolution: int = 0
    capsules: int = 0
    autoencoder: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        self.check_positive("hidden")

    def body(self, embedding: int) -> Recurrent:
        return Recurrent(embedding, self.cell, self.hidden, self.convolution, self.capsules)


def fit(job: TrainingRun, settings: Settings) -> dict[str, bytes]:
    return fit_small(job, settings, "word", settings.body, settings.autoencoder)
