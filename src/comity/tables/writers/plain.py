"""Writing batches as CSV, TSV, JSON Lines and Parquet."""

import io
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import polars as pl
from polars.io.plugins import register_io_source

from comity.tables.cells import conform, text_of
from comity.tables.formulas import guarded
from comity.tables.source import BATCH_ROWS, Batch
from comity.wording import printable

Part = tuple[Batch, pl.DataFrame]
_ROW_GROUP_BYTES = 16 << 20


@dataclass(frozen=True)
class Export:
    """Rows to write: each batch beside the columns that were added to it.

    `schema` and `headings` cover every column of the output, the added ones last. Without
    `headings`, delimited rows go on from earlier ones. `scratch` is a folder for working files.
    """

    parts: Iterable[Part]
    schema: dict[str, pl.DataType]
    headings: list[str]
    escape_formulas: bool
    row_bytes: float
    scratch: Path | None = None

    def frames(self) -> Iterator[pl.DataFrame]:
        return (conform(_beside(batch.frame, added), self.schema) for batch, added in self.parts)


def write_delimited(stream: IO[bytes], export: Export, separator: str) -> None:
    def write(columns: list[pl.Series]) -> None:
        buffer = io.BytesIO()
        _numbered(columns).write_csv(buffer, separator=separator, include_header=False)
        if stream.isatty():
            stream.write(printable(buffer.getvalue().decode()).encode())
        else:
            stream.write(buffer.getbuffer())

    if export.headings:
        headings = _csv_cells(pl.Series(export.headings), export.escape_formulas)
        write([headings.slice(at, 1) for at in range(len(headings))])
    for batch, added in export.parts:
        frame = _beside(batch.frame, added)
        frame = conform(frame, dict.fromkeys(export.schema, pl.Null()) | frame.schema)
        write([_csv_cells(column, export.escape_formulas) for column in frame])


def write_jsonl(stream: IO[bytes], export: Export) -> None:
    for batch, added in export.parts:
        if batch.records is None:
            stream.write(_json_lines(_beside(batch.frame, added)))
            continue
        records = batch.records
        if added.width:
            opening = records.str.strip_suffix("}").str.strip_chars_end()
            opening = (opening + ",").replace("{,", "{")
            objects = pl.Series([_json_lines(added)]).cast(pl.String).str.split("\n").item()[:-1]
            records = opening + objects.str.strip_prefix("{")
        stream.write((records + "\n").str.join().cast(pl.Binary).item())


def write_parquet(stream: IO[bytes], export: Export) -> None:
    frames = register_io_source(lambda *_: export.frames(), schema=export.schema)
    rows = min(BATCH_ROWS, math.ceil(_ROW_GROUP_BYTES / max(export.row_bytes, 1)))
    frames.sink_parquet(stream, row_group_size=rows, compression_level=1)


def _csv_cells(column: pl.Series, escape_formulas: bool) -> pl.Series:
    if column.dtype.is_numeric() or column.dtype == pl.Boolean:
        return column
    cells = text_of(column).alias("")
    return (guarded(cells) if escape_formulas else cells).replace("", None)


def _json_lines(frame: pl.DataFrame) -> bytes:
    columns = {
        name: text_of(column) if "Binary" in str(column.dtype) else column
        for name, column in frame.to_dict().items()
    }
    pl.DataFrame(columns).write_ndjson(buffer := io.BytesIO())
    return buffer.getvalue()


def _beside(left: pl.DataFrame, right: pl.DataFrame) -> pl.DataFrame:
    return pl.DataFrame(left.to_dict() | right.to_dict())


def _numbered(columns: list[pl.Series]) -> pl.DataFrame:
    """Polars would take a column's own name, such as `*` or `^a$`, for a pattern."""
    return pl.DataFrame({str(number): column for number, column in enumerate(columns)})
