"""One way in for every format."""

import io
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO

import polars as pl

from comity.errors import InputError
from comity.tables.cells import common_schema, conform
from comity.tables.columns import NoColumnError, Wanted
from comity.tables.exports.archives import is_export_folder, read_archive
from comity.tables.exports.shaping import Shape
from comity.tables.exports.whatsapp import read_chat
from comity.tables.exports.wordpress import read_wordpress
from comity.tables.formats import (
    DAMAGED_STREAM,
    InputFormat,
    compression,
    input_format,
    is_compressed,
)
from comity.tables.formulas import unguarded
from comity.tables.readers.delimited import read_delimited, read_lines
from comity.tables.readers.documents import read_document
from comity.tables.readers.jsonl import read_jsonl
from comity.tables.readers.parquet import read_parquet
from comity.tables.readers.sniffing import HEAD_BYTES, format_in
from comity.tables.readers.workbook import read_workbook
from comity.tables.source import STANDARD_STREAM, Batch, OpenFile, file_status
from comity.text.decoding import glimpse
from comity.types import FilePath
from comity.wording import counted, listed

_READERS: dict[InputFormat, Callable[[OpenFile], Iterator[Batch]]] = {
    "csv": partial(read_delimited, separator=","),
    "tsv": partial(read_delimited, separator="\t"),
    "json": read_document,
    "jsonl": read_jsonl,
    "parquet": read_parquet,
    "xlsx": read_workbook,
    "lines": read_lines,
    "whatsapp": read_chat,
    "wordpress": read_wordpress,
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
    verbatim: bool = False,
) -> Table:
    """Read a CSV, TSV, JSON, Parquet, XLSX or text file, or a platform's export, into memory.

    The result has a Polars `frame`, the name of its `text_column`, and `notes` on what was skipped.
    The text column holds strings, and an empty CSV cell is `""`.

    Args:
        path: The file, which may be compressed. `-` is standard input.
        text_column: The column of texts, if its name is unusual. `title,body` joins two.
        encoding: The encoding of a file that is not UTF-8.
        sheet: The only sheet of a workbook to read.
        verbatim: Keep a table's own columns. Otherwise the fields of objects become columns
            such as `user.name`, and a platform's fields are given their usual names too.
    """
    reader = TableReader(
        path,
        text_column=text_column,
        encoding=encoding,
        sheet=sheet,
        unguard=True,
        verbatim=verbatim,
    )
    frames = [batch.frame for batch in reader]
    schema = common_schema(frame.schema for frame in frames)
    if reader.text_column in schema:
        schema[reader.text_column] = pl.String()
    frame = pl.concat([conform(frame, schema) for frame in frames], rechunk=True)
    return Table(frame, reader.text_column, tuple(reader.notes))


class TableReader:
    """A file's rows in batches, of which there is at least one.

    With `as_text`, the cells of JSON Lines and XLSX arrive as the strings that were typed.
    With `unguard`, those of CSV and TSV lose the apostrophe that guards against formulas.
    With `verbatim`, a table keeps its own columns, and `texts` may be the only way to its texts.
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
        verbatim: bool = True,
    ) -> None:
        self.path = Path(path)
        self.stat = file_status(self.path)
        self._is_folder = self.path != STANDARD_STREAM and self.path.is_dir()
        if self._is_folder and not is_export_folder(self.path):
            raise InputError(f"{path} is a folder; name the files in it")
        self.format: InputFormat = "archive" if self._is_folder else input_format(self.path)
        self._options = OpenFile(io.BytesIO(), text_column, encoding, sheet, as_text, verbatim)
        self._unguard = unguard
        self.text_column = self.choice = ""
        self.fraction_read = 0.0
        self.skipped: list[str] = []

    @property
    def notes(self) -> list[str]:
        """What was skipped, and where the texts came from if that is not obvious."""
        obvious = self._options.text_column or self.choice in ("", "'text'")
        return self.skipped if obvious else [f"read the texts from {self.choice}", *self.skipped]

    def __iter__(self) -> Iterator[Batch]:
        try:
            with self._open() as raw, compression(self.path, raw, "rb") as stream:
                yield from self._batches(raw, stream)
        except InputError as error:
            kind = NoColumnError if isinstance(error, NoColumnError) else InputError
            raise kind(f"{self.path}: {error}") from None
        except DAMAGED_STREAM as error:
            cause = getattr(error, "strerror", None) or error
            raise InputError(
                f"cannot read {self.path}: {cause}; check that the file is whole, "
                "that you may read it and that its suffix is right"
            ) from None

    def texts(self, batch: Batch) -> pl.Series:
        assert batch.texts is not None
        return batch.texts

    def _open(self) -> AbstractContextManager[IO[bytes]]:
        if self.path == STANDARD_STREAM:
            return nullcontext(sys.stdin.buffer)
        return io.BytesIO() if self._is_folder else _unchanged(self.path, self.stat)

    def _batches(self, raw: IO[bytes], stream: IO[bytes]) -> Iterator[Batch]:
        if self.format in ("parquet", "xlsx", "archive") and is_compressed(self.path):
            stream = io.BytesIO(stream.read())
        path = self.path if stream is raw else None
        source = replace(self._options, stream=stream, path=path, notes=[])
        if self.format == "archive":
            batches = read_archive(source, self._read)
        else:
            batches = self._read(source, self.path)
        first = next(batches, None)
        if first is None:
            held = "has no messages" if source.is_export else "is empty"
            raise NoColumnError(f"the file {held}; check the export that made it")
        shape = None
        if not isinstance(source.text_column, tuple):
            shape = Shape(first.frame, source, self.format)
            self.text_column, self.choice = shape.text_column, listed(shape.origins)
        for batch in chain([first], batches):
            position = raw.tell() / self.stat.st_size if self.stat.st_size and raw.seekable() else 0
            self.fraction_read = source.fraction_read or position
            if self._unguard and self.format in ("csv", "tsv", "lines"):
                cells = {column.name: unguarded(column) for column in batch.frame}
                batch = replace(batch, frame=pl.DataFrame(cells))
            yield shape(batch) if shape else batch
        counts = {"blank row": source.blank_rows, "service line": source.service_lines}
        passed = [f"skipped {counted(count, kind)}" for kind, count in counts.items() if count]
        self.skipped = source.notes + passed

    def _read(self, source: OpenFile, name: Path) -> Iterator[Batch]:
        self.format = input_format(name)
        if self.format not in ("json", "lines"):
            yield from _READERS[self.format](source)
            return
        ahead = io.BufferedReader(source.stream, HEAD_BYTES)  # type: ignore[type-var]
        try:
            self.format = format_in(glimpse(ahead.peek(), source.encoding), self.format)
            source.stream = ahead
            yield from _READERS[self.format](source)
        finally:
            if not ahead.closed:
                ahead.detach()


@contextmanager
def _unchanged(path: Path, before: os.stat_result) -> Iterator[IO[bytes]]:
    """A file may grow while it is read, as a log does, but one that shrinks has lost rows."""
    with path.open("rb") as raw:
        try:
            yield raw
        except InputError:
            if os.fstat(raw.fileno()).st_size >= before.st_size:
                raise
        if os.fstat(raw.fileno()).st_size < before.st_size:
            raise InputError("the file was cut short while it was read; try again when it is whole")
