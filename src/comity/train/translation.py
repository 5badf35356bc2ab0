"""Training with translation: to read every text in another language, or to have more rows."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from comity.data.labelled import Labelled
from comity.errors import InputError, needs_extra
from comity.models.kinds import CORRECTION_KIND
from comity.models.translated import Translated, translate
from comity.train.augment import with_noise
from comity.train.fitting import Fitted
from comity.types import FilePath, Report
from comity.wording import setting

if TYPE_CHECKING:
    from comity.models.translator import Translator

Augment = bool | Literal["noise", "translate"]
_NAME = re.compile(r"(.*?)(?::([\w -]*):([\w -]+))?", re.S)
_ROWS_A_STEP = 256


@dataclass(frozen=True)
class Preparation:
    """What is done to the rows before a kind's trainer gets them.

    `models` translate in turn. Each is a name or a folder, with `:FROM:TO` where it needs those.
    """

    augment: Augment = False
    models: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not isinstance(self.augment, bool) and self.augment not in ("noise", "translate"):
            raise InputError(
                f"{setting('augment')} is {self.augment!r}: give true, false, noise or translate"
            )
        if self.augment == "translate" and not self.models:
            raise InputError(
                f"{setting('augment', 'translate')} needs a translation model: "
                f"name one with {setting('translate')}"
            )

    @property
    def names(self) -> str:
        """For a card, which may be shared, and so names no folder."""
        found = (
            Path(each).name if Path(split_name(each)[0]).is_dir() else each for each in self.models
        )
        return ", then ".join(found)

    @property
    def settings(self) -> dict[str, object]:
        return {"augment": self.augment} | ({"translate": self.names} if self.models else {})

    def check_fresh(self, kind: str, start: FilePath | None) -> None:
        if self.models and start is not None and kind in ("compact", "stream", CORRECTION_KIND):
            raise InputError(
                f"{setting('translate')} is for a new model: "
                f"drop {setting('start')}, or give it a Hugging Face encoder"
            )

    def noised(self, rows: Labelled, seed: int) -> Labelled:
        return with_noise(rows, seed) if self.augment else rows

    def fit(
        self,
        training: Labelled,
        held: Labelled,
        seed: int,
        report: Report,
        fit: Callable[[Labelled, Labelled], Fitted],
    ) -> Fitted:
        translators = [_translator(*split_name(each)) for each in self.models]
        if self.augment == "translate":
            copies = _translated(training, translators, report)
            return fit(training.plus(replace(copies, originals=training.texts, notes=())), held)
        if translators:
            training, held = (_translated(rows, translators, report) for rows in (training, held))
        fitted = fit(self.noised(training, seed), held)
        if not translators:
            return fitted
        model = Translated(fitted.model, translators)
        note = f"It translates each text with `{self.names}`, which it holds, under its licence."
        return replace(
            fitted,
            model=model,
            contents={**fitted.contents, **model.saved()},
            sections={**fitted.sections, "Translation": note},
        )


def split_name(model: str) -> tuple[str, str, str]:
    """Its name, and the languages from and to which it translates, if they are given."""
    name, source, target = _NAME.fullmatch(model).groups("")  # type: ignore[union-attr]
    return name, source, target


def _translated(rows: Labelled, translators: Sequence["Translator"], report: Report) -> Labelled:
    texts: list[str] = []
    for at in range(0, len(rows.texts), _ROWS_A_STEP):
        report(at, len(rows.texts))
        texts += translate(rows.texts[at : at + _ROWS_A_STEP], translators)
    return replace(rows, texts=texts, languages=None)


@lru_cache(2)  # An experiment then translates each sentence once, for all kinds and seeds.
def _translator(name: str, source: str, target: str) -> "Translator":
    with needs_extra("train", "Translating"):
        from comity.models.huggingface import FILES, quiet
        from comity.models.translator import Translator
        from comity.train.neural.pretrained import explained, folder_of
    with explained(name, f"give {setting('translate')} a Hugging Face translation model"), quiet():
        folder = folder_of(name)
        paths = sorted({path for pattern in FILES for path in folder.glob(pattern)})
        return Translator({path.name: path.read_bytes() for path in paths}, source, target)
