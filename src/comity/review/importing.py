"""Reading items, and any decisions on them, from a table."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

from comity.detect.detector import Detector
from comity.errors import InputError
from comity.evaluate.values import NO, YES, key_of, listed, plainly_clean, read_values
from comity.review.decisions import Decision, record
from comity.review.intake import (
    BATCH,
    LONGEST_CONTEXT,
    LONGEST_ID,
    NewItem,
    Scored,
    add_items,
    score,
    text_id,
)
from comity.review.jobs import Job
from comity.review.queue import anyone_at_work
from comity.review.store import Store
from comity.tables import TableReader, find_column
from comity.tables.cells import text_of
from comity.tables.columns import AUTHOR_COLUMNS, TIME_COLUMNS
from comity.tables.source import counted
from comity.tables.times import parse_times
from comity.types import MAX_TEXT_BYTES

USUAL_NAMES = {
    "id": ("post_id", "id", "comment_id", "message_id", "tweet_id", "item_id"),
    "author": AUTHOR_COLUMNS,
    "time": TIME_COLUMNS,
    "parent": ("parent_id", "reply_to", "in_reply_to", "in_reply_to_id"),
    "thread": ("thread_id", "conversation_id", "thread", "story_id"),
    "label": ("decision", "verdict"),
    "parent-text": ("parent_text",),
}
_UNWATCHED_BATCH = 25_000
_ABUSIVE = {YES, "abusive", "toxic", "offensive", "rejected", "removed"}
_FINE = {NO, "approved", "kept"}


@dataclass(frozen=True)
class Layout:
    """How to read a file. `columns` names those of `USUAL_NAMES` that have another name."""

    text_column: str | None = None
    columns: dict[str, str | None] = field(default_factory=dict)
    positive: Sequence[str] = ()
    id_prefix: str = ""
    encoding: str | None = None
    sheet: str | None = None
    day_first: bool | None = None


def import_file(
    store: Store,
    detector: Detector,
    path: Path,
    layout: Layout,
    report: Callable[[float, float | None], None] = lambda done, total: None,
) -> list[str]:
    """Gives what happened, in sentences. The whole file is checked before anything is stored."""
    started = time.perf_counter()
    frame, notes = _read(path, layout, detector.labels)
    outcomes: Counter[str] = Counter()
    with ThreadPoolExecutor(1) as pool:  # A batch is scored while the one before is stored.
        scoring = (pool.submit(_scored, detector, part) for part in _batches(store, frame))
        ahead = next(scoring, None)
        while ahead:
            (part, new, scored), ahead = ahead.result(), next(scoring, None)
            own = add_items(store, detector, new, scored)
            outcomes.update(own)
            report(outcomes.total() - outcomes["decided"], frame.height)
            kept = part.filter(pl.Series(own) != "conflict", pl.col("verdict").is_not_null())
            if kept.height:
                made = [_decision(row, detector.labels) for row in kept.iter_rows(named=True)]
                outcomes["decided"] += record(store, made, only_new=True)
    if outcomes["exists"]:
        notes.append(f"Already stored: {counted(outcomes['exists'], 'row')}")
    if outcomes["conflict"]:
        notes.append(
            f"Left out {counted(outcomes['conflict'], 'row')} whose id belongs to another text: "
            "if those are other comments, give this file's ids a prefix with --id-prefix"
        )
    stored = (
        f"{counted(outcomes['created'], 'item')} and {counted(outcomes['decided'], 'decision')}"
    )
    return [*notes, f"Stored {stored} in {time.perf_counter() - started:.1f} s"]


def import_upload(job: Job, upload: str, model: str, policy: str | None, layout: Any) -> list[str]:
    def report(done: float, total: float | None) -> None:
        job.progress(done / (total or 1), f"{done:,} of {total:,} rows")

    job.progress(None, "Reading the file")
    return import_file(job.store, Detector(model, policy), Path(upload), Layout(**layout), report)


def _batches(store: Store, frame: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """Large batches are faster, but a moderator's decision must wait for the one being stored."""
    done = 0
    while done < frame.height:
        size = BATCH if anyone_at_work(store) else _UNWATCHED_BATCH
        yield frame.slice(done, size)
        done += size


def _scored(
    detector: Detector, part: pl.DataFrame
) -> tuple[pl.DataFrame, list[NewItem], list[Scored]]:
    new = list(map(NewItem._make, part.select(NewItem._fields).iter_rows()))
    return part, new, score(detector, new)


def _decision(row: dict[str, Any], labels: Sequence[str]) -> Decision:
    given = {label: flag for label in labels if (flag := row.get(f"is {label}")) is not None}
    who = f"file:{row['who'] or 'import'}".replace("file:file:", "file:")
    return Decision(row["post_id"], row["verdict"], who, given, row["decided_at"])


def _read(path: Path, layout: Layout, labels: Sequence[str]) -> tuple[pl.DataFrame, list[str]]:
    options = {
        "text_column": layout.text_column,
        "encoding": layout.encoding,
        "sheet": layout.sheet,
    }
    reader = TableReader(path, **options, as_text=True, unguard=True)
    parts = [pl.DataFrame([*map(text_of, batch.frame)]) for batch in reader]
    table = pl.concat(parts, how="diagonal")
    try:
        frame, notes = _arrange(table, reader.text_column, layout, labels)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return frame, [note[0].upper() + note[1:] for note in reader.notes] + notes


def _arrange(
    table: pl.DataFrame, text: str, layout: Layout, labels: Sequence[str]
) -> tuple[pl.DataFrame, list[str]]:
    cells, notes = table.to_dict(), []
    names = {role: _column(table.columns, role, layout) for role in USUAL_NAMES}
    nothing = pl.repeat(None, table.height, dtype=pl.String, eager=True)

    def column(name: str | None) -> pl.Series:
        return cells.get(name or "", nothing).str.strip_chars().replace("", None)

    def ids(role: str) -> pl.Series:  # A spreadsheet turns 17 into 17.0 beside empty cells.
        return layout.id_prefix + column(names[role]).str.replace(r"^(\d+)\.0$", "$1")

    def seconds(name: str | None) -> pl.Series:
        times = parse_times(column(name), layout.day_first)
        if times.elapsed:
            notes.append(f"The column {name!r} holds no dates, and was left out")
            return nothing.cast(pl.Float64)
        if times.unreadable:
            notes.append(f"{counted(times.unreadable, 'time')} in {name!r} could not be read")
        return times.values.dt.epoch("us") / 1e6

    flags = {
        f"is {label}": _verdicts(cells[name], ()) == "abusive"
        for label in labels
        if (name := f"decided_{label}") in cells
    }
    frame = table.select(
        post_id=ids("id"),
        text=cells[text],
        author=column(names["author"]),
        time=seconds(names["time"]),
        parent_id=ids("parent"),
        thread_id=ids("thread"),
        context=column(names["parent-text"]).str.head(LONGEST_CONTEXT),
        verdict=_verdicts(column(names["label"]), layout.positive),
        who=column("decided_by"),
        decided_at=seconds("decided_at"),
        **flags,
    )
    for name, limit in (("text", MAX_TEXT_BYTES), ("post_id", LONGEST_ID), ("author", LONGEST_ID)):
        if len(over := (frame[name].str.len_bytes() > limit).arg_true()):
            raise InputError(
                f"the {name} in row {over[0] + 1:,} is over {limit:,} bytes: shorten it"
            )
    if not (frame := frame.filter(pl.col("text").str.strip_chars() != "")).height:
        raise InputError("no row has a text; check the export that made it")
    if frame.height < table.height:
        notes.append(f"Left out {counted(table.height - frame.height, 'row')} with no text")
    used = ", ".join(f"{role} from {name!r}" for role, name in names.items() if name)
    notes.insert(0, f"Read text from {text!r}" + (used and f", {used}"))
    if not names["label"] and "label" in map(str.lower, cells):
        notes.append("If the column 'label' holds decisions, name it with --label-column")
    return _with_ids(frame), notes


def _column(columns: list[str], role: str, layout: Layout) -> str | None:
    """The column that was named, or else the first with a usual name."""
    option = f"--{role}-column"
    if wanted := layout.columns.get(role):
        return find_column(columns, wanted, (), option)
    for name in USUAL_NAMES[role]:
        with suppress(InputError):
            return find_column(columns, name, (), option)
    return None


def _verdicts(column: pl.Series, positive: Sequence[str]) -> pl.Series:
    values = read_values(column)
    abusive = set(map(key_of, positive)) or _ABUSIVE
    if positive and not abusive <= values.names.keys():
        raise InputError(f"{values}, and not {listed(positive)}: check --positive")
    if not positive and values.names.keys() - abusive - _FINE - set(plainly_clean(values.names)):
        raise InputError(f"{values}: say which of them mean abusive with --positive")
    rows = (
        None if keys is None else "abusive" if keys & abusive else "fine" for keys in values.rows
    )
    return pl.Series(rows, dtype=pl.String)


def _with_ids(frame: pl.DataFrame) -> pl.DataFrame:
    """A row without an id gets one from its content, so that reading it twice stores it once."""
    if not frame["post_id"].has_nulls():
        return frame
    content = ("text", "author", "time")
    rows = frame.select("post_id", *content, copy=pl.int_range(pl.len()).over(content)).iter_rows()
    return frame.with_columns(post_id=pl.Series(given or text_id(*rest) for given, *rest in rows))
