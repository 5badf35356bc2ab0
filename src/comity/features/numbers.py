"""A table's numeric columns, which travel with its texts to the models that read them."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from comity.arrays import Floats
from comity.errors import InputError
from comity.tables.cells import text_of
from comity.tables.columns import find_column

_BLANKS = ("", "nan", "null", "none", "n/a", "#n/a", "na", "-", "?")
_FLAGS = {"true": "1", "yes": "1", "false": "0", "no": "0"}
_LARGEST = 1e38


class TextWithNumbers(str):
    """To all but a model that was trained on its columns, it is a plain text."""

    numbers: Mapping[str, float | None]


def with_numbers(texts: Sequence[str], frame: pl.DataFrame, names: Sequence[str]) -> list[str]:
    """The texts, each with its row's cells in those of the columns that the frame has."""
    found = {name: column for name in names if (column := _column(frame, name)) is not None}
    if not found:
        return list(texts)
    rows = pl.DataFrame({name: read_numbers(column) for name, column in found.items()}).to_dicts()
    carriers = [TextWithNumbers(text or "") for text in texts]
    for carrier, row in zip(carriers, rows, strict=True):
        carrier.numbers = row
    return list(carriers)


def reworded(text: str, words: str) -> str:
    """Other `words`, with any numbers that `text` has."""
    if not isinstance(text, TextWithNumbers):
        return words
    carrier = TextWithNumbers(words)
    carrier.numbers = text.numbers
    return carrier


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


def _column(frame: pl.DataFrame, name: str) -> pl.Series | None:
    try:
        return frame.to_dict()[find_column(frame.columns, name, (), "columns")]
    except InputError:
        return None
