"""What every reader takes and gives."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

import polars as pl

from comity.errors import InputError
from comity.tables.columns import Wanted
from comity.wording import counted

BATCH_ROWS = 50_000
MAX_COLUMNS = 16_384
STANDARD_STREAM = Path("-")


@dataclass
class OpenFile:
    """An open file, how to read it, and what was left out of it so far."""

    stream: IO[bytes]
    text_column: Wanted = None
    encoding: str | None = None
    sheet: str | None = None
    as_text: bool = False
    verbatim: bool = False
    path: Path | None = None  # If the stream is the file as it lies on disk.
    is_export: bool = False  # The rows were found in the file, which is no table itself.
    blank_rows: int = 0
    service_lines: int = 0
    notes: list[str] = field(default_factory=list)
    fraction_read: float | None = None

    def skip_titles(self, count: int) -> None:
        if count:
            self.notes.append(f"skipped {counted(count, 'line')} above the header")


@dataclass(frozen=True)
class Batch:
    """Consecutive rows of one file.

    `headings` has the header as typed, by column name. `records` has each row as a JSON object,
    where the frame cannot hold it exactly. `texts` are those of the text column or columns.
    """

    frame: pl.DataFrame
    headings: dict[str, str] = field(default_factory=dict)
    records: pl.Series | None = None
    texts: pl.Series | None = None

    def filter(self, kept: pl.Series) -> "Batch":
        records, texts = (None if s is None else s.filter(kept) for s in (self.records, self.texts))
        return Batch(self.frame.filter(kept), self.headings, records, texts)


def is_too_sparse(cells: int, filled: int) -> bool:
    """Whether a table would take memory out of all proportion to what it holds."""
    return cells > 2_000_000 + 50 * filled


def file_status(path: Path) -> os.stat_result:
    try:
        return os.fstat(0) if path == STANDARD_STREAM else path.stat()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}; check the path") from None
