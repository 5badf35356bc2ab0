"""A scan from end to end: find the files, score their rows in order, and write them."""

import hashlib
import os
import stat
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from importlib.metadata import version
from itertools import accumulate
from typing import TYPE_CHECKING, Any, NamedTuple

import polars as pl

from comity import Detector
from comity.batch.files import find_files, is_image
from comity.batch.forecast import forecast
from comity.batch.options import Options
from comity.batch.sources import ImageSource, Scored, TableSource, Task, shown
from comity.batch.summary import Summary
from comity.batch.workers import dask_cluster, threads
from comity.detect.cost import has_faster_effort, is_slow
from comity.errors import InputError
from comity.images import ImageReader
from comity.tables import Batch, Output, TableWriter
from comity.tables.source import STANDARD_STREAM
from comity.tables.writing import PREFIX
from comity.types import FilePath, OpenReport
from comity.wording import counted, setting

if TYPE_CHECKING:
    from distributed import Client

Source = TableSource | ImageSource
HELD_BYTES = 8 << 20  # Rows wait until this much is scored, so a small file prints all or nothing.
_MOST_IMAGES_AT_ONCE = 8


class _Mark(NamedTuple):
    """What one task came to. It is stored with the task's rows, for a later run to go on from."""

    source: int
    end: int
    flagged: int
    written: int
    languages: dict[str, int]
    empty: int
    skipped: int
    notes: list[str]


@dataclass
class _Tally:
    summary: Summary = field(default_factory=Summary)
    last: dict[int, _Mark] = field(default_factory=dict)
    empty: Counter[int] = field(default_factory=Counter)
    skipped: Counter[int] = field(default_factory=Counter)

    def add(self, mark: _Mark) -> None:
        self.summary.rows += sum(mark.languages.values())
        self.summary.flagged += mark.flagged
        self.summary.written += mark.written
        self.summary.languages.update(mark.languages)
        self.empty[mark.source] += mark.empty
        self.skipped[mark.source] += mark.skipped
        self.last[mark.source] = mark

    def notes(self, source: int) -> list[str]:
        notes = list(self.last[source].notes)
        if empty := self.empty[source]:
            notes.append(f"{counted(empty, 'row')} had no text")
        if skipped := self.skipped[source]:
            notes.append(f"skipped {counted(skipped, 'text')} of over 1 MB")
        return notes


def scan(
    files: FilePath | Iterable[FilePath],
    output: FilePath | None = None,
    *,
    detector: Detector | None = None,
    cluster: "str | Client | None" = None,
    progress: AbstractContextManager[OpenReport] | None = None,
    notify: Callable[[str], None] | None = None,
    **options: Any,
) -> Summary:
    """Score files in little memory, and write every row with its scores.

    A scan that was stopped goes on when it is called again. The result counts the rows that were
    read, flagged and written.

    Args:
        files: Tables, images, folders of them, or patterns.
        output: The file to write, in the format of its suffix. None is CSV on standard output.
        detector: The model, the policy and the effort. The default is `Detector()`.
        cluster: The address of a Dask scheduler, or a client, to score on.
        progress: A context that is open while rows are scored. What it yields is called with the
            bytes read and the bytes in all.
        notify: Told, at the start of a long scan, what the effort `fast` would save.
        **options: The other options of `comity scan`, such as `text_column` or `keep`.
    """
    started, choices, tally = time.perf_counter(), Options(**options), _Tally()
    summary = tally.summary
    names = [files] if isinstance(files, str | os.PathLike) else files
    paths = find_files(names, summary.notes, choices)
    target = Output(output, paths)
    ocr = ImageReader(choices.ocr_language) if any(map(is_image, paths)) else None
    sources: list[Source] = [
        ImageSource(path, choices, ocr)
        if ocr and is_image(path)
        else TableSource(path, choices, target.takes_text)
        for path in paths
    ]
    detector = detector or Detector()
    if choices.file_column in ("flagged", "language", "spans", "unread", *detector.labels):
        raise InputError(
            f"a score has the name {choices.file_column}; give {setting('file_column')} another"
        )
    fingerprint = _fingerprint(sources, detector, choices, ocr)
    offsets = [0, *accumulate(source.stat.st_size for source in sources)]
    scored_bytes = 0
    with (
        threads(_at_once(detector, ocr)) if cluster is None else dask_cluster(cluster) as workers,
        TableWriter(target, escape_formulas=choices.escape_formulas, job=fingerprint) as writer,
    ):
        for mark in writer.recover():
            tally.add(_Mark(*mark))
        summary.resumed, first = summary.rows, max(tally.last, default=0)
        done = tally.last[first].end if tally.last else 0
        tasks = (
            (index, task)
            for index in range(first, len(sources))
            for task in sources[index].tasks(detector, done if index == first else 0)
        )
        told = _forecasting(tasks, sources, detector, notify) if notify else tasks
        with progress or nullcontext(lambda done, total: None) as report:
            for index, task, scored in workers.in_order(told):
                source = sources[index]
                tally.add(_store(writer, index, source, task, scored, choices))
                report(offsets[index] + task.fraction * source.stat.st_size, offsets[-1] or None)
                scored_bytes += int(task.batch.frame.estimated_size())
                if len(sources) == 1 and source.has_fixed_columns and scored_bytes > HELD_BYTES:
                    writer.flush()
        added = writer.finish()
    for index, source in enumerate(sources):
        if notes := tally.notes(index):
            summary.notes.append(f"{source.path}: {'; '.join(notes)}")
    summary.text_columns = [*dict.fromkeys(filter(None, (each.text_columns for each in sources)))]
    if added and all(name.startswith(PREFIX) for name in added):
        summary.notes.append(f"The added columns begin with {PREFIX}, as one's name was taken")
    summary.seconds = time.perf_counter() - started
    return summary


def _at_once(detector: Detector, ocr: ImageReader | None) -> int:
    """An image takes one core, and a batch of texts all of them.

    A quick batch spends much of its time starting and ending, which a second one fills.
    """
    if ocr:
        return min(os.cpu_count() or 1, _MOST_IMAGES_AT_ONCE)
    return 1 if is_slow(detector) else 2


def _forecasting(
    tasks: Iterator[tuple[int, Task]],
    sources: list[Source],
    detector: Detector,
    notify: Callable[[str], None],
) -> Iterator[tuple[int, Task]]:
    """The same tasks. The first that has texts is the sample for a forecast."""
    for index, task in tasks if has_faster_effort(detector) else ():
        if texts := list(task.texts):
            size, later = sources[index].stat.st_size, sources[index + 1 :]
            left = size * (1 - task.fraction + task.share)
            left += sum(each.stat.st_size for each in later if isinstance(each, TableSource))
            if note := forecast(detector, texts, task.share * size / left if left else None):
                notify(note)
        yield index, task
        if texts:
            break
    yield from tasks


def _store(
    writer: TableWriter, index: int, source: Source, task: Task, scored: Scored, options: Options
) -> _Mark:
    batch, scores = task.batch if scored.read is None else Batch(scored.read), scored.scores
    flagged, languages = scores["flagged"], scores["language"].value_counts().sort("language")
    if options.wanted is not None:
        kept = flagged == options.wanted
        batch, scores = batch.filter(kept), scores.filter(kept)
    added = scores.get_columns() if options.scores else []
    if options.file_column:
        name = pl.repeat(shown(source.path), scores.height, eager=True)
        added.insert(0, name.alias(options.file_column))
    mark = _Mark(
        index,
        task.end,
        int(flagged.sum()),
        scores.height,
        dict(languages.rows()),
        task.empty,
        task.skipped,
        [scored.fault] if scored.fault else source.notes,
    )
    writer.add(batch, pl.DataFrame(added), mark)
    return mark


def _fingerprint(
    sources: list[Source], detector: Detector, options: Options, ocr: ImageReader | None
) -> str | None:
    """Everything that the output depends on, or None for a scan that cannot be repeated."""
    if detector.model.folder is None:
        return None
    parts: list[object] = [version("comity"), pl.__version__, detector.fingerprint, options]
    for source in sources:
        own = source.stat
        if source.path == STANDARD_STREAM or not stat.S_ISREG(own.st_mode):
            return None
        parts += [source.path, source.path.resolve()]  # The file column holds the first.
        parts.append((own.st_size, own.st_mtime_ns, own.st_ctime_ns))
    return hashlib.sha256(ascii([*parts, ocr and ocr.packs]).encode()).hexdigest()
