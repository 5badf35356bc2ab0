"""Evaluate a model on a user's file."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from comity.data.labelled import Data, Labelled, Names, as_list, read_labels
from comity.data.scheme import Scheme
from comity.detect.detector import Detector
from comity.detect.policy import Policy
from comity.errors import InputError, within
from comity.evaluate.matching import LabelMatcher
from comity.evaluate.measure import Evaluation, compare, evaluation_of, score_rows
from comity.evaluate.predictions import Predictions, places_of
from comity.evaluate.report import FILES, write_errors
from comity.evaluate.significance import differences
from comity.report.folder import claim
from comity.types import DEFAULT_EFFORT, Effort, FilePath, Report
from comity.wording import listed, setting

_WORSE_THAN_CHANCE = 0.35


def evaluate(
    data: Data,
    model: FilePath = "general",
    *,
    policy: Policy | FilePath | None = None,
    effort: Effort = DEFAULT_EFFORT,
    text_column: str | None = None,
    label_column: Names = None,
    positive: Names = None,
    clean: str | None = None,
    label: str | None = None,
    language: str | None = None,
    language_column: str | None = None,
    encoding: str | None = None,
    against: FilePath | None = None,
    output: FilePath | None = None,
    group_column: str | None = None,
    report: Report = lambda done, total: None,
) -> Evaluation:
    """Measure a model on a labelled table, overall, by label and by language.

    Args:
        data: A table's path, or a Polars frame.
        model: `general`, `open` or a model folder.
        policy: A policy or its file, whose thresholds and terms then decide the verdicts.
        effort: `thorough` or `fast`, as for a `Detector`.
        text_column: The column of texts, if its name is unusual.
        label_column: The column of labels, or several for a multi-label target.
        positive: The values that mean abusive. They make any column binary.
        clean: The class that is not abusive.
        language: The language of every text, which the model is then told.
        language_column: The column of languages, if its name is unusual. It only groups the rows.
        encoding: The encoding of a file that is not UTF-8.
        label: The model's label to compare with, if not its verdict.
        against: A second model, to compare with on the same rows. The policy is not applied to it.
        output: A folder for the error browser, `errors.html`, and for `predictions.parquet`.
        group_column: A column by whose values the error browser also slices the rows.
        report: Called with the rows scored and the rows in all.
    """
    if group_column is not None and output is None:
        raise InputError(
            f"{setting('group_column')} slices the error browser: "
            f"name a folder for that with {setting('output')}"
        )
    detector = Detector(model, policy, effort)
    rival = None if against is None else Detector(against, effort=effort)
    manifest = detector.model.manifest
    matcher = LabelMatcher(manifest, as_list(positive), clean)
    own_columns = manifest.labels if manifest.target == "multi-label" else manifest.labels[:1]
    usual = own_columns if label is None else [label]
    numeric = sorted({*detector.model.columns, *(rival.model.columns if rival else ())})
    sheet = read_labels(data, text_column, label_column, language_column, encoding, usual, numeric)
    with within(sheet.path):
        scheme = matcher.scheme(sheet.columns, label)
        places = places_of(sheet.frame, scheme.encode(sheet.columns), group_column)
    rows = sheet.labelled(scheme)
    entrants = {detector.model.title: (detector, rows)}
    if rival:
        own, name = _rivals_scheme(rival, scheme, detector.main_label), rival.model.title
        entrants[f"{name} (second)" if name in entrants else name] = (
            rival,
            replace(rows, scheme=own),
        )
    if output is not None:
        claim(Path(output), FILES)
    frames = [score_rows(each, rows.inputs, report, language) for each, _ in entrants.values()]
    result = evaluation_of(detector, rows, frames[0])
    _add_warnings(result, matcher, scheme)
    if rival or output is not None:
        models = _predictions(entrants, frames, places)
        tested = differences({name: [own] for name, own in models.items()})
        result = replace(result, against=next(iter(tested), None))
        if output is not None:
            write_errors(result, models, Path(output))
    return result


def _rivals_scheme(rival: Detector, scheme: Scheme, main_label: str | None) -> Scheme:
    """Two verdicts can be compared whatever they are called. Other labels must be the same."""
    if scheme.outputs == (main_label,) and rival.main_label:
        return replace(scheme, outputs=(rival.main_label,))
    if lacking := [name for name in scheme.outputs if name not in rival.labels]:
        raise InputError(
            f"the model of {setting('against')} lacks {listed(lacking)}: "
            f"compare the two models' verdicts, with {setting('positive')}"
        )
    return scheme


def _predictions(
    entrants: dict[str, tuple[Detector, Labelled]],
    frames: list[dict[str, pl.Series]],
    places: pl.DataFrame,
) -> dict[str, Predictions]:
    """Of the labels and rows that all the models score."""
    data = next(iter(entrants.values()))[1]
    languages = pl.Series(data.languages or frames[0]["language"])
    about = places.with_columns(text=pl.Series(data.texts), language=languages)
    found = [compare(*own, frame) for own, frame in zip(entrants.values(), frames, strict=True)]
    truth = np.max([rows.truth for _, rows in found], axis=0)
    shared = [rows._replace(truth=truth) for _, rows in found]
    if not (scored := shared[0].scored).any():
        raise InputError("no row has a score to compare: choose a model for these languages")
    return {
        name: Predictions(about, rows, found[0][0], data.scheme.target).only(scored)
        for name, rows in zip(entrants, shared, strict=True)
    }


def _add_warnings(result: Evaluation, matcher: LabelMatcher, scheme: Scheme) -> None:
    if warning := matcher.disagreement(scheme):
        result.notes.append(warning)
    elif scheme.target == "binary" and result.auc is not None and result.auc < _WORSE_THAN_CHANCE:
        result.notes.append(
            f"The AUC is worse than chance: check that {setting('positive')} is not reversed"
        )
    absent = [name for name, figures in result.labels.items() if not figures.support]
    if scheme.target == "multi-class" and absent:
        result.notes.append(
            f"No row has the model's class {listed(absent)}: "
            f"if the column means abusive or not, give {setting('positive')}"
        )
