"""Train a model on a user's file."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from comity.detect.detector import Detector
from comity.errors import InputError
from comity.evaluate.labelled import FilePath, Labelled, Names, Sheet, as_list, naming, read_sheet
from comity.evaluate.measure import Evaluation, Report, measure
from comity.evaluate.scheme import choose_scheme
from comity.models.folder import Files, check_target, write_folder
from comity.models.manifest import Manifest
from comity.tables import read_table
from comity.tables.source import counted
from comity.train.augment import unseen, with_guesses, with_noise
from comity.train.card import NO_VERDICT, NOT_MEASURED, write_card
from comity.train.dataset import Dataset, main_label, named, prepare
from comity.train.fitting import Fitted, fit_model
from comity.train.settings import check_start, settings_of
from comity.train.start import adapt, load_compact, own_scheme
from comity.types import MAX_TEXT_BYTES, UNKNOWN_LANGUAGE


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
    start: FilePath | None = None,
    settings: Mapping[str, object] = {},
    augment: bool = False,
    unlabelled: FilePath | None = None,
    tell: Callable[[str], None] = lambda note: None,
    report: Report = lambda done, total: None,
) -> Trained:
    """Write a model folder at `output`. The options are those of `comity train`.

    Before training starts, `tell` gets each note on the data; then `report` gets the steps done.
    """

    def read(path: FilePath) -> Sheet:
        usual = (base.labels if base else ()) if label is None else [label]
        sheet = read_sheet(
            path, text_column, label_column, language_column, encoding, usual, numeric
        )
        return replace(sheet, path=Path(path).name)  # Notes go into the card, which may be shared.

    if not 0 <= seed < 2**32:
        raise InputError(f"--seed is {seed}: give a number from 0 to {2**32 - 1}")
    check_target(Path(output))
    numeric: tuple[str, ...] = ()
    if kind != "compact":  # Adapting one needs no trainer, and so no Torch.
        numeric = getattr(settings_of(kind, settings), "columns", ())
        check_start(kind, start)
    base = load_compact(start) if start is not None and kind == "compact" else None
    sheet, validation = read(data), None if val is None else read(val)
    if base and (own := own_scheme(base.manifest, sheet, as_list(positive), clean, label)):
        if settings or augment or unlabelled:
            raise InputError(
                "Adapting a model to its own labels takes no --set, --augment or --unlabelled: "
                "drop them, or drop --from"
            )
        outcome = adapt(base, sheet, validation, own, Path(output), seed, tell, report)
        return Trained(Path(output), *outcome)
    settings_of(kind, settings)
    with naming(data):
        if len({row for column in sheet.columns for row in column.rows} - {None}) < 2:
            raise InputError(
                f"there is only one class, for {sheet.columns[0]}: add rows of another"
            )
        scheme = named(choose_scheme(sheet.columns, as_list(positive), clean), label)
    dataset = prepare(sheet, validation, scheme, seed)
    extra = [] if unlabelled is None else _unlabelled(unlabelled, text_column, encoding, dataset)
    notes = _notes(dataset)
    for note in notes:
        tell(note)

    def fit(rows: Labelled, report: Report) -> Fitted:
        return fit_model(
            with_noise(rows, seed) if augment else rows,
            dataset.held,
            kind,
            settings,
            seed=seed,
            start=None if start is None else str(start),
            name=Path(data).name.split(".")[0] or "model",
            report=report,
        )

    fitted = fit(dataset.training, lambda done, total: report(done, total * (1 + bool(extra))))
    if extra:
        rows = with_guesses(dataset.training, extra, fitted.model)
        if added := len(rows.texts) - len(dataset.training.texts):
            fitted = fit(rows, lambda done, total: report(total + done, 2 * total))
        notes.append(f"Added {added:,} of {counted(len(extra), 'unlabelled text')}, model-labelled")
        tell(notes[-1])
        dataset = replace(dataset, notes=(*dataset.notes, notes[-1]))

    manifest, result = fitted.model.manifest, None
    if dataset.held.texts:
        result = measure(Detector(fitted.model), dataset.held)
        tags = [tag for tag in manifest.languages[1:] if tag in result.languages]
        tags = tags if manifest.languages[1:] else [UNKNOWN_LANGUAGE]
        manifest = replace(manifest, measured={tag: list(manifest.labels) for tag in tags})
    sources = {
        "data": sheet.path,
        "label columns": ", ".join(column.column for column in sheet.columns),
        "held out": "a stratified split" if val is None else Path(val).name,
        "seed": seed,
        "from": start and Path(start).name,
        "augment": augment,
    }
    card = write_card(manifest, dataset, result, {**sources, **fitted.settings})
    card += "".join(f"\n## {title}\n\n{body}\n" for title, body in fitted.sections.items())
    write_folder(Path(output), Files(manifest, fitted.contents), card)
    return Trained(Path(output), manifest, result, notes)


def _unlabelled(
    path: FilePath, text_column: str | None, encoding: str | None, dataset: Dataset
) -> list[str]:
    """Held-out texts are left out too, or the model would be measured on rows that it learnt."""
    table = read_table(path, text_column=text_column, encoding=encoding)
    cells = table.frame.to_dict()[table.text_column].drop_nulls()
    if (cells.str.len_bytes() > MAX_TEXT_BYTES).any():
        raise InputError(f"{path}: a text is over 1 MB: cut it or remove it")
    if texts := unseen(cells.to_list(), dataset.training.texts + dataset.held.texts):
        return texts
    raise InputError(f"{path} has no text that is not labelled already: give --unlabelled others")


def _notes(dataset: Dataset) -> list[str]:
    scheme = dataset.training.scheme
    notes = [
        *dataset.notes,
        f"Training a {scheme.target} model on {len(dataset.training.texts):,} rows, "
        f"with {len(dataset.held.texts):,} held out",
        *dataset.report(),
    ]
    if main_label(scheme) is None:
        notes.append(NO_VERDICT)
    if not dataset.held.texts:
        notes.append(NOT_MEASURED)
    return notes
