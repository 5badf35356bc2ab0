"""Storing the items of a table, and any decisions on them."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from itertools import compress
from pathlib import Path
from typing import Any

import polars as pl
import sqlalchemy as sa

from comity.detect.cost import is_slow
from comity.detect.detector import Detector
from comity.errors import InputError
from comity.review.jobs import Job
from comity.review.moderation.decisions import Decision, record
from comity.review.moderation.intake import (
    BATCH,
    NewItem,
    Scored,
    add_items,
    fill_in,
    score,
    without_nul,
)
from comity.review.schema import items
from comity.review.store import Store, one_of
from comity.review.transfer.import_table import ImportTable, Layout
from comity.tables.spool import Spool
from comity.types import Effort, OpenReport
from comity.wording import counted, setting

_LARGE_BATCH, _MOST_BYTES = 25_000, 32 << 20
_Batch = tuple[pl.DataFrame, list[NewItem], list[Scored]]


def import_file(
    store: Store,
    detector: Detector,
    path: Path,
    layout: Layout,
    report: OpenReport = lambda done, total: None,
    upload: int | None = None,
) -> list[str]:
    """Gives what happened, in sentences. The whole file is checked before anything is stored."""
    started = time.perf_counter()
    outcomes: Counter[str] = Counter()
    decided = filled = 0
    with ExitStack() as stack:
        spool = Spool.temporary(store.folder)
        stack.callback(spool.close, keep=False)
        table = ImportTable(path, layout, detector.labels, spool)
        table.keep_earlier_ids(partial(_are_stored, store))
        # A large batch is faster, but others would have to wait, and so would the progress.
        size = BATCH if store.is_shared or is_slow(detector) else _LARGE_BATCH
        # Beside a slow model, storing would wait for Python's lock while it held the store's.
        each = map if is_slow(detector) else _map_ahead
        for part, new, scored in each(partial(_scored, store, detector), _batches(table, size)):
            own = add_items(store, detector, new, scored, upload)
            outcomes.update(own)
            if known := list(compress(new, (outcome == "exists" for outcome in own))):
                filled += fill_in(store, known)
            kept = part.filter(pl.Series(own) != "conflict", pl.col("abusive").is_not_null())
            if made := [_decision(row, detector.labels, upload) for row in kept.to_dicts()]:
                decided += record(store, made, only_new=True)
            if store.is_shared:
                store.checkpoint()
            report(outcomes.total(), table.rows)
    if not store.is_sqlite and outcomes["created"] > _LARGE_BATCH:
        with store.read() as db:  # Until then, its planner and its indexes are slow on new rows.
            db.execution_options(isolation_level="AUTOCOMMIT").exec_driver_sql(
                "VACUUM ANALYZE items"
            )
    notes = table.notes
    if outcomes["exists"]:
        notes.append(f"Already stored: {counted(outcomes['exists'], 'row')}")
    if filled:
        notes.append(f"Filled in missing details of {counted(filled, 'item')}")
    if outcomes["conflict"]:
        notes.append(
            f"Left out {counted(outcomes['conflict'], 'row')} whose id belongs to another text: "
            "if those are other comments, "
            f"give this file's ids a prefix with {setting('id_prefix')}"
        )
    stored = f"{counted(outcomes['created'], 'item')} and {counted(decided, 'decision')}"
    return [*notes, f"Stored {stored} in {time.perf_counter() - started:.1f} s"]


def import_upload(
    job: Job, upload: str, model: str, policy: str | None, layout: Any, effort: Effort
) -> list[str]:
    def report(done: float, total: float | None) -> None:
        job.progress(done / (total or 1), f"{done:,} of {total:,} rows")

    job.progress(None, "Reading the file")
    detector = Detector(model, policy, effort)
    try:
        return import_file(job.store, detector, Path(upload), Layout(**layout), report, job.id)
    except InputError as error:  # The job's title names the file.
        cause = str(error).removeprefix(f"{upload}: ")
        raise InputError(cause[0].upper() + cause[1:]) from error


def _are_stored(store: Store, rows: pl.DataFrame) -> bool:
    """Whether each row's id is that of an item with no other author or time."""
    with store.read() as db:
        named = one_of(db, items.c.post_id, rows["post_id"].to_list())
        found = db.execute(sa.select(*items.c["post_id", "author", "time"]).where(named))
        stored = {post_id: own for post_id, *own in found}
    return all(
        post_id in stored
        and all(
            None in pair or pair[0] == pair[1] for pair in zip(own, stored[post_id], strict=True)
        )
        for post_id, *own in rows["post_id", "author", "time"].iter_rows()
    )


def _batches(table: ImportTable, size: int) -> Iterator[pl.DataFrame]:
    waiting: list[pl.DataFrame] = []
    for frame in table:
        rows = pl.concat([*waiting, frame])
        ready = rows.height if rows.estimated_size() > _MOST_BYTES else rows.height // size * size
        yield from rows[:ready].iter_slices(size)
        waiting = [rows[ready:]]
    yield from (rows for rows in waiting if rows.height)


def _scored(store: Store, detector: Detector, part: pl.DataFrame) -> _Batch:
    """The model does not read a row that is stored already, so a second import is quick."""
    new = [without_nul(NewItem(*row)) for row in part.select(NewItem._fields).iter_rows()]
    with store.read() as db:
        named = one_of(db, items.c.post_id, [item.post_id for item in new])
        rows = db.execute(sa.select(*items.c["post_id", "text", *Scored._fields]).where(named))
        known = {(post_id, text): Scored(*own) for post_id, text, *own in rows}
    fresh = iter(score(detector, [item for item in new if (item.post_id, item.text) not in known]))
    return part, new, [known.get((item.post_id, item.text)) or next(fresh) for item in new]


def _map_ahead(
    scored: Callable[[pl.DataFrame], _Batch], parts: Iterable[pl.DataFrame]
) -> Iterator[_Batch]:
    """A batch is scored while the one before is stored."""
    with ThreadPoolExecutor(1) as pool:
        scoring = (pool.submit(scored, part) for part in parts)
        ahead = next(scoring, None)
        while ahead:
            ready, ahead = ahead.result(), next(scoring, None)
            yield ready


def _decision(row: dict[str, Any], labels: Sequence[str], upload: int | None) -> Decision:
    flags = {label: row.get(f"decided_{label}") for label in labels}
    given = {label: flag for label, flag in flags.items() if flag is not None}
    who = "file:" + (row["who"] or "import").removeprefix("file:")
    verdict = "abusive" if row["abusive"] else "fine"
    return Decision(row["post_id"], verdict, who, given, row["decided_at"], upload)
