"""One way in for every format."""

import io
import sys
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO

import polars as pl

from comity.errors import InputError
from comity.tables.cells import common_schema, conform, text_of
from comity.tables.columns import Wanted, find_text_column
from comity.tables.formats import DAMAGED_STREAM, Format, compression, format_of, is_compressed
from comity.tables.formulas import unguarded
from comity.tables.readers.delimited import read_delimited, read_lines
from comity.tables.readers.jsonl import read_jsonl
from comity.tables.readers.parquet import read_parquet
from comity.tables.readers.workbook import read_workbook
from comity.tables.source import STANDARD_STREAM, Batch, OpenFile, file_status
from comity.types import FilePath
from comity.wording import counted, setting

_READERS: dict[Format, Callable[[OpenFile], Iterator[Batch]]] = {
    "csv": partial(read_delimited, separator=","),
    "tsv": partial(read_delimited, separator="\t"),
    "jsonl": read_jsonl,
    "parquet": read_parquet,
    "xlsx": read_workbook,
    "lines": read_lines,
}


@dataclass(frozen=True)
class Table:
    """A whole file. `notes` says what was left out of it, such as titles and other sheets."""

    frame: pl.DataFrame
    text_column: str
    notes: tuple[str, ...] = ()


def read_table(
    path: FilePath,
    *,
    text_column: Wanted = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> Table:
    """Read a CSV, TSV, JSON Lines, Parquet, XLSX or text file into memory, by its suffix.

    The result has a Polars `frame`, the name of its `text_column`, and `notes` on what was skipped.
    The text column holds strings, and an empty CSV cell is `""`.

    Args:
        path: The file, which may be compressed. `-` is standard input.
        text_column: The column of texts, if its name is unusual.
        encoding: The encoding of a file that is not UTF-8.
        sheet: The only sheet of a workbook to read.
    """
    reader = TableReader(
        path, text_column=text_column, encoding=encoding, sheet=sheet, unguard=True
    )
    frames = [batch.frame for batch in reader]
    schema = common_schema(frame.schema for frame in frames)
    if not isinstance(text_column, tuple):
        schema[reader.text_column] = pl.String()
    frame = pl.concat([conform(frame, schema) for frame in frames], rechunk=True)
    return Table(frame, reader.text_column, tuple(reader.notes))


class TableReader:
    """A file's rows in batches, of which there is at least one.

    With `as_text`, the cells of JSON Lines and XLSX arrive as the strings that were typed.
    With `unguard`, those of CSV and TSV lose the apostrophe that guards against formulas.
    `text_column` is known from the first batch on, and `notes` after the last.
    """

    def __init__(
        self,
        path: FilePath,
        *,
        text_column: Wanted = None,
        encoding: str | None = None,
        sheet: str | None = None,
        as_text: bool = False,
        unguard: bool = False,
    ) -> None:
        self.path = Path(path)
        self.stat = file_status(self.path)
        if self.path.is_dir():
            raise InputError(f"{path} is a folder; name the files in it")
        self.format = format_of(self.path)
        self._options = OpenFile(io.BytesIO(), text_column, encoding, sheet, as_text)
        self._unguard = unguard and self.format in ("csv", "tsv", "lines")
        self.text_column = ""
        self.fraction_read = 0.0
        self.notes: list[str] = []

    def __iter__(self) -> Iterator[Batch]:
        piped = self.path == STANDARD_STREAM
        try:
            with (
                nullcontext(sys.stdin.buffer) if piped else self.path.open("rb") as raw,
                compression(self.path, raw, "rb") as stream,
            ):
                yield from self._batches(raw, stream)
        except InputError as error:
            raise InputError(f"{self.path}: {error}") from None
        except DAMAGED_STREAM as error:
            cause = getattr(error, "strerror", None) or error
            raise InputError(
                f"cannot read {self.path}: {cause}; check that the file is whole, "
                "that you may read it and that its suffix is right"
            ) from None

    def texts(self, batch: Batch) -> pl.Series:
        if self.text_column not in batch.frame.columns:
            return pl.Series(dtype=pl.String).extend_constant(None, batch.frame.height)
        return text_of(batch.frame.to_dict()[self.text_column])

    def _batches(self, raw: IO[bytes], stream: IO[bytes]) -> Iterator[Batch]:
        if self.format in ("parquet", "xlsx") and is_compressed(self.path):
            stream = io.BytesIO(stream.read())
        path = self.path if stream is raw else None
        source = replace(self._options, stream=stream, path=path, notes=[])
        batches = _READERS[self.format](source)
        first = next(batches, None)
        if first is None:
            raise InputError("the file is empty; check the export that made it")
        self.text_column = find_text_column(first.frame.columns, source.text_column)
        for batch in chain([first], batches):
            if batch.frame.schema.get(self.text_column, pl.Null).is_nested():
                raise InputError(
                    f"the column {self.text_column!r} holds lists or objects, not texts; "
                    f"flatten it, or name another with {setting('text_column')}"
                )
            position = raw.tell() / self.stat.st_size if self.stat.st_size and raw.seekable() else 0
            self.fraction_read = source.fraction_read or position
            if self._unguard:
                cells = {column.name: unguarded(column) for column in batch.frame}
                batch = replace(batch, frame=pl.DataFrame(cells))
            yield batch
        if source.blank_rows:
            source.notes.append(f"skipped {counted(source.blank_rows, 'blank row')}")
        self.notes = source.notes
