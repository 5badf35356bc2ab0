"""A ready classifier's own head, read as our labels."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import torch
from torch import Tensor, nn
from transformers import AutoModelForSequenceClassification

from comity.data.scheme import ABUSIVE, Scheme
from comity.data.values import key_of, plainly_clean
from comity.errors import InputError
from comity.models.folder import Files, check_target, write_folder
from comity.train.fitting import plain_manifest
from comity.train.neural.pretrained import EncoderSettings, Pretrained
from comity.train.settings import check_start, settings_of
from comity.types import LABELS, FilePath
from comity.wording import listed, setting

_OTHER_NAMES = {
    ABUSIVE: "toxic toxicity offensive abuse",
    "profanity": "obscene profane",
    "insult": "insulting",
    "hate": "identity_hate identity_attack hateful hate_speech",
    "threat": "threatening",
    "severe": "severe_toxic severe_toxicity",
    "gendered": "sexist sexism misogyny",
}
_OURS = {key_of(name): ours for ours, names in _OTHER_NAMES.items() for name in names.split()}
_SAMPLES = ("Thank you.", "You are a stupid idiot!", "I read it twice, and still do not agree.")
_CARD = """# {name}

{account}

Its scores are its own: they were neither calibrated nor measured. To do both, give `comity train`
a labelled table and `--set wrap=true`.
"""


def wrap(start: FilePath | None, output: FilePath, settings: Mapping[str, object] = {}) -> Path:
    """The model has each of our labels that the classifier has, and any that `labels` adds."""
    chosen = settings_of("transformer", {**settings, "wrap": True})
    check_start("transformer", start)
    check_target(Path(output))
    ready = ReadyClassifier(str(start), chosen, chosen.labels)
    outputs = list(dict.fromkeys([ABUSIVE, *filter(ready.columns, LABELS), *chosen.labels]))
    contents, account = ready.export(outputs, bool(chosen.int8))
    scheme = Scheme("binary" if len(outputs) == 1 else "multi-label", tuple(outputs))
    manifest = plain_manifest(ready.source.name.rpartition("/")[2], "transformer", scheme)
    card = _CARD.format(name=manifest.name, account=account)
    write_folder(Path(output), Files(manifest, contents), card)
    return Path(output)


class ReadyClassifier:
    """`given` maps some of our labels or classes to one or more of the classifier's."""

    def __init__(
        self, name: str | None, settings: EncoderSettings, given: Mapping[str, object]
    ) -> None:
        self.source = Pretrained(name, AutoModelForSequenceClassification, settings)
        if self.source.missing:
            raise InputError(
                f"{name} is no classifier: fine-tune it on labelled rows, without wrap"
            )
        config = self.source.model.config
        self.labels: list[str] = [config.id2label[index] for index in range(config.num_labels)]
        several = config.problem_type == "multi_label_classification"
        self.exclusive = len(self.labels) > 1 and not several
        self.given = {ours: self._indices(theirs) for ours, theirs in given.items()}

    def _indices(self, theirs: object) -> list[int]:
        names = theirs if isinstance(theirs, list) else [theirs]
        if not names or any(name not in self.labels for name in names):
            raise InputError(
                f"{self.source.name} has no label {theirs!r}: choose from {listed(self.labels)}"
            )
        return [self.labels.index(str(name)) for name in names]

    def columns(self, output: str) -> list[int]:
        """Which of the classifier's outputs mean this one of ours; perhaps none."""
        if output in self.given:
            return self.given[output]
        keys, key = [*map(key_of, self.labels)], key_of(output)
        meanings = [_OURS.get(each, each) for each in keys]
        if key == ABUSIVE and self.exclusive and (clean := plainly_clean(keys)):
            rest = [at for at, each in enumerate(keys) if each not in clean]
            if any(meanings[at] in _OTHER_NAMES for at in rest):  # And not, say, sentiments.
                return rest
        names, wanted = (keys, key) if key in keys else (meanings, _OURS.get(key, key))
        found = [at for at, name in enumerate(names) if name == wanted]
        if key == ABUSIVE and not found:
            return [at for at, meaning in enumerate(meanings) if meaning in _OTHER_NAMES]
        return found

    def export(
        self,
        outputs: Sequence[str],
        int8: bool,
        texts: Sequence[str] = _SAMPLES,
        classes: bool = False,
        clean: str | None = None,
    ) -> tuple[dict[str, bytes], str]:
        """The model's files, and a paragraph for its card. `clean` is one of the `classes`."""
        if unknown := [name for name in self.given if name not in outputs]:
            raise InputError(f"labels names {listed(unknown)}: choose from {listed(outputs)}")
        columns = {output: self.columns(output) for output in outputs}
        if clean is not None and self.exclusive and not columns[clean]:
            taken = {at for own in columns.values() for at in own}
            columns[clean] = [at for at in range(len(self.labels)) if at not in taken]
        for output, own in columns.items():
            if self.exclusive and len(set(own)) == len(self.labels):
                raise InputError(f"{output!r} would always be true: leave out one of its labels")
            if not own and (output != clean or self.exclusive):
                raise InputError(
                    f"Cannot tell which of {listed(self.labels)} means {output!r}: "
                    f"say so, as in {setting('settings', {'labels': {output: self.labels[-1]}})}"
                )
        network = _Mapped(self.source.model, list(columns.values()), self.exclusive, classes)
        pairs = "; ".join(
            f"`{output}` is its {' or '.join(f'`{self.labels[at]}`' for at in own)}"
            for output, own in columns.items()
            if own
        )
        account = f"This is `{self.source.name}`, untrained by Comity, under its own licence. "
        return self.source.export(network, texts, int8), f"{account}{pairs}."


class _Mapped(nn.Module):
    def __init__(
        self, model: nn.Module, columns: list[list[int]], exclusive: bool, classes: bool
    ) -> None:
        super().__init__()
        self.model, self.columns, self.exclusive, self.classes = model, columns, exclusive, classes

    def forward(self, ids: Tensor) -> Tensor:
        logits = self.model(input_ids=ids, attention_mask=torch.ones_like(ids)).logits
        return torch.stack([self._one(logits, own) for own in self.columns], 1)

    def _one(self, logits: Tensor, own: list[int]) -> Tensor:
        if not self.exclusive:
            return logits[:, own].amax(1) if own else torch.zeros_like(logits[:, 0])
        weight = logits[:, own].logsumexp(1)
        rest = [at for at in range(int(logits.shape[1])) if at not in own]
        return weight if self.classes else weight - logits[:, rest].logsumexp(1)
