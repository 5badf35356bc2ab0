"""The model card of a user's model."""

from collections.abc import Mapping
from pathlib import Path

from comity.evaluate.display import display
from comity.evaluate.measure import Evaluation
from comity.models.manifest import Manifest
from comity.report.markdown import table
from comity.train.dataset import Dataset
from comity.train.settings import map_files
from comity.wording import counted, setting

NOT_MEASURED = "There were no rows to hold out, so the scores are not calibrated."
_FEW_ROWS = 30
_CARD = """\
# {manifest.name}

A {manifest.target} model of the kind `{manifest.kind}`, written by `comity train`. {verdict}

## Data

{rows} in training and {held:,} held out.

{balance}
{notes}

## Settings

{settings}

## Held-out results

{results}

## Limits

{limits}
"""
_LIMITS = (
    "The held-out rows also set the calibration and the threshold, so these figures are a little "
    "optimistic. Measure on a separate file with `comity evaluate`.",
    "Scores are probabilities at this data's class balance. Where abuse is rarer, more of the "
    "flags are false.",
    "The model knows only this data's languages, topics and labelling, with their biases. It may "
    "take the name of a group for an attack on it; `comity audit` measures that.",
)


def _without_folder(key: str, name: str) -> str:
    """A card may be shared, so it names no folder."""
    return Path(name).name if Path(name).expanduser().exists() else name


def no_verdict() -> str:
    return (
        "No class is known to be clean, "
        f"so the model flags nothing unless {setting('clean')} names one."
    )


def write_card(
    manifest: Manifest,
    dataset: Dataset,
    result: Evaluation | None,
    settings: Mapping[str, object],
) -> str:
    verdict, limits = no_verdict(), list(_LIMITS)
    if manifest.main_label:
        verdict = f"It flags a text whose `{manifest.main_label}` reaches {manifest.threshold}."
    if scarce := [f"`{name}`" for name, _, held in dataset.balance() if held < _FEW_ROWS]:
        limits.append(f"Under {_FEW_ROWS} held-out rows make figures rough: {', '.join(scarce)}.")
    shown = map_files(settings, _without_folder)
    given = [(name, str(value)) for name, value in shown.items() if value not in (None, (), {})]
    notes = "".join(f"\n- {note}" for note in (*dataset.repeats(), *dataset.notes))
    return _CARD.format(
        manifest=manifest,
        verdict=verdict,
        rows=counted(len(dataset.training.texts), "row"),
        held=len(dataset.held.texts),
        balance=table(("Label", "Training", "Held out"), dataset.balance()),
        notes=notes,
        settings=table(("Setting", "Value"), given),
        results=display(result) if result else NOT_MEASURED,
        limits="\n".join(f"- {limit}" for limit in limits),
    )
