"""Train a model on a user's file."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np

from comity.detect.detector import Detector
from comity.errors import InputError, MissingExtraError
from comity.evaluate.labelled import FilePath, Labelled, Names, Sheet, as_list, naming, read_sheet
from comity.evaluate.measure import Evaluation, Report, measure
from comity.evaluate.scheme import choose_scheme
from comity.models.folder import check_target, write_folder
from comity.models.manifest import KINDS, Calibration, Manifest
from comity.models.model import Model
from comity.train.card import NO_VERDICT, NOT_MEASURED, write_card
from comity.train.dataset import Dataset, main_label, named, prepare
from comity.train.examples import Examples
from comity.train.tuning import tune, usual_threshold
from comity.types import UNKNOWN_LANGUAGE


@dataclass(frozen=True)
class Trained:
    """`held_out` is None where there were too few distinct texts to hold any out."""

    path: Path
    manifest: Manifest
    held_out: Evaluation | None
    notes: list[str]


def train(
    data: FilePath,
    output: FilePath,
    *,
    kind: str = "compact",
    text_column: str | None = None,
    label_column: Names = None,
    positive: Names = None,
    clean: str | None = None,
    label: str | None = None,
    language_column: str | None = None,
    encoding: str | None = None,
    val: FilePath | None = None,
    seed: int = 0,
    epochs: int | None = None,
    tell: Callable[[str], None] = lambda note: None,
    report: Report = lambda done, total: None,
) -> Trained:
    """Write a model folder at `output`. The options are those of `comity train`.

    Before training starts, `tell` gets each note on the data; then `report` gets the steps done.
    """

    def read(path: FilePath) -> Sheet:
        usual = [] if label is None else [label]
        sheet = read_sheet(path, text_column, label_column, language_column, encoding, usual)
        return replace(sheet, path=Path(path).name)  # Notes go into the card, which may be shared.

    _check_options(kind, seed, epochs)
    check_target(Path(output))
    sheet = read(data)
    with naming(data):
        if len({row for column in sheet.columns for row in column.rows} - {None}) < 2:
            raise InputError(
                f"there is only one class, for {sheet.columns[0]}: add rows of another"
            )
        scheme = named(choose_scheme(sheet.columns, as_list(positive), clean), label)
    dataset = prepare(sheet, None if val is None else read(val), scheme, seed)
    try:
        from comity.train import compact
    except ImportError as error:
        raise MissingExtraError("train", "Training") from error

    manifest = _manifest(Path(data).name.split(".")[0] or "model", kind, dataset.training)
    notes = _notes(dataset, manifest)
    for note in notes:
        tell(note)
    settings = compact.Settings(seed=seed, epochs=epochs or compact.Settings.epochs)
    examples = _examples(dataset.training, manifest)
    weights = compact.fit(examples, len(manifest.languages), settings, report)

    result = None
    if dataset.held.texts:
        manifest = tune(manifest, weights, dataset.held)
        result = measure(Detector(Model(manifest, weights)), dataset.held)
        tags = [tag for tag in manifest.languages[1:] if tag in result.languages]
        tags = tags if manifest.languages[1:] else [UNKNOWN_LANGUAGE]
        manifest = replace(manifest, measured={tag: list(manifest.labels) for tag in tags})
    sources = {
        "data": sheet.path,
        "label columns": ", ".join(column.column for column in sheet.columns),
        "held out": "a stratified split" if val is None else Path(val).name,
    }
    card = write_card(manifest, dataset, result, sources | asdict(settings))
    write_folder(Path(output), manifest, weights, card)
    return Trained(Path(output), manifest, result, notes)


def _check_options(kind: str, seed: int, epochs: int | None) -> None:
    if kind not in KINDS:
        raise InputError(f"There is no kind {kind!r}: choose --kind from {', '.join(KINDS)}")
    if not 0 <= seed < 2**63:
        raise InputError(f"--seed is {seed}: give a number from 0 to {2**63 - 1}")
    if epochs is not None and epochs < 1:
        raise InputError(f"--epochs is {epochs}: give 1 or more")


def _manifest(name: str, kind: str, data: Labelled) -> Manifest:
    scheme, size = data.scheme, len(data.scheme.outputs)
    manifest = Manifest(
        name=name,
        target=scheme.target,
        outputs=list(scheme.outputs),
        main_label=main_label(scheme),
        always=[],
        calibration=Calibration([1.0] * size, [0.0] * size),
        languages=[UNKNOWN_LANGUAGE, *sorted(set(data.languages or ()) - {UNKNOWN_LANGUAGE})],
        clean_class=scheme.clean_class,
        positive=list(scheme.positive),
        negative=list(scheme.negative),
        threshold=usual_threshold(data.abusive),
        kind=kind,
    )
    return replace(manifest, always=list(manifest.labels))


def _examples(data: Labelled, manifest: Manifest) -> Examples:
    numbers = {tag: number or -1 for number, tag in enumerate(manifest.languages)}
    tags = data.languages or [UNKNOWN_LANGUAGE] * len(data.texts)
    return Examples(
        data.texts,
        data.targets,
        data.abusive,
        np.array([numbers[tag] for tag in tags], np.int32),
        exclusive=manifest.target == "multi-class",
        clean_class=manifest.outputs.index(manifest.clean_class) if manifest.clean_class else None,
    )


def _notes(dataset: Dataset, manifest: Manifest) -> list[str]:
    balance = ", ".join(f"{name}: {count:,}" for name, count, _ in dataset.balance())
    notes = [
        *dataset.notes,
        f"Training a {manifest.target} model on {len(dataset.training.texts):,} rows ({balance}), "
        f"with {len(dataset.held.texts):,} held out",
    ]
    if manifest.main_label is None:
        notes.append(NO_VERDICT)
    if not dataset.held.texts:
        notes.append(NOT_MEASURED)
    return notes
