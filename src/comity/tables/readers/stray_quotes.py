"""Two stray quotes can join rows into one quoted cell, and the result is valid CSV."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import polars as pl


class Joined(NamedTuple):
    """A row with a cell whose lines look like rows. If it is `likely`, each has the row's shape."""

    row: int
    likely: bool


def joined_rows(frame: pl.DataFrame, separator: str) -> Iterator[Joined]:
    """None is likely where other cells show that the file's writer does quote line ends."""
    columns = [column.alias("") for column in frame]
    broken = {
        at: rows
        for at, column in enumerate(columns)
        if len(rows := column.str.contains("\n", literal=True).arg_true())
    }
    fitting: set[int] = set()
    hinted: set[int] = set()
    for at, rows in broken.items():
        cells = columns[at].gather(rows)
        hinted.update(rows.filter(cells.str.contains(rf"\n[0-9]+[{separator}][^0-9]")))
        for row in rows.filter(cells.str.contains(rf"[{separator}]\S")):
            if _has_shape_of_rows(frame.row(row), at, separator):
                fitting.add(row)
    quotes_well = sum(map(len, broken.values())) > 2 * len(fitting | hinted)
    for row in sorted(fitting | hinted):
        yield Joined(row, row in fitting and not quotes_well)


def _has_shape_of_rows(row: Sequence[str], at: int, separator: str) -> bool:
    whole = separator.join([*map(_tame, row[:at]), row[at], *map(_tame, row[at + 1 :])])
    lines = [line.split(separator) for line in whole.splitlines() if line.strip()]
    if '"' in row[at] or len(lines) < 2 or any(len(line) != len(row) for line in lines):
        return False
    others = [column for place, column in enumerate(zip(*lines, strict=True)) if place != at]
    kinds = [set(map(_kind, column)) - {""} for column in others]
    is_prose = any(cell.startswith(" ") for line in lines for cell in line[1:])
    has_numbers = any("9" in kind for own in kinds for kind in own)
    return all(len(own) <= 1 for own in kinds) and not is_prose and (has_numbers or len(lines) > 2)


def _tame(cell: str) -> str:
    return re.sub(r"[,;|\t\r\n]", "_", cell)


def _kind(cell: str) -> str:
    """A number or a date, or else a name."""
    return "9" if re.fullmatch(r"[-+]?\d[\d\W_TZ]*", cell) else "a" if cell.strip() else ""
