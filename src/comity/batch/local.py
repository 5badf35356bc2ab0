"""Scanning files on this machine."""

import os
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field

import polars as pl

from comity import Detector
from comity.errors import InputError, TextTooLongError
from comity.tables import Batch, TableReader, TableWriter
from comity.tables.source import counted

SCORE_DECIMALS = 4
FilePath = str | os.PathLike[str]
Report = Callable[[float, float | None], None]


@dataclass
class Summary:
    """What a scan did. `notes` has a line for each thing that it skipped or renamed."""

    rows: int = 0
    flagged: int = 0
    languages: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)
    seconds: float = 0.0

    def __str__(self) -> str:
        line = f"Scanned {counted(self.rows, 'row')} in {self.seconds:.1f} s"
        if self.rows:
            common = ", ".join(f"{code} {count:,}" for code, count in self.languages.most_common(5))
            more = ", ..." if len(self.languages) > 5 else ""
            line += f": {self.flagged:,} flagged ({self.flagged / self.rows:.1%}); {common}{more}"
        return "\n".join([*self.notes, line])


def scan(
    files: FilePath | Iterable[FilePath],
    output: FilePath | None = None,
    *,
    detector: Detector | None = None,
    text_column: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    escape_formulas: bool = True,
    progress: AbstractContextManager[Report] | None = None,
) -> Summary:
    """Write every row of `files`, with its scores, to `output` or as CSV to standard output.

    `progress` is open while rows are scored, and closed before any output. What it yields is
    called with the bytes read and the bytes in all.
    """
    started = time.perf_counter()
    summary = Summary()
    with TableWriter(output, escape_formulas=escape_formulas) as writer:
        readers = [
            TableReader(
                path,
                text_column=text_column,
                encoding=encoding,
                sheet=sheet,
                as_text=writer.takes_text,
            )
            for path in ([files] if isinstance(files, str | os.PathLike) else files)
        ]
        if not readers:
            raise InputError("there is nothing to scan; name at least one file")
        for reader in readers:
            writer.refuse_overwriting(reader)
        detector = detector or Detector()
        done, total = 0, sum(reader.stat.st_size for reader in readers)
        with progress or nullcontext(lambda done, total: None) as report:
            for reader in readers:
                for batch, scores in _scored(reader, detector, summary):
                    writer.add(batch, scores)
                    report(done + reader.fraction_read * reader.stat.st_size, total or None)
                done += reader.stat.st_size
        first, *_ = writer.finish()
    if prefix := first.removesuffix("flagged"):
        summary.notes.append(f"The added columns begin with {prefix}, as one's name was taken")
    summary.seconds = time.perf_counter() - started
    return summary


def _scored(
    reader: TableReader, detector: Detector, summary: Summary
) -> Iterator[tuple[Batch, pl.DataFrame]]:
    rows = empty = 0
    for batch, texts, job in _jobs(reader, detector):
        try:
            scores = job.result()
        except TextTooLongError as error:
            raise InputError(
                f"{reader.path}: the text in row {rows + error.index + 1:,} is over the limit "
                "of 1 MB; cut it into shorter texts"
            ) from None
        rows += len(texts)
        empty += int((texts.fill_null("") == "").sum())
        summary.flagged += int(scores["flagged"].sum())
        summary.languages.update(dict(scores["language"].value_counts().sort("language").rows()))
        yield batch, scores.with_columns(pl.col(pl.Float32).round(SCORE_DECIMALS))
    summary.rows += rows
    notes = reader.notes + ([f"{counted(empty, 'row')} had no text"] if empty else [])
    if notes:
        summary.notes.append(f"{reader.path}: {'; '.join(notes)}")


def _jobs(
    reader: TableReader, detector: Detector
) -> Iterator[tuple[Batch, pl.Series, Future[pl.DataFrame]]]:
    """Each batch is scored while the next is read and the one before is stored."""
    started = []
    with ThreadPoolExecutor(1) as pool:
        for batch in reader:
            texts = reader.texts(batch)
            started.append((batch, texts, pool.submit(detector.score, texts)))
            if len(started) > 1:
                yield started.pop(0)
        yield from started
