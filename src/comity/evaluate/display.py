"""An evaluation as Markdown tables."""

from collections.abc import Sequence
from dataclasses import astuple

from comity.evaluate.curve import Point, Rate
from comity.evaluate.measure import TITLES, Difference, Evaluation, Metrics
from comity.report.markdown import Cell, table
from comity.types import UNKNOWN_LANGUAGE

OVERALL = TITLES | {"false_alarms": "False alarms"}
_RATES = {
    "Flagged": "share",
    "False alarms": "false_alarms",
    "Recall": "recall",
    "Precision": "precision",
}


def display(result: Evaluation) -> str:
    languages: list[tuple[str, Metrics]] = [("all", result)]
    if result.languages.keys() != {UNKNOWN_LANGUAGE}:
        languages += result.languages.items()
    overall: list[list[Cell]] = [
        [tag, m.rows, *(getattr(m, name) for name in OVERALL)] for tag, m in languages
    ]
    labels = result.labels | ({"(flagged)": result.flagged} if result.flagged else {})
    kind = "Label" if result.target == "multi-label" else "Class"
    tables = [
        table(("Language", "Rows", *OVERALL.values()), overall),
        table(
            (kind, "Rows", "Support", "Precision", "Recall", "F1", "AUC"),
            [(name, *astuple(figures)) for name, figures in labels.items()],
        ),
    ]
    if confusion := result.confusion:
        rows = zip(confusion.classes, confusion.counts, strict=True)
        head = ("True / predicted", *confusion.classes)
        tables.append(table(head, [(name, *counts) for name, counts in rows]))
    return "\n\n".join([*tables, in_words(result.against)] if result.against else tables)


def in_words(gap: Difference) -> str:
    p = "p < 0.001" if gap.p < 0.001 else f"p = {gap.p:.3f}"
    return (
        f"The macro-F1 of {gap.first} less that of {gap.second} is {gap.difference:+.3f} "
        f"(95% interval {gap.low:+.3f} to {gap.high:+.3f}; {p} by a paired bootstrap)."
    )


def display_points(points: Sequence[Point], names: Sequence[str] = ()) -> str:
    """Each rate with its 95% interval. `names` are the languages of the points, if they differ."""
    known = {
        title: name
        for title, name in _RATES.items()
        if any(getattr(point, name).total for point in points)
    }
    head = ["Threshold", *known]
    rows: list[list[Cell]] = [
        [
            "-" if point.threshold is None else f"{point.threshold:g}",
            *(_rate(getattr(point, name)) for name in known.values()),
        ]
        for point in points
    ]
    if not names:
        return table(head, rows)
    named = zip(names, points, rows, strict=True)
    return table(["Language", "Rows", *head], [[tag, p.share.total, *row] for tag, p, row in named])


def _rate(rate: Rate) -> str:
    if rate.rate is None or rate.interval is None:
        return "-"
    return f"{rate.rate:.1%} ({100 * rate.interval[0]:.1f}-{100 * rate.interval[1]:.1f})"
