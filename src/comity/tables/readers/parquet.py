"""Reading Parquet."""

import math
from collections.abc import Iterator

import polars as pl

from comity.errors import InputError
from comity.tables.source import BATCH_ROWS, Batch, OpenFile

_SLICE_BYTES, _BATCH_BYTES = 16 << 20, 1 << 20
_FIRST_SLICE_ROWS = 256


def read_parquet(source: OpenFile) -> Iterator[Batch]:
    """In slices, sized by the rows so far. Streaming would read several row groups ahead."""
    try:
        plain = source.path and str(source.path.absolute()).isprintable()
        place = source.path.absolute() if source.path and plain else source.stream
        table = pl.scan_parquet(place, glob=False, hive_partitioning=False)
        total, done, rows = table.select(pl.len()).collect().item(), 0, _FIRST_SLICE_ROWS
        if not total:
            yield Batch(table.collect())
        while done < total:
            part = table.slice(done, rows).collect()
            if not part.height:
                raise pl.exceptions.ComputeError("rows are missing")
            row_bytes = max(part.estimated_size() / part.height, 1)
            rows = min(math.ceil(_SLICE_BYTES / row_bytes), 16 * rows, 4 * BATCH_ROWS)
            for frame in part.iter_slices(min(math.ceil(_BATCH_BYTES / row_bytes), BATCH_ROWS)):
                done += frame.height
                source.fraction_read = done / total
                yield Batch(frame)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"not a readable Parquet file ({cause}); export it again") from None
