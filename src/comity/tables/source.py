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
STANDARD_STREAM = Path("-")


@dataclass
class OpenFile:
    """An open file, how to read it, and what was left out of it so far."""

    stream: IO[bytes]
    text_column: Wanted = None
    encoding: str | None = None
    sheet: str | None = None
    as_text: bool = False
    path: Path | None = None  # If the stream is the file as it lies on disk.
    blank_rows: int = 0
    notes: list[str] = field(default_factory=list)
    fraction_read: float | None = None

    def skip_titles(self, count: int) -> None:
        if count:
            self.notes.append(f"skipped {counted(count, 'line')} above the header")


@dataclass(frozen=True)
class Batch:
    """Consecutive rows of one file.

    `headings` has the header as typed, by column name. `records` has each row as a JSON object,
    where the frame cannot hold it exactly.
    """

    frame: pl.DataFrame
    headings: dict[str, str] = field(default_factory=dict)
    records: pl.Series | None = None

    def filter(self, kept: pl.Series) -> "Batch":
        records = None if self.records is None else self.records.filter(kept)
        return Batch(self.frame.filter(kept), self.headings, records)


def file_status(path: Path) -> os.stat_result:
    try:
        return os.fstat(0) if path == STANDARD_STREAM else path.stat()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}; check the path") from None
