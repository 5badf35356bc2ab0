"""Run an experiment."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

from comity.errors import InputError, within
from comity.train.experiment.cells import Cell, Cells
from comity.train.experiment.config import Config, read_config
from comity.train.experiment.data import Data, read_data
from comity.train.experiment.protocols import Trial
from comity.train.experiment.results import Line, Results, gather
from comity.types import FilePath, Report
from comity.wording import Wording, worded


@worded(Wording("key", {"start": "from"}))
def experiment(
    config: FilePath,
    output: FilePath,
    *,
    data_folder: FilePath | None = None,
    notify: Callable[[str], None] = lambda note: None,
    report: Report = lambda done, total: None,
) -> Results:
    """Every file and setting is checked before any training. Cells already in `output` are kept."""
    plan = read_config(config, data_folder)
    numeric = sorted({name for each in plan.candidates.values() for name in each.columns})
    sets = [read_data(name, source, plan.folder, numeric) for name, source in plan.sources.items()]
    work = [
        (data, protocol, kind, trial)
        for data, protocol, trials in _trials(plan, sets)
        for kind in plan.candidates
        for trial in trials
    ]
    notes = [note for data in sets for note in data.rows.notes]
    for note in notes:
        notify(note)
    try:
        (folder := Path(output, "cells")).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {output} ({error.strerror}): choose another") from error

    def advance(before: int, done: float, total: float) -> None:
        report(before + done / total, len(work))

    kept, cells = Cells(folder), defaultdict[Line, list[Cell]](list)
    for before, (data, protocol, kind, trial) in enumerate(work):
        with within(f"{kind} on {data}, {protocol}"):
            tested = kept.of(plan.candidates[kind], trial, partial(advance, before))
        for name, cell in tested.items():
            cells[Line(data, protocol, kind, trial.shots, trial.trained_on, name)].append(cell)
    return gather(plan.title, cells, notes)


def _trials(plan: Config, sets: list[Data]) -> list[tuple[str, str, list[Trial]]]:
    found = []
    for data in sets:
        others = [other for other in sets if other is not data]
        for name, protocol in plan.protocols.items():
            with within(f"{data.name}, {name}"):
                trials = [_checked(each) for each in protocol.trials(data, others, plan.seeds)]
                if not trials:
                    raise InputError("there is nothing to train on: check its options")
            found.append((data.name, name, trials))
    return found


def _checked(trial: Trial) -> Trial:
    targets, cure = trial.training.targets, "add rows, or choose others with languages = [...]"
    if not ((targets == 1).any(axis=0) & (targets == 0).any(axis=0)).any():
        raise InputError(f"the training rows of {trial.trained_on} have only one class: {cure}")
    if not trial.tests or not all(rows.texts for rows in trial.tests.values()):
        raise InputError(f"there are no test rows for {trial.trained_on}: {cure}")
    return trial
