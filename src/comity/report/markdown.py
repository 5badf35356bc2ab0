"""Aligned Markdown tables, which read well in a terminal and in a model card."""

from collections.abc import Iterable, Sequence

from rich.cells import cell_len

Cell = str | int | float | None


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
