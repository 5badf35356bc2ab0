"""A table's numeric columns, and how they reach a model beside its texts."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np
import polars as pl

from comity.arrays import Floats
from comity.errors import InputError
from comity.tables.cells import text_of
from comity.tables.columns import find_column

_BLANKS = ("", "nan", "null", "none", "n/a", "#n/a", "na", "-", "?")
_FLAGS = {"true": "1", "yes": "1", "false": "0", "no": "0"}
_LARGEST = 1e38
_THOUSANDS = r"^-?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?$"


class TextWithNumbers(str):
    """Made only as texts are handed to a `Detector`, since any string operation loses `numbers`."""

    numbers: Mapping[str, float | None]


def numeric_columns(frame: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame | None:
    """Those of the columns that the frame has, as numbers."""
    found = {}
    for name in names:
        with suppress(InputError):
            found[name] = frame.to_dict()[find_column(frame.columns, name, (), "")]
    return pl.DataFrame({name: read_numbers(own) for name, own in found.items()}) if found else None


def attach(texts: Sequence[str], numbers: pl.DataFrame | None) -> list[str]:
    if numbers is None:
        return list(texts)
    carriers = [TextWithNumbers(text or "") for text in texts]
    for carrier, row in zip(carriers, numbers.to_dicts(), strict=True):
        carrier.numbers = row
    return list(carriers)


def numbers_of(texts: Sequence[str], names: Sequence[str]) -> Floats:
    """A column for each name, with NaN for unknown."""
    rows = (text.numbers if isinstance(text, TextWithNumbers) else {} for text in texts)
    cells = [[row.get(name) for name in names] for row in rows]
    return np.array(cells, np.float32).reshape(len(texts), len(names))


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
