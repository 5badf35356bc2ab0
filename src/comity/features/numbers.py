"""Give a model that was trained on numeric columns those columns beside its texts."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from comity.data.numbers import attach, numeric_columns, with_captions


def with_numbers(
    texts: Sequence[str], frame: pl.DataFrame, names: Sequence[str], folder: Path = Path()
) -> list[str]:
    """The texts, each with its row's cells in those of the columns that the frame has.

    Pass the result straight to a `Detector`: a text that is changed loses its numbers.
    Pictures' paths start from `folder`.
    """
    numbers = numeric_columns(frame, names, folder)
    return attach(with_captions(texts, numbers), numbers)
