"""Reading Parquet."""

from collections.abc import Iterator

import polars as pl

from comity.errors import InputError
from comity.tables.source import BATCH_ROWS, Batch, Source


def read_parquet(source: Source) -> Iterator[Batch]:
    try:
        table = pl.scan_parquet(source.stream)
        total, done = table.select(pl.len()).collect().item(), 0
        if not total:
            yield Batch(table.collect())
            return
        for frame in table.collect_batches(chunk_size=BATCH_ROWS):
            done += frame.height
            source.fraction_read = done / total
            yield Batch(frame)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"not a readable Parquet file ({cause}); export it again") from None
