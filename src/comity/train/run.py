"""Train a model on a user's file."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from comity.data.labelled import Data, Labelled, LabelTable, Names, as_list, read_labels
from comity.data.scheme import choose_scheme
from comity.detect.detector import Detector
from comity.errors import InputError, within
from comity.evaluate.measure import LEAST_AUC, Evaluation, Metrics, measure
from comity.models.folder import Files, check_target, write_folder
from comity.models.kinds import CORRECTION_KIND
from comity.models.languages import known_languages
from comity.models.manifest import Manifest
from comity.models.model import Model
from comity.train.augment import unseen, with_pseudo_labels
from comity.train.card import NOT_MEASURED, no_verdict, write_card
from comity.train.correction.run import write_corrected
from comity.train.dataset import (
    Dataset,
    already_split,
    main_label,
    name_outputs,
    prepare,
    read_texts,
)
from comity.train.fitting import Fitted, fit_model
from comity.train.progress import stage
from comity.train.settings import check_seed, check_start, settings_of
from comity.train.start import corrects, kind_of, load_base, own_scheme
from comity.train.student import fit_student, labelled_by_rank
from comity.train.translation import Augment, Preparation
from comity.types import FilePath, Report
from comity.wording import counted, setting

_ROWS_OF_A_LANGUAGE = 30


@dataclass(frozen=True)
class Trained:
    """A model that was written to `path`, with the notes on its data.

    `held_out` has its figures on the held-out rows, or is None where there were too few distinct
    texts to hold any out. For an adapted model, `comparison` sets them beside the old model's, as
    Markdown.
    """

    path: Path
    manifest: Manifest
    held_out: Evaluation | None
    notes: list[str]
    comparison: str | None = None


def train(
    data: Data,
    output: FilePath,
    *,
    kind: str | None = None,
    name: str | None = None,
    text_column: str | None = None,
    label_column: Names = None,
    positive: Names = None,
    clean: str | None = None,
    label: str | None = None,
    language_column: str | None = None,
    encoding: str | None = None,
    val: Data | None = None,
    seed: int = 0,
    start: FilePath | None = None,
    settings: Mapping[str, object] = {},
    augment: Augment = False,
    translate: Names = None,
    image_column: str | None = None,
    unlabelled: FilePath | None = None,
    student: str | None = None,
    notify: Callable[[str], None] = lambda note: None,
    report: Report = lambda done, total: None,
) -> Trained:
    """Train a model on a labelled table, calibrate it, and write it as a model folder.

    A mistake in the table or the arguments raises `ComityError` before any training starts.

    Args:
        data: A table's path, or a Polars frame.
        output: A new or empty folder, or an earlier model, which is replaced.
        kind: The kind of model. The default is `compact`, or the kind of `start` if that can go
            on training. `correction` adapts a `start` of any kind.
        name: The model's name. The default is that of the file.
        text_column: The column of texts, if its name is unusual.
        label_column: The column of labels, or several for a multi-label target.
        positive: The values that mean abusive. They make any column binary.
        clean: The class that is not abusive.
        language_column: The column of languages, if its name is unusual.
        encoding: The encoding of a file that is not UTF-8.
        label: The name of a binary target, if it is not `abusive`.
        val: Rows to calibrate on. Without it, some rows of `data` are held out.
        seed: The same table and seed give the same model on one machine.
        start: A model to adapt or go on training, or a transformer's pretrained encoder.
        settings: The kind's own settings, such as `{"epochs": 5}`.
        augment: Also learn from a misspelt or disguised copy of each row, or with `translate`
            from a translated one.
        translate: A Hugging Face translation model, or several in turn. The new model translates
            every text with it, unless it is only there to `augment`.
        image_column: A column of pictures' paths, for the kind `embedding`.
        unlabelled: A table of more texts, which a first model labels for a second.
        student: The kind of that second model, which then learns from those texts alone.
        notify: Called with each note on the data.
        report: Called with the steps done and the steps in all.
    """

    def read(source: Data, name: str | None) -> LabelTable:
        usual = (base.labels if base else ()) if label is None else [label]
        sheet = read_labels(
            source, text_column, label_column, language_column, encoding, usual, numeric
        )
        # Notes go into the card, which may be shared, so they name no folder.
        return replace(sheet, path=name or Path(sheet.path).name)

    seed = check_seed(seed)
    check_target(Path(output))
    if image_column is not None:
        kind, settings = kind or "embedding", {**settings, "image_column": image_column}
    kind, preparation = kind or kind_of(start), Preparation(augment, tuple(as_list(translate)))
    base = load_base(kind, start)
    preparation.check_fresh(kind, start)
    if student is not None:
        _check_student(student, unlabelled, base)
    numeric = base.columns if base else ()
    if base is None:  # A correction needs no trainer, and so no Torch.
        numeric = getattr(settings_of(kind, settings), "columns", ())
        check_start(kind, start)
    sheet, validation = read(data, name), None if val is None else read(val, None)
    title = name or Path(sheet.path).name.split(".")[0] or "model"
    own = base and own_scheme(base.manifest, sheet, as_list(positive), clean, label)

    def fresh_texts(dataset: Dataset) -> list[str]:
        if unlabelled is None:
            return []
        return _unseen(read_texts(unlabelled, text_column, encoding, notify), unlabelled, dataset)

    if base and own and corrects(base, own) and not (settings and kind == CORRECTION_KIND):
        extra = []
        if settings:
            settings_of(kind, settings)
            extra = fresh_texts(prepare(sheet, validation, own, seed))
        elif unlabelled is not None:
            raise InputError(
                f"A correction learns from decisions alone: drop {setting('unlabelled')}, "
                f"or add {setting('settings', {'epochs': 3})} to train the model's network"
            )
        path = Path(output)
        outcome = write_corrected(
            base,
            sheet,
            validation,
            own,
            path,
            name=title,
            seed=seed,
            augment=bool(augment),
            settings=settings,
            unlabelled=extra,
            notify=notify,
            report=report,
        )
        return Trained(path, *outcome)
    if kind == CORRECTION_KIND:
        raise InputError(
            "A correction takes no settings, and only the labels that its model has: "
            f"to train a new model, drop {setting('start')}"
        )
    settings_of(kind, settings)
    with within(sheet.path):
        if len({row for column in sheet.columns for row in column.rows} - {None}) < 2:
            raise InputError(
                f"there is only one class, for {sheet.columns[0]}: add rows of another"
            )
        scheme = own or name_outputs(choose_scheme(sheet.columns, as_list(positive), clean), label)
    dataset = prepare(sheet, validation, scheme, seed)
    extra, notes = fresh_texts(dataset), _notes(dataset, base)
    for note in notes:
        notify(note)

    def fit(rows: Labelled, report: Report) -> Fitted:
        fit_rows = partial(
            fit_model,
            kind=kind,
            settings=settings,
            seed=seed,
            start=None if start is None else str(start),
            name=title,
            report=report,
        )
        return preparation.fit(rows, dataset.held, seed, report, fit_rows)

    fitted = fit(dataset.training, stage(report, 0, 1, 2 if extra else 1))
    if student:
        rows = labelled_by_rank(fitted.model, dataset.training, extra)
        held = dataset.held.emptied() if val is None else dataset.held
        notes.append(
            f"A {student} student learns from {counted(len(rows.texts), 'text')}, model-labelled"
        )
        notify(notes[-1])
        fitted = fit_student(fitted, rows, held, student, seed)
        dataset = already_split(replace(rows, notes=(notes[-1],)), held)
    elif extra:
        rows = with_pseudo_labels(dataset.training, extra, fitted.model)
        if added := len(rows.texts) - len(dataset.training.texts):
            fitted = fit(rows, stage(report, 1, 2, 2))
        notes.append(f"Added {added:,} of {counted(len(extra), 'unlabelled text')}, model-labelled")
        notify(notes[-1])
        dataset = replace(dataset, notes=(*dataset.notes, notes[-1]))

    sources = {
        "data": sheet.path,
        "label columns": ", ".join(column.column for column in sheet.columns),
        "held out": "a stratified split" if validation is None else validation.path,
        "seed": seed,
        "from": start and Path(start).name,
        **preparation.settings,
    }
    return Trained(Path(output), *write_fitted(Path(output), fitted, dataset, sources), notes)


def write_fitted(
    output: Path, fitted: Fitted, dataset: Dataset, sources: Mapping[str, object]
) -> tuple[Manifest, Evaluation | None]:
    manifest, result = fitted.model.manifest, None
    if not manifest.languages[1:]:
        manifest = replace(manifest, languages=known_languages(), borrows_languages=True)
    if dataset.held.texts:
        detector = Detector(fitted.model.with_manifest(manifest))
        result = found = measure(detector, dataset.held)
        if manifest.borrows_languages and dataset.held.languages:
            found = measure(detector, replace(dataset.held, languages=None))
        tags = [tag for tag, own in found.languages.items() if _useful(own, found.rows)]
        tags = [tag for tag in manifest.languages[1:] if tag in tags]
        measured = manifest.measured or {tag: list(manifest.labels) for tag in tags}
        manifest = replace(manifest, measured=measured)
    card = write_card(manifest, dataset, result, {**sources, **fitted.settings})
    card += "".join(f"\n## {title}\n\n{body}\n" for title, body in fitted.sections.items())
    write_folder(output, Files(manifest, fitted.contents), card)
    return manifest, result


def _check_student(kind: str, unlabelled: FilePath | None, base: Model | None) -> None:
    if unlabelled is None:
        raise InputError(
            f"{setting('student')} needs texts to learn from: add {setting('unlabelled')}"
        )
    if base:
        raise InputError(
            f"{setting('student')} is for a new model: "
            f"drop {setting('start')}, or add {setting('kind', 'embedding')}"
        )
    settings_of(kind, {})
    check_start(kind, None)


def _useful(language: Metrics, rows: int) -> bool:
    """A few rows that were taken for another language do not make the model one for it."""
    enough = language.rows >= min(_ROWS_OF_A_LANGUAGE, rows / 5)
    return enough and language.auc is not None and language.auc >= LEAST_AUC


def _unseen(texts: list[str], path: FilePath, dataset: Dataset) -> list[str]:
    """Held-out texts are left out too, or the model would be measured on rows that it learnt."""
    if fresh := unseen(texts, dataset.training.texts + dataset.held.texts):
        return fresh
    raise InputError(
        f"{path} has no text that is not labelled already: give {setting('unlabelled')} others"
    )


def _notes(dataset: Dataset, base: Model | None) -> list[str]:
    scheme, notes = dataset.training.scheme, list(dataset.notes)
    if base:
        notes.append(
            f"Going on from the network of {base.title}, as it lacks the table's labels. "
            "The new model has only those, and no encoder, translator, correction "
            "or guard against forgetting"
        )
    notes.append(
        f"Training a {scheme.target} model on {len(dataset.training.texts):,} rows, "
        f"with {len(dataset.held.texts):,} held out"
    )
    notes += dataset.report()
    if main_label(scheme) is None:
        notes.append(no_verdict())
    if not dataset.held.texts:
        notes.append(NOT_MEASURED)
    return notes
