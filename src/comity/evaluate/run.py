"""Evaluate a model on a user's file."""

from comity.data.labelled import Data, Names, as_list, read_labels
from comity.detect.detector import Detector
from comity.detect.policy import Policy
from comity.errors import within
from comity.evaluate.matching import LabelMatcher
from comity.evaluate.measure import Evaluation, measure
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
    language_column: str | None = None,
    encoding: str | None = None,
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
        language_column: The column of languages, if its name is unusual.
        encoding: The encoding of a file that is not UTF-8.
        label: The model's label to compare with, if not its verdict.
        report: Called with the rows scored and the rows in all.
    """
    detector = Detector(model, policy, effort)
    manifest = detector.model.manifest
    matcher = LabelMatcher(manifest, as_list(positive), clean)
    own_columns = manifest.labels if manifest.target == "multi-label" else manifest.labels[:1]
    usual = own_columns if label is None else [label]
    numeric = detector.model.columns
    sheet = read_labels(data, text_column, label_column, language_column, encoding, usual, numeric)
    with within(sheet.path):
        scheme = matcher.scheme(sheet.columns, label)
    result = measure(detector, sheet.labelled(scheme), report)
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
    return result
