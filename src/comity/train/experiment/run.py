"""Run an experiment."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from comity.errors import ComityError, InputError, within
from comity.train.experiment.cells import Cells, Run
from comity.train.experiment.config import Config, read_config
from comity.train.experiment.data import Data, read_data
from comity.train.experiment.protocols import Joint, Trial
from comity.train.experiment.record import record_of
from comity.train.experiment.results import Line, Results, gather
from comity.train.kinds.online import ONLINE_KINDS
from comity.train.progress import stage
from comity.types import FilePath, Report
from comity.wording import Wording, listed, worded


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
    results = run(plan, Path(output), notify, report)
    return replace(results, record=record_of(Path(config), plan))


def run(
    plan: Config,
    output: Path,
    notify: Callable[[str], None],
    report: Report,
    failed: dict[str, str] | None = None,
) -> Results:
    """Given `failed`, a kind that fails is entered there with its message, and the others go on."""
    numeric = sorted({name for each in plan.candidates.values() for name in each.columns})
    sets = [read_data(name, source, plan.folder, numeric) for name, source in plan.sources.items()]
    work = [
        (data, protocol, kind, trial)
        for data, protocol, trials in _trials(plan, sets)
        for kind in plan.candidates
        for trial in trials
    ]
    notes = [note for data in sets for note in data.rows.notes]
    unsafe = [name for name, own in plan.candidates.items() if own.kind in ONLINE_KINDS]
    if plan.keep_models and unsafe:
        notes.append(f"the models of {listed(unsafe)} cannot be saved, and are not kept")
    for note in notes:
        notify(note)

    cells, runs = Cells(output, plan.keep_models), defaultdict[Line, list[Run]](list)
    for before, (data, protocol, kind, trial) in enumerate(work):
        report(before, len(work))
        progress = stage(report, before, before + 1, len(work))
        try:
            with within(f"{kind} on {data}, {protocol}"):
                tested = cells.of(plan.candidates[kind], trial, progress)
        except ComityError as error:
            if failed is None or failed.keys() | {kind} == plan.candidates.keys():
                raise
            failed[kind], tested = str(error), {}
        for name, own in tested.items():
            runs[Line(data, protocol, kind, trial.shots, trial.trained_on, name)].append(own)
    whole = {line: own for line, own in runs.items() if line.kind not in (failed or ())}
    joint = [name for name, protocol in plan.protocols.items() if isinstance(protocol, Joint)]
    return gather(plan.title, plan.metric, whole, notes, joint)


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
