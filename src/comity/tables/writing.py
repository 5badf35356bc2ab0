"""One way out for every format."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import IO, Any, Self

import polars as pl

from comity.errors import InputError
from comity.tables.cells import common_schema
from comity.tables.formats import Format
from comity.tables.formulas import doubled
from comity.tables.output import Output, OutputError
from comity.tables.source import BATCH_ROWS, Batch
from comity.tables.spool import Spool
from comity.tables.writers.plain import Export, write_delimited, write_jsonl, write_parquet
from comity.tables.writers.xlsx import check_size, write_xlsx
from comity.types import FilePath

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

    `read_table` gives its texts back unchanged. A path that is one of `inputs` is refused.
    """
    output = Output(path, inputs)
    if output.format == "xlsx":
        check_size(*frame.shape)
    if output.takes_text and escape_formulas:
        frame = pl.DataFrame({column.name: doubled(column) for column in frame})
    parts = ((Batch(part), pl.DataFrame()) for part in frame.iter_slices(BATCH_ROWS))
    row_bytes = frame.estimated_size() / max(frame.height, 1)
    export = Export(parts, dict(frame.schema), frame.columns, escape_formulas, row_bytes)
    with output.open() as stream:
        _WRITERS[output.format](stream, export)


class TableWriter:
    """Writes input rows with columns added to them, to a file or to standard output.

    Batches wait on disk until `finish`, because the last one can still bring a new column,
    another type or a fault. Leaving the `with` block without `finish` writes nothing.

    With a `job`, which names everything that the rows depend on, they outlast a kill or a full
    disk, and the next writer of that job starts with them: see `recover`.
    """

    def __init__(
        self,
        output: Output | FilePath | None,
        *,
        escape_formulas: bool = True,
        job: str | None = None,
    ) -> None:
        self.output = output if isinstance(output, Output) else Output(output)
        self.takes_text = self.output.takes_text
        self._escape_formulas, self._job = escape_formulas, job
        self._schema: dict[str, pl.DataType] = {}
        self._added: dict[str, pl.DataType] = {}
        self._headings: dict[str, str] = {}
        self._rows = self._bytes = self._batches = 0
        self._begun = False

    def __enter__(self) -> Self:
        with self.output.reporting():
            if self.output.is_stream:
                self._spool = Spool.temporary(None)
            elif self._job is None:
                self._spool = Spool.temporary(self.output.target.parent)
            else:
                self._spool = Spool.beside(self.output.target, self._job)
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        would_recur = isinstance(error, InputError) and not isinstance(error, OutputError)
        keep = bool(error and not would_recur and self._batches and self._spool.folder)
        self._spool.close(keep)
        if error and keep:
            error.add_note(f"The same command goes on from the work kept in {self._spool.folder}")
        if error and self._begun and self.output.is_stream:
            error.add_note("What was printed is only part of the table")

    def recover(self) -> Iterator[Any]:
        """The `mark` of each batch that an unfinished run added. Read them all before `add`."""
        with self.output.reporting():
            for note, (frame, added, *_) in self._spool.records():
                self._take_in(Batch(frame, note["headings"]), added)
                yield note["mark"]

    def add(self, batch: Batch, added: pl.DataFrame, mark: object = None) -> None:
        """`mark` is anything that JSON holds."""
        frames = [batch.frame, added]
        if batch.records is not None and self.output.format in ("jsonl", "xlsx"):
            frames.append(batch.records.to_frame())
        with self.output.reporting():
            self._spool.append({"headings": batch.headings, "mark": mark}, frames)
        self._take_in(batch, added)

    def flush(self) -> None:
        """Print the rows so far, if the output is standard output. No new column may follow."""
        if self.output.is_standard:
            self.finish()
            self._spool.clear()
            self._batches = 0

    def finish(self) -> list[str]:
        """Write the output, and give the names that the added columns got."""
        prefix = ""
        while any(prefix + name in self._schema for name in self._added):
            prefix += PREFIX
        added = {prefix + name: dtype for name, dtype in self._added.items()}
        schema, scratch = self._schema | added, self._spool.folder
        headings = [] if self._begun else [self._headings.get(name, name) for name in schema]
        row_bytes, self._begun = self._bytes / max(self._rows, 1), True
        parts = self._parts(prefix)
        export = Export(parts, schema, headings, self._escape_formulas, row_bytes, scratch)
        with self.output.open(scratch) as stream:
            _WRITERS[self.output.format](stream, export)
        return list(added)

    def _take_in(self, batch: Batch, added: pl.DataFrame) -> None:
        self._schema = common_schema([self._schema, batch.frame.schema])
        self._added = common_schema([self._added, added.schema])
        self._headings |= batch.headings
        self._batches += 1
        self._rows += batch.frame.height
        self._bytes += int(batch.frame.estimated_size() + added.estimated_size())
        if self.output.format == "xlsx":
            check_size(self._rows, len(self._schema) + len(self._added))

    def _parts(self, prefix: str) -> Iterator[tuple[Batch, pl.DataFrame]]:
        batches = 0
        for _, (frame, added, *records) in self._spool.records():
            batches += 1
            added.columns = [prefix + name for name in added.columns]
            if frame.height:
                yield Batch(frame, records=records[0].to_series() if records else None), added
        if batches != self._batches:
            raise OSError("its working file was damaged")
