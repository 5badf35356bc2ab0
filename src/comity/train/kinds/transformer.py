"""Fit the `transformer` kind: fine-tune a pretrained encoder, or wrap a ready classifier."""

from dataclasses import dataclass, field, replace
from itertools import chain

import torch
from torch import Tensor, nn
from transformers import AutoModel

from comity.errors import InputError
from comity.train.fitting import TrainingRun
from comity.train.neural.classify import ClassifierSettings, fit_classifier, tokenise
from comity.train.neural.loop import device, repeatable
from comity.train.neural.pretrained import EncoderSettings, Pretrained
from comity.train.neural.ready import ReadyClassifier
from comity.wording import setting

_SURE_TO_EXPORT = "albert bert deberta-v2 distilbert electra modernbert mpnet roberta xlm-roberta"


@dataclass(frozen=True)
class Settings(EncoderSettings, ClassifierSettings):
    """Unless `int8` says otherwise, a ready classifier keeps its floats, and so its scores."""

    int8: bool | None = None
    wrap: bool = False
    labels: dict[str, object] = field(default_factory=dict)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.labels and not self.wrap:
            raise InputError(
                "labels maps those of a ready classifier: "
                f"add {setting('settings', {'wrap': True})}"
            )
        if self.wrap and self.layers:
            raise InputError("A ready classifier needs all of its layers: drop layers, or wrap")


class MeanPooled(nn.Module):
    """A linear head on the mean of the encoder's last states, which every encoder has."""

    def __init__(self, encoder: nn.Module, width: int, outputs: int) -> None:
        super().__init__()
        self.encoder = encoder
        self.head = nn.Sequential(nn.Dropout(0.1), nn.Linear(width, outputs))

    def forward(self, ids: Tensor, real: Tensor | None = None) -> Tensor:
        mask = torch.ones_like(ids) if real is None else real.long()
        states = self.encoder(input_ids=ids, attention_mask=mask).last_hidden_state
        logits: Tensor = self.head((states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True))
        return logits


def fit(job: TrainingRun, settings: Settings) -> dict[str, bytes]:
    with repeatable(job.seed):
        return (_wrap if settings.wrap else _fine_tune)(job, settings)


def _fine_tune(job: TrainingRun, settings: Settings) -> dict[str, bytes]:
    source = Pretrained(job.start, AutoModel, settings)
    network = MeanPooled(source.model, source.width, len(job.manifest.outputs))
    if source.model.config.model_type not in _SURE_TO_EXPORT.split():  # Better to fail now.
        source.export(network, job.training.texts, settings.int8 is not False)
    training, held = tokenise(job, source.windowing, source.padding)
    job.sections["Encoder"] = (
        f"Fine-tuned from {source.model.config.num_hidden_layers} layers of `{source.name}`, "
        f"whose licence applies, at a rate of {source.rate:.1e}."
    )
    with source.only_tokens(chain(*training.windows, *held.windows)):
        fresh = list(network.to(device()).head.parameters())
        fit_classifier(network, training, held, job, replace(settings, rate=source.rate), fresh)
    return source.export(network, job.training.texts, settings.int8 is not False)


def _wrap(job: TrainingRun, settings: Settings) -> dict[str, bytes]:
    manifest, ready = job.manifest, ReadyClassifier(job.start, settings, settings.labels)
    files, job.sections["Classifier"] = ready.export(
        manifest.outputs,
        bool(settings.int8),
        job.training.texts,
        manifest.target == "multi-class",
        manifest.clean_class,
    )
    job.report(1, 1)
    return files
