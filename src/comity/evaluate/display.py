"""An evaluation as aligned Markdown tables, which read well in a terminal and in a model card."""

from collections.abc import Iterable, Sequence
from dataclasses import astuple

from rich.cells import cell_len

from comity.evaluate.measure import Evaluation, Metrics
from comity.types import UNKNOWN_LANGUAGE

Cell = str | int | float | None


def display(result: Evaluation) -> str:
    languages: list[tuple[str, Metrics]] = [("all", result)]
    if result.languages.keys() != {UNKNOWN_LANGUAGE}:
        languages += result.languages.items()
    overall = [
        (tag, m.rows, m.accuracy, m.precision, m.recall, m.macro_f1, m.weighted_f1, m.auc)
        for tag, m in languages
    ]
    labels = result.labels | ({"(flagged)": result.flagged} if result.flagged else {})
    kind = "Label" if result.target == "multi-label" else "Class"
    tables = [
        table(
            (
                "Language",
                "Rows",
                "Accuracy",
                "Precision",
                "Recall",
                "Macro-F1",
                "Weighted F1",
                "AUC",
            ),
            overall,
        ),
        table(
            (kind, "Rows", "Support", "Precision", "Recall", "F1", "AUC"),
            [(name, *astuple(figures)) for name, figures in labels.items()],
        ),
    ]
    if confusion := result.confusion:
        rows = zip(confusion.classes, confusion.counts, strict=True)
        head = ("True / predicted", *confusion.classes)
        tables.append(table(head, [(name, *counts) for name, counts in rows]))
    return "\n\n".join(tables)


def table(head: Sequence[str], rows: Iterable[Sequence[Cell]]) -> str:
    """The first column is set to the left, and the others to the right."""
    lines = [list(map(_text, row)) for row in (head, *rows)]
    widths = [max(3, *map(cell_len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])

    def line(cells: list[str]) -> str:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(cells, widths, strict=True)]
        return f"| {' | '.join([cells[0] + gaps[0], *map(str.__add__, gaps[1:], cells[1:])])} |"

    return "\n".join(map(line, lines))


def _text(cell: Cell) -> str:
    if isinstance(cell, str):
        return "".join(c for c in cell.replace("|", r"\|") if c >= " ")
    return "-" if cell is None else format(cell, "," if isinstance(cell, int) else ".3f")
