"""Fit a correction, compare it with the old model, and write the folder."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from comity.arrays import Flags
from comity.data.copies import group_copies, have_copies
from comity.data.labelled import Labelled, LabelTable
from comity.data.scheme import Scheme
from comity.data.splits import hold_out
from comity.errors import needs_extra
from comity.evaluate.display import OVERALL
from comity.evaluate.measure import Evaluation
from comity.memory import release_memory
from comity.models.corrected import Corrected
from comity.models.folder import CARD, Files, write_folder
from comity.models.manifest import Manifest
from comity.models.model import Model
from comity.models.windowed import WindowPrediction
from comity.report.markdown import table
from comity.train.augment import with_noise
from comity.train.correction.reading import measure_read, only_rows, read_rows
from comity.train.dataset import labelled_with_words, overlap_note
from comity.train.progress import stage
from comity.types import Report
from comity.wording import counted, listed

_FEWEST_TO_HOLD_OUT, _MOST_TO_HOLD_OUT = 50, 5000
_CARD = """\
# {name}

The model `{base}`, corrected on {rows} of {path} by `comity train --from`. It holds that model's
weights, so the terms and limits in its card, below, apply to this one too.

## Old against new

{comparison}

It has not been measured on other text, and it repeats any bias in the decisions; `comity audit`
shows some of that.

---

{card}"""


def correct(
    base: Model,
    data: Labelled,
    reading: WindowPrediction,
    seed: int,
    settings: Mapping[str, object] = {},
    *,
    unlabelled: Sequence[str] = (),
    parts: Sequence[Flags] = (),
    report: Report = lambda done, total: None,
) -> list[Corrected]:
    """The model corrected on all the rows, and then on each of those `parts` of them.

    With `settings`, a copy of its network goes on training, and serves in the correction's head.
    """
    with needs_extra("train", "Adapting a model"):
        from comity.train.correction.head import fit_head, local_trainer
        from comity.train.correction.weights import Decisions

    network = None
    if settings and base.folder:
        start = base.folder.reference
        network = local_trainer("compact", settings, seed=seed, start=start, unlabelled=unlabelled)
    decisions, models = Decisions(base, data, reading), []
    release_memory()  # What the threads that read the rows have freed, this one cannot reuse.
    subsets = np.ones(len(data.texts), bool), *parts
    for done, rows in enumerate(subsets):
        head = fit_head(decisions, rows, seed, network, stage(report, done, done + 1, len(subsets)))
        models.append(decisions.corrected(rows, head))
        report(done + 1, len(subsets))
    return models


def write_corrected(
    base: Model,
    sheet: LabelTable,
    validation: LabelTable | None,
    scheme: Scheme,
    output: Path,
    *,
    name: str,
    seed: int,
    augment: bool,
    settings: Mapping[str, object],
    unlabelled: Sequence[str],
    notify: Callable[[str], None],
    report: Report,
) -> tuple[Manifest, Evaluation | None, list[str], str]:
    """Rows are held out only for the comparison: the model that is written learns from all."""
    data = labelled_with_words(sheet, scheme)
    held = None if validation is None else labelled_with_words(validation, scheme)
    notes = [
        *data.notes,
        f"Adapting {base.title} to {counted(len(data.texts), 'row')} by a correction, "
        "which keeps its other labels and languages",
    ]
    if unlabelled:
        notes.append(f"Its network also labels {counted(len(unlabelled), 'text')}, to learn from")
    if held and (shared := int(have_copies(held.texts, data.texts).sum())):
        notes.append(overlap_note(shared))
    for note in notes:
        notify(note)
    rows = with_noise(data, seed) if augment else data
    aside = np.zeros(len(rows.texts), bool)  # A row's noisy copy is neither learnt nor measured.
    if held is None:
        aside[: len(data.texts)] = _held_out(data, seed)
    reading = read_rows(base, rows, stage(report, 0, 1, 2))
    models = correct(
        base,
        rows,
        reading,
        seed,
        settings,
        unlabelled=unlabelled,
        parts=[np.resize(~aside[: len(data.texts)], len(aside))] if aside.any() else [],
        report=stage(report, 1, 2, 2),
    )
    model, trial = models[0], models[-1]

    result, comparison = None, "There were too few rows to hold any out."
    if held or aside.any():
        reading = read_rows(base, held) if held else only_rows(reading, rows, aside)
        held = held or rows.only(aside)
        old = measure_read(base, held, reading)
        result = measure_read(trial, held, trial.apply(held.inputs, reading))
        comparison = f"On {counted(old.rows, 'held-out row')}:\n\n" + table(
            ("Model", *OVERALL.values()),
            [
                (name, *(getattr(each, figure) for figure in OVERALL))
                for name, each in (("old", old), ("new", result))
            ],
        )
    notify(description := _description(model))

    folder = base.folder
    assert folder is not None
    name = f"{base.manifest.name.split('+')[0]}+{name}"
    card = _CARD.format(
        name=name,
        base=base.manifest.name,
        rows=counted(len(data.texts), "row"),
        path=sheet.path,
        comparison=f"{description}\n\n{comparison}",
        card=path.read_text("utf-8", "replace") if (path := folder.path / CARD).is_file() else "",
    )
    contents = {file: folder.read(file) for file in folder.names} | model.saved()
    manifest = replace(model.manifest, name=name)
    write_folder(output, Files(manifest, contents), card)
    return manifest, result, notes, comparison


def _held_out(data: Labelled, seed: int) -> Flags:
    if (distinct := len(set(group_copies(data.texts).tolist()))) < _FEWEST_TO_HOLD_OUT:
        return np.zeros(len(data.texts), bool)
    return hold_out(data, seed, min(0.2, _MOST_TO_HOLD_OUT / distinct))


def _description(model: Corrected) -> str:
    weights = (
        f"The correction weighs {len(model.correction.grams.hashes):,} words and parts of words."
    )
    if (head := model.head) is None:
        return f"{weights} It has no head (a small classifier), since none seemed to help."
    local = head.local.manifest
    return (
        f"{weights} It also has a head: a small classifier that adjusts {listed(local.outputs)} "
        f"in texts like yours, with a {local.kind} model of these rows"
        + (" and the encoder's sense of what a text means." if head.needs_states else ".")
    )
