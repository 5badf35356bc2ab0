"""Fit the `llm` kind: write down the guideline, and choose any examples to show with it."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import chain, zip_longest
from pathlib import Path

import numpy as np

from comity.data.labelled import Labelled
from comity.data.scheme import ABUSIVE, Scheme
from comity.errors import InputError
from comity.models.chat import URL
from comity.models.folder import Files, check_target, write_folder
from comity.models.kinds.llm import Judge, Prompt
from comity.text.decoding import text_blocks
from comity.train.fitting import TrainingRun, plain_manifest
from comity.train.settings import settings_of
from comity.types import FilePath
from comity.wording import setting

USUAL_GUIDELINE = (
    "A comment is abusive if it insults, threatens, harasses or demeans a person or a group, or "
    "if it swears. Disagreement, criticism of ideas, and quoting abuse in order to object to it "
    "are not abusive."
)
_LONGEST_EXAMPLE, _LONGEST_GUIDELINE, _MOST_SHOTS = 500, 100_000, 100
_ACCOUNT = (
    "It sends each text to the model `{model}`, at the address in `" + URL + "`. "
    "`prompt.json` holds the guideline{examples}."
)
_UNMEASURED = (
    "Its scores were neither calibrated nor measured. To do both, give `comity train` a labelled "
    "table."
)


@dataclass(frozen=True)
class Settings:
    """`guideline` is a text file, and `shots` the examples shown with each question."""

    model: str = ""
    guideline: str | None = None
    shots: int = 0
    logprobs: bool = True

    def __post_init__(self) -> None:
        if not self.model:
            raise InputError(
                f"Name the server's language model, as in {setting('settings', {'model': 'NAME'})}"
            )
        if self.shots > _MOST_SHOTS:
            raise InputError(f"shots is {self.shots}: give {_MOST_SHOTS} at most")


def fit(job: TrainingRun, settings: Settings) -> dict[str, bytes]:
    examples = _examples(job.training, settings.shots, job.seed) if settings.shots else {}
    prompt = Prompt(settings.model, _guideline(settings.guideline), examples, settings.logprobs)
    Judge(prompt, job.manifest.outputs).check()
    shown = ", and **training texts** as examples: read it before sharing" if examples else ""
    job.sections["Language model"] = _ACCOUNT.format(model=settings.model, examples=shown)
    job.report(1, 1)
    return prompt.files()


def write_unmeasured(output: FilePath, settings: Mapping[str, object]) -> Path:
    """A model of `abusive` from the guideline alone."""
    chosen: Settings = settings_of("llm", settings)
    if chosen.shots:
        raise InputError("shots are taken from a labelled table: add one, or drop shots")
    check_target(Path(output))
    prompt = Prompt(chosen.model, _guideline(chosen.guideline), logprobs=chosen.logprobs)
    Judge(prompt, [ABUSIVE]).check()
    name = chosen.model.rpartition("/")[2]
    manifest = plain_manifest(name, "llm", Scheme("binary", (ABUSIVE,)))
    card = f"# {name}\n\n{_ACCOUNT.format(model=chosen.model, examples='')}\n\n{_UNMEASURED}\n"
    write_folder(Path(output), Files(manifest, prompt.files()), card)
    return Path(output)


def _guideline(path: str | None) -> str:
    if path is None:
        return USUAL_GUIDELINE
    cure = "give guideline a text file in UTF-8"
    try:
        if Path(path).stat().st_size > _LONGEST_GUIDELINE:
            raise InputError("it is over 100 kB")
        with Path(path).open("rb") as file:
            text = "".join(text_blocks(file, None)).strip()
    except (OSError, InputError) as error:
        cause = getattr(error, "strerror", None) or str(error).partition(";")[0]
        raise InputError(f"Cannot read {path[:80]} ({cause}): {cure}") from None
    if not text:
        raise InputError(f"{path} is empty: {cure}")
    return text


def _examples(data: Labelled, shots: int, seed: int) -> dict[str, list[tuple[str, bool]]]:
    """For each label, as many with it as without, in random order. Short texts come first."""
    rng, examples = np.random.default_rng(seed), {}
    rows = rng.permutation(len(data.texts)).tolist()
    rows.sort(key=lambda row: len(data.texts[row]) > _LONGEST_EXAMPLE)
    for label, column in zip(data.scheme.outputs, data.targets.T, strict=True):
        sides = ([row for row in rows if column[row] == value][:shots] for value in (1, 0))
        chosen = [row for row in chain(*zip_longest(*sides)) if row is not None][:shots]
        if label != data.scheme.clean_class:
            shuffled = rng.permutation(chosen).tolist()
            examples[label] = [(data.texts[row], bool(column[row])) for row in shuffled]
    return examples
