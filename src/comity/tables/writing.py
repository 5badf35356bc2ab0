"""One way out for every format."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import IO, Any, NamedTuple, Self

import polars as pl

from comity.errors import InputError
from comity.tables.cells import common_schema
from comity.tables.draft import Draft
from comity.tables.formats import Format
from comity.tables.formulas import doubled
from comity.tables.output import Output, OutputError
from comity.tables.source import BATCH_ROWS, Batch
from comity.tables.spool import Spool
from comity.tables.writers.plain import Export, Part, write_delimited, write_jsonl, write_parquet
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


class _Layout(NamedTuple):
    """What must be settled before a row is written. `prefix` begins the added columns' names."""

    prefix: str
    schema: dict[str, pl.DataType]
    headings: list[str]
    row_bytes: float

    def suits(self, later: "_Layout") -> bool:
        """Far longer rows would make Parquet's row groups too large for memory."""
        same_columns = (self.schema, self.headings) == (later.schema, later.headings)
        return same_columns and later.row_bytes <= 2 * self.row_bytes


class TableWriter:
    """Writes input rows with columns added to them, to a file or to standard output.

    Batches wait on disk until `finish`, because the last one can still bring a new column,
    another type or a fault. Leaving the `with` block without `finish` writes nothing.

    With a `job`, which names everything that the rows depend on, they outlast a kill or a full
    disk, and the next writer of that job starts with them: see `recover`. A job's output is also
    drafted as the batches come, and `finish` keeps the draft if they were all like the first.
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
        self._draft, self._drafted = Draft(), self._layout()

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
        self._draft.close(keep=False)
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
            for mark, batch, added in self._spooled():
                self._take_in(batch, added)
                yield mark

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
        layout, self._begun = self._layout(), True
        if not self._draft.close(keep=True):
            self._write(layout, self._parts())
        return [layout.prefix + name for name in self._added]

    def _take_in(self, batch: Batch, added: pl.DataFrame) -> None:
        is_first = not self._rows and batch.frame.height
        self._schema = common_schema([self._schema, batch.frame.schema])
        self._added = common_schema([self._added, added.schema])
        self._headings |= batch.headings
        self._batches += 1
        self._rows += batch.frame.height
        self._bytes += int(batch.frame.estimated_size() + added.estimated_size())
        if self.output.format == "xlsx":
            check_size(self._rows, len(self._schema) + len(self._added))
        elif is_first and self._spool.folder:
            self._drafted = self._layout()
            self._draft.begin(partial(self._write, self._drafted))
        if self._drafted.suits(self._layout()):
            self._draft.add((batch, added))
        elif self._rows:
            self._draft.close(keep=False)

    def _layout(self) -> _Layout:
        prefix = ""
        while any(prefix + name in self._schema for name in self._added):
            prefix += PREFIX
        schema = self._schema | {prefix + name: dtype for name, dtype in self._added.items()}
        headings = [] if self._begun else [self._headings.get(name, name) for name in schema]
        return _Layout(prefix, schema, headings, self._bytes / max(self._rows, 1))

    def _write(self, layout: _Layout, parts: Iterable[Part]) -> None:
        prefix, schema, headings, row_bytes = layout
        named = (
            (batch, pl.DataFrame({prefix + column.name: column for column in added}))
            for batch, added in parts
            if batch.frame.height
        )
        scratch = self._spool.folder
        export = Export(named, schema, headings, self._escape_formulas, row_bytes, scratch)
        with self.output.open(scratch) as stream:
            _WRITERS[self.output.format](stream, export)

    def _spooled(self) -> Iterator[tuple[Any, Batch, pl.DataFrame]]:
        for note, (frame, added, *records) in self._spool.records():
            batch = Batch(frame, note["headings"], records[0].to_series() if records else None)
            yield note["mark"], batch, added

    def _parts(self) -> Iterator[Part]:
        batches = 0
        for _, batch, added in self._spooled():
            batches += 1
            yield batch, added
        if batches != self._batches:
            raise OSError("its working file was damaged")
