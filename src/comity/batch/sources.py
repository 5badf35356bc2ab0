"""A table or an image as tasks, each of which runs on any thread or machine."""

import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import polars as pl

from comity import Detector
from comity.batch.options import Options
from comity.detect.cost import is_slow, steps
from comity.errors import InputError
from comity.features.numbers import with_numbers
from comity.images import Box, ImageReader, load_image
from comity.tables import Batch, TableReader
from comity.tables.source import file_status
from comity.types import MAX_TEXT_BYTES
from comity.wording import setting

_BOX = pl.Struct(dict.fromkeys(Box._fields, pl.Int32))
_SPAN = {"start": pl.Int32, "end": pl.Int32, "text": pl.String, "score": pl.Float64}
_SPANS = pl.List(pl.Struct({**_SPAN, "box": _BOX, "frame": pl.Int32}))
SCORE_DECIMALS = 4


class Scored(NamedTuple):
    """`read` has the columns that the task made of its input. `fault` says why it has no rows."""

    scores: pl.DataFrame
    read: pl.DataFrame | None = None
    fault: str = ""


class Task(NamedTuple):
    """`end` is how many of the source's rows are done once `batch` is.

    `fraction` is how much of the source is done by then, and `share` is this task's part of it.
    """

    run: Callable[[], Scored]
    batch: Batch
    end: int
    fraction: float
    empty: int = 0
    skipped: int = 0
    share: float = 0
    texts: Iterable[str] = ()


class TableSource:
    def __init__(self, path: Path, options: Options, as_text: bool) -> None:
        self._reader = TableReader(
            path,
            text_column=options.text_column,
            encoding=options.encoding,
            sheet=options.sheet,
            as_text=as_text,
        )
        self.path, self.stat, self._options = path, self._reader.stat, options

    @property
    def has_fixed_columns(self) -> bool:
        """Known from the first task on."""
        return self._reader.format in ("csv", "tsv", "lines", "parquet", "xlsx", "whatsapp")

    @property
    def text_columns(self) -> str:
        return self._reader.choice

    @property
    def notes(self) -> list[str]:
        return self._reader.skipped

    def tasks(self, detector: Detector, done: int) -> Iterator[Task]:
        """The rows that follow the first `done`."""
        end = 0
        for batch, fraction, share in self._steps(detector):
            start, end = end, end + batch.frame.height
            if start < done:
                if end <= done:
                    continue
                batch, start = batch.filter(pl.int_range(start, end, eager=True) >= done), done
            texts = self._reader.texts(batch).fill_null("")
            sizes = texts.str.len_bytes()
            if not (fits := sizes <= MAX_TEXT_BYTES).all():
                if not self._options.skip_bad:
                    row = start + (~fits).arg_true()[0] + 1
                    raise InputError(
                        f"{self.path}: the text in row {row:,} is over the limit of 1 MB; "
                        f"cut it into shorter texts, or leave it out with {setting('skip_bad')}"
                    )
                batch, texts = batch.filter(fits), texts.filter(fits)
            inputs = self._with_numbers(texts, batch, detector)
            yield Task(
                partial(_score_texts, detector, inputs, self._options.language),
                batch,
                end,
                fraction,
                empty=int((sizes == 0).sum()),
                skipped=len(fits) - len(texts),
                share=share,
                texts=inputs,
            )

    def _steps(self, detector: Detector) -> Iterator[tuple[Batch, float, float]]:
        """The reader's batches, cut to seconds of work, with a task's `fraction` and `share`."""
        before = 0.0
        for batch in self._reader:
            after = self._reader.fraction_read
            if is_slow(detector) and batch.frame.height:
                lengths = self._reader.texts(batch).str.len_chars().fill_null(0).cast(pl.Int64) + 1
                rows = pl.int_range(len(lengths), eager=True)
                share_a_character = (after - before) / float(lengths.sum())
                for part in steps(detector, lengths):
                    share = share_a_character * float(lengths[part].sum())
                    before += share
                    yield batch.filter(rows.is_between(part.start, part.stop - 1)), before, share
            else:
                yield batch, after, after - before
            before = after

    def _with_numbers(self, texts: pl.Series, batch: Batch, detector: Detector) -> Iterable[str]:
        names = detector.model.columns
        try:
            folder = self.path.parent
            return with_numbers(texts.to_list(), batch.frame, names, folder) if names else texts
        except InputError as error:
            raise InputError(f"{self.path}: {error}") from None


class ImageSource:
    """One row: the file's name, and the text that was read."""

    has_fixed_columns, text_columns = True, ""

    def __init__(self, path: Path, options: Options, reader: ImageReader) -> None:
        self.path, self.stat, self._reader = path, file_status(path), reader
        self._options = options
        self.notes: list[str] = []

    def tasks(self, detector: Detector, done: int) -> Iterator[Task]:
        if not done:
            name, image, skip = shown(self.path), load_image(self.path), setting("skip_bad")
            run = partial(_score_image, detector, self._reader, name, image, self._options, skip)
            yield Task(run, Batch(pl.DataFrame()), end=1, fraction=1)


def shown(path: Path) -> str:
    return os.fsencode(path).decode(errors="backslashreplace")


def _score_texts(detector: Detector, texts: Iterable[str], language: str | None) -> Scored:
    scores = detector.score(texts, language)
    return Scored(scores.with_columns(pl.col(pl.Float32).round(SCORE_DECIMALS)))


def _score_image(
    detector: Detector, reader: ImageReader, name: str, image: bytes, options: Options, skip: str
) -> Scored:
    """`skip` is the setting `skip_bad`, which a worker cannot word for the user."""
    found, fault = [], ""
    try:
        found.append(reader.check(image, detector, options.language).to_dict())
    except InputError as error:
        if not options.skip_bad:
            raise InputError(f"{name}: {error}, or leave it out with {skip}") from None
        fault = f"skipped ({error})"
    texts = pl.Series("text", [one["text"] for one in found], pl.String)
    spans = [
        [span | {"score": round(span["score"], SCORE_DECIMALS)} for span in one["spans"]]
        for one in found
    ]
    scores = _score_texts(detector, [one["text"] for one in found], options.language).scores
    read = pl.DataFrame([pl.Series("file", [name] * len(found), pl.String), texts])
    if options.file_column == "file":  # That is added to every row, so it would be there twice.
        read = texts.to_frame()
    unread = pl.Series("unread", [one["unread"] for one in found], pl.Boolean)
    return Scored(scores.hstack([pl.Series("spans", spans, _SPANS), unread]), read, fault)
