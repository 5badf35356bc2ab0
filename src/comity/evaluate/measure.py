"""Compare a detector's scores with labelled rows."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from comity.arrays import Flags, Floats
from comity.data.labelled import Labelled
from comity.detect.cost import steps
from comity.detect.detector import Detector
from comity.detect.policy import Policy
from comity.evaluate import metrics
from comity.evaluate.curve import SHOWN, Curve, Point
from comity.evaluate.metrics import Figures
from comity.types import Report, Target
from comity.wording import counted

LEAST_AUC = 0.72  # For a model to count as supporting a language.
TITLES = {
    "accuracy": "Accuracy",
    "precision": "Precision",
    "recall": "Recall",
    "macro_f1": "Macro-F1",
    "weighted_f1": "Weighted F1",
    "auc": "AUC",
}


@dataclass(frozen=True)
class Metrics:
    """Precision and recall are the positive class's for a binary target, and else macro means.

    `false_alarms` is the share of the harmless rows that are flagged.
    """

    rows: int
    accuracy: float | None
    precision: float | None
    recall: float | None
    macro_f1: float | None
    weighted_f1: float | None
    auc: float | None
    false_alarms: float | None = field(default=None, kw_only=True)


@dataclass(frozen=True)
class Confusion:
    """A row of `counts` for each true class, and a column for each predicted one."""

    classes: list[str]
    counts: list[list[int]]


@dataclass(frozen=True)
class Difference:
    """The first model's figure less the second's, with a 95% interval and a two-sided p."""

    first: str
    second: str
    difference: float
    low: float
    high: float
    p: float


@dataclass(frozen=True)
class Evaluation(Metrics):
    """A model's figures on labelled rows. They run from 0 to 1, and are None where undefined.

    Beside the overall `accuracy`, `precision`, `recall`, `macro_f1`, `weighted_f1` and `auc`,
    `labels` has the figures of each class or label, and `languages` those of each language. Unless
    the target is binary, `flagged` compares the verdict with whether any abusive label holds.
    `against` compares its macro-F1 with a second model's, if one was named.
    `curve` says what the score alone would do at each of a dozen thresholds, with intervals.
    """

    model: str
    target: Target
    unlabelled: int
    unscored: int
    labels: dict[str, Figures]
    flagged: Figures | None
    confusion: Confusion | None
    languages: dict[str, Metrics]
    curve: list[Point]
    notes: list[str]
    against: Difference | None = None


class Rows(NamedTuple):
    """A column for each class or label. `truth` is NaN where the label or the score is unknown."""

    truth: Floats
    predicted: Flags
    scores: Floats

    def only(self, kept: Flags | NDArray[np.integer]) -> "Rows":
        return Rows(self.truth[kept], self.predicted[kept], self.scores[kept])

    @property
    def wrong(self) -> Flags:
        return np.asarray((self.truth != self.predicted) & ~np.isnan(self.truth))

    @property
    def right(self) -> Flags:
        """For each row, whether every known label is."""
        return np.asarray(~self.wrong.any(axis=1))

    @property
    def scored(self) -> Flags:
        return np.asarray(np.isfinite(self.truth).any(axis=1))

    def confusion(self) -> list[list[int]]:
        """Only for classes, of which each row has one."""
        classes = self.truth.argmax(axis=1), self.predicted.argmax(axis=1)
        return metrics.confusion(*classes, self.truth.shape[1])

    def figures(self) -> list[Figures]:
        columns = zip(*(part.T for part in self), strict=True)
        return [_known_figures(*column) for column in columns]


def measure(
    detector: Detector, data: Labelled, report: Report = lambda done, total: None
) -> Evaluation:
    """The outputs of the data's scheme must be labels of the detector."""
    return evaluation_of(detector, data, score_rows(detector, data.inputs, report))


def evaluation_of(detector: Detector, data: Labelled, frame: dict[str, pl.Series]) -> Evaluation:
    names, rows = compare(detector, data, frame)
    scored, target = rows.scored, data.scheme.target
    rows, notes = rows.only(scored), list(data.notes)
    if unscored := int((~scored).sum()):
        notes.append(f"Left out {counted(unscored, 'row')} in languages where there is no score")

    verdict = flagged = None
    if target == "binary":
        verdict = Rows(rows.truth[:, 1], rows.predicted[:, 1], rows.scores[:, 1])
    elif main := detector.main_label:
        verdict = Rows(data.abusive, frame["flagged"].to_numpy(), frame[main].to_numpy())
        flagged, verdict = _known_figures(*verdict), verdict.only(scored)
    languages = np.array(data.languages or frame["language"].to_list())[scored]

    def figures(kept: Flags) -> Metrics:
        alarms = None if verdict is None else metrics.false_alarms(*verdict.only(kept)[:2])
        return replace(summarise(rows.only(kept), target), false_alarms=alarms)

    return Evaluation(
        **vars(figures(np.ones(len(languages), bool))),
        model=detector.model.manifest.name,
        target=target,
        unlabelled=data.unlabelled,
        unscored=unscored,
        labels=dict(zip(names, rows.figures(), strict=True)),
        flagged=flagged,
        confusion=None if target == "multi-label" else Confusion(names, rows.confusion()),
        languages={
            tag: figures(languages == tag)
            for tag, _ in Counter(sorted(languages.tolist())).most_common()
        },
        curve=Curve.of(verdict.scores, verdict.truth, SHOWN).points() if verdict else [],
        notes=notes,
    )


def score_rows(
    detector: Detector, texts: list[str], report: Report, language: str | None = None
) -> dict[str, pl.Series]:
    frames = []
    for step in steps(detector, map(len, texts)):
        frames.append(detector.score(texts[step], language))
        report(step.stop, len(texts))
    return pl.concat(frames).to_dict()


def compare(
    detector: Detector, data: Labelled, frame: dict[str, pl.Series]
) -> tuple[list[str], Rows]:
    names = list(data.scheme.outputs)
    scores = np.column_stack([frame[name].to_numpy() for name in names])
    truth = np.where(np.isnan(scores), np.float32("nan"), data.targets)
    if data.scheme.target == "multi-class":
        return names, Rows(truth, np.eye(len(names), dtype=bool)[scores.argmax(axis=1)], scores)
    predicted = np.column_stack([_decide(detector, frame, name) for name in names])
    if data.scheme.target == "multi-label":
        return names, Rows(truth, predicted, scores)
    both = np.c_[1 - truth, truth], np.c_[~predicted, predicted], np.c_[-scores, scores]
    return [f"not {names[0]}", *names], Rows(*both)


def _decide(detector: Detector, frame: dict[str, pl.Series], label: str) -> Flags:
    """The verdict for the main label; for another, the policy's threshold or else 0.5."""
    if label == detector.main_label:
        return frame["flagged"].to_numpy()
    manifest = detector.model.manifest
    cuts = (detector.policy or Policy()).cuts(manifest)[:, manifest.labels.index(label)]
    spoken = frame["language"].cast(pl.Enum(manifest.languages)).to_physical().to_numpy()
    reached: Flags = frame[label].to_numpy() >= np.where(np.isinf(cuts), 0.5, cuts)[spoken]
    return reached


def summarise(rows: Rows, target: Target) -> Metrics:
    parts, right = rows.figures(), rows.right

    def overall(metric: str) -> float | None:
        return getattr(parts[1], metric) if target == "binary" else metrics.average(parts, metric)

    return Metrics(
        rows=len(right),
        accuracy=metrics.accuracy(right, True),
        precision=overall("precision"),
        recall=overall("recall"),
        macro_f1=metrics.average(parts, "f1"),
        weighted_f1=metrics.average(parts, "f1", weighted=True),
        auc=overall("auc"),
    )


def _known_figures(truth: Floats, predicted: Flags, scores: Floats) -> Figures:
    known = ~np.isnan(truth)
    return metrics.figures(truth[known], predicted[known], scores[known])
