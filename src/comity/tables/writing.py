"""One way out for every format. An output appears whole or not at all."""

import os
import secrets
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Self

import polars as pl

from comity.errors import InputError
from comity.tables.cells import common_schema
from comity.tables.export import Export, write_delimited, write_jsonl, write_parquet
from comity.tables.export_xlsx import check_size, write_xlsx
from comity.tables.formats import Format, compression, format_of
from comity.tables.output import Output
from comity.tables.reading import TableReader
from comity.tables.source import BATCH_ROWS, STANDARD_STREAM, Batch, FilePath

PREFIX = "comity_"
_WRITERS: dict[Format, Callable[[IO[bytes], Export], None]] = {
    "csv": partial(write_delimited, separator=","),
    "tsv": partial(write_delimited, separator="\t"),
    "lines": partial(write_delimited, separator="\t"),
    "jsonl": write_jsonl,
    "parquet": write_parquet,
    "xlsx": write_xlsx,
}


def write_table(
    frame: pl.DataFrame,
    path: FilePath | None,
    *,
    inputs: Iterable[FilePath] = (),
    escape_formulas: bool = True,
) -> None:
    """Write `frame` in the format of the suffix, or as CSV on standard output without a path.

    A path that is one of `inputs` is refused.
    """
    output = Output(path, inputs)
    if output.format == "xlsx":
        check_size(*frame.shape)
    parts = ((Batch(part), pl.DataFrame()) for part in frame.iter_slices(BATCH_ROWS))
    with output.open() as stream:
        export = Export(parts, dict(frame.schema), frame.columns, escape_formulas)
        _WRITERS[output.format](stream, export)


class TableWriter:
    """Writes input rows with columns added to them, to a file or to standard output.

    Batches wait on disk until `finish`, because the last one can still bring a new column,
    another type or a fault. Leaving the `with` block without `finish` writes nothing.
    """

    def __init__(
        self, path: str | os.PathLike[str] | None, *, escape_formulas: bool = True
    ) -> None:
        self.path = STANDARD_STREAM if path is None else Path(path)
        self._escape_formulas = escape_formulas
        self._piped = self.path == STANDARD_STREAM
        if not self._piped and os.path.isdir(self.path):  # noqa: PTH112 (Path.is_dir can raise)
            raise InputError(f"{path} is a folder; name a file, such as {self.path / 'scores.csv'}")
        self._format = format_of(self.path, bare="csv")
        self.takes_text = self._format in ("csv", "tsv", "lines")
        self._schema: dict[str, pl.DataType] = {}
        self._added: dict[str, pl.DataType] = {}
        self._headings: dict[str, str] = {}
        self._sizes: list[list[int]] = []
        self._rows = 0

    def __enter__(self) -> Self:
        with self._reporting():
            exists = not self._piped and self.path.exists()
            if exists and not os.access(self.path, os.W_OK):
                raise PermissionError("the file is read-only")
            self._in_place = self._piped or (exists and not self.path.is_file())
            self._target = Path(os.path.realpath(self.path))
            self._spool = tempfile.TemporaryFile(
                dir=None if self._in_place else self._target.parent
            )
        return self

    def __exit__(self, *_: object) -> None:
        with self._reporting():
            self._spool.close()

    def refuse_overwriting(self, reader: TableReader) -> None:
        try:
            stat = os.fstat(sys.stdout.fileno()) if self._piped else self.path.stat()
        except OSError:
            return
        if stat.st_size and os.path.samestat(stat, reader.stat):
            raise InputError(f"the output would overwrite {reader.path}; name another file with -o")

    def add(self, batch: Batch, added: pl.DataFrame) -> None:
        self._schema = common_schema([self._schema, batch.frame.schema])
        self._added = common_schema([self._added, added.schema])
        self._headings |= batch.headings
        self._rows += added.height
        if self._format == "xlsx":
            check_size(self._rows, len(self._schema) + len(self._added))
        frames = [batch.frame, added]
        if batch.records is not None and self._format in ("jsonl", "xlsx"):
            frames.append(batch.records.to_frame())
        with self._reporting():
            self._sizes.append([self._spool.write(f.write_ipc(None).getbuffer()) for f in frames])

    def finish(self) -> list[str]:
        """Write the output, and give the names that the added columns got."""
        names = list(self._added)
        while any(name in self._schema for name in names):
            names = [PREFIX + name for name in names]
        schema = self._schema | dict(zip(names, self._added.values(), strict=True))
        headings = [self._headings.get(name, name) for name in schema]
        export = Export(self._parts(names), schema, headings, self._escape_formulas)
        with self._reporting(), self._open() as raw, compression(self.path, raw, "wb") as stream:
            _WRITERS[self._format](stream, export)
        return names

    def _parts(self, names: list[str]) -> Iterator[tuple[Batch, pl.DataFrame]]:
        self._spool.seek(0)
        for sizes in self._sizes:
            frame, added, *records = (pl.read_ipc(self._spool.read(size)) for size in sizes)
            added.columns = names
            if added.height:
                yield Batch(frame, records=records[0].to_series() if records else None), added

    @contextmanager
    def _open(self) -> Iterator[IO[bytes]]:
        if self._piped:
            sys.stdout.flush()
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
        elif self._in_place:
            with self.path.open("wb") as stream:
                yield stream
        else:
            draft = self._target.with_name(f".comity-{secrets.token_hex(4)}.part")
            try:
                with draft.open("xb") as stream:
                    if self._target.exists():
                        shutil.copymode(self._target, draft)
                    yield stream
                draft.replace(self._target)
            finally:
                draft.unlink(missing_ok=True)

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except BrokenPipeError:
            raise
        except (OSError, pl.exceptions.PolarsError) as error:
            cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
            raise InputError(
                f"cannot write {'standard output' if self._piped else self.path}: {cause}; "
                "give -o a file in a folder that exists, is writable and has room"
            ) from None
