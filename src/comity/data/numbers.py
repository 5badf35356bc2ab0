"""A table's columns of numbers and of pictures, and how they reach a model beside its texts."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import polars as pl

from comity.arrays import Floats
from comity.errors import InputError
from comity.tables.cells import text_of
from comity.tables.columns import find_column
from comity.text.captions import ImageColumn, captioned

_BLANKS = ("", "nan", "null", "none", "n/a", "#n/a", "na", "-", "?")
_FLAGS = {"true": "1", "yes": "1", "false": "0", "no": "0"}
_LARGEST = 1e38
_THOUSANDS = r"^-?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?$"


class TextWithNumbers(str):
    """Made only as texts are handed to a `Detector`, since any string operation loses `numbers`."""

    numbers: Mapping[str, float | None]


def numeric_columns(
    frame: pl.DataFrame, names: Sequence[str], folder: Path = Path()
) -> pl.DataFrame | None:
    """Those of the columns that the frame has, as numbers.

    An `ImageColumn` must be there, and becomes whole paths, which start from `folder`.
    """
    found = {}
    for name in names:
        column = None
        with suppress(InputError):
            column = frame.to_dict()[find_column(frame.columns, name, (), "")]
        if isinstance(name, ImageColumn):
            found[str(name)] = _paths(name, column, folder)
        elif column is not None:
            found[name] = read_numbers(column)
    return pl.DataFrame(found) if found else None


def with_captions(texts: Sequence[str], numbers: pl.DataFrame | None) -> list[str]:
    """Each row that has a picture then has a text."""
    for column in numbers.select(pl.col(pl.String)) if numbers is not None else ():
        texts = [captioned(text or "", path) for text, path in zip(texts, column, strict=True)]
    return list(texts)


def _paths(name: str, column: pl.Series | None, folder: Path) -> pl.Series:
    if column is None:
        raise InputError(
            f"there is no column {name!r} of pictures: add it, with a file's path or blank"
        )
    cells = text_of(column).str.strip_chars().replace("", None).to_list()
    paths = [cell and os.path.abspath(folder / cell) for cell in cells]  # noqa: PTH100 (keeps links)
    for cell, path in zip(cells, paths, strict=True):
        if path and not os.path.isfile(path):  # noqa: PTH113 (never raises)
            raise InputError(
                f"the column {name!r} holds {cell[:80]!r}, which is no file: "
                "give a path from the table's folder, or leave it blank"
            )
    return pl.Series(paths, dtype=pl.String)


def attach(texts: Sequence[str], numbers: pl.DataFrame | None) -> list[str]:
    if numbers is None:
        return list(texts)
    carriers = [TextWithNumbers(text or "") for text in texts]
    for carrier, row in zip(carriers, numbers.to_dicts(), strict=True):
        carrier.numbers = row
    return list(carriers)


def cells_of(texts: Sequence[str], names: Sequence[str]) -> list[list[object]]:
    """Each text's cell in each of the columns, or None."""
    rows = (getattr(text, "numbers", {}) for text in texts)
    return [[row.get(name) for name in names] for row in rows]


def numbers_of(texts: Sequence[str], names: Sequence[str]) -> Floats:
    """A column for each name, with NaN for unknown."""
    return np.array(cells_of(texts, names), np.float32).reshape(len(texts), len(names))


def read_numbers(column: pl.Series) -> pl.Series:
    """Blank cells are null. `1,234` is refused, as it may mean either of two numbers."""
    cells = text_of(column).str.normalize("NFKC").str.strip_chars().str.to_lowercase()
    blank = cells.is_in(_BLANKS).fill_null(True)
    numbers = cells.replace(_FLAGS).cast(pl.Float64, strict=False).set(blank, None)
    if len(bad := (~blank & ~(numbers.abs() < _LARGEST).fill_null(False)).arg_true()):
        raise InputError(
            f"the column {column.name!r} holds {cells[bad[0]][:40]!r}, which is no plain number: "
            "write it as 1234.5, or leave it blank"
        )
    return numbers


def guess_numbers(column: pl.Series) -> pl.Series:
    """A comma separates thousands where every comma in the column could, and else decimals."""
    cells = text_of(column).str.normalize("NFKC").str.replace_all(r"[\s']", "")
    grouped = cells.filter(cells.str.contains(",")).str.contains(_THOUSANDS).all()
    cells = cells.str.replace_all(",", "" if grouped else ".")
    return cells.cast(pl.Float64, strict=False).fill_nan(None)
