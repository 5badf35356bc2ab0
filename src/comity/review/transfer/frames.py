"""The store's items and decisions as tables."""

import json
from collections.abc import Iterator
from typing import Any

import polars as pl
import sqlalchemy as sa

from comity.review.moderation.decisions import STANDING
from comity.review.schema import NOT_ERASED, decisions, items, written_at
from comity.review.store import Query, Store, last_id
from comity.types import OpenReport

_ROWS = 10_000
_TYPES = {str: pl.String, float: pl.Float64, int: pl.Int64, bool: pl.Boolean}
_WITH_DECISION = items.outerjoin(decisions, STANDING.onclause)
DECISION = (
    decisions.c.verdict.label("decision"),
    decisions.c.who.label("decided_by"),
    decisions.c.time.label("decided_at"),
    sa.cast(decisions.c.labels, sa.Text).label("labels"),
)


def items_frame(store: Store, since: float | None = None, limit: int | None = None) -> pl.DataFrame:
    """Items whose text is not erased, oldest first. `limit` keeps the newest.

    The columns are post_id, text, author, time, received, parent_id, thread_id, language, flagged,
    decision (abusive, fine or null), the score of each label, and `decided_<label>` for each that a
    moderator gave. `since` goes by `time`, or by `received` where there is none.
    """
    query = select_items(items.c.received, DECISION[0], DECISION[-1])
    if since is not None:
        query = query.where(written_at >= since)
    newest = query.with_only_columns(items.c.id).order_by(items.c.id.desc())
    with store.read() as db:
        after = db.scalar(newest.offset(limit).limit(1)) if limit else None
    return pl.concat(read_parts(store, query, items, after or 0), how="diagonal")


def select_items(*more: sa.ColumnElement[Any], erased: bool = False) -> Query:
    columns = items.c["post_id", "text", "author", "time", "parent_id", "thread_id"]
    query = sa.select(*columns, *items.c["language", "flagged", "scores"], *more)
    query = query.select_from(_WITH_DECISION)
    return query if erased else query.where(NOT_ERASED)


def read_parts(
    store: Store,
    query: Query,
    table: sa.Table,
    after: int = 0,
    report: OpenReport = lambda done, total: None,
) -> Iterator[pl.DataFrame]:
    """In the order of `table`'s ids. Each part is its own read, so none holds up an erasure.

    Times become datetimes, and `scores` and `labels` a column for each label.
    """
    schema = {column.name: _TYPES[column.type.python_type] for column in query.selected_columns}
    times = pl.col({"time", "received", "decided_at"}.intersection(schema))
    dates = (times * 1e6).round().cast(pl.Int64).cast(pl.Datetime("us", "UTC"))
    with store.read() as db:
        last = last_id(db, table)
    for start in range(after, last + 1, _ROWS):
        own = query.where(table.c.id.between(start + 1, start + _ROWS)).order_by(table.c.id)
        with store.read() as db:
            columns = list(zip(*db.execute(own), strict=True))
        part = pl.DataFrame(columns or None, schema, orient="col").with_columns(dates)
        yield _spread(_spread(part, "scores", pl.Float32, ""), "labels", pl.Boolean, "decided_")
        report(min(start + _ROWS, last), last)


def _spread(frame: pl.DataFrame, column: str, kind: type[pl.DataType], prefix: str) -> pl.DataFrame:
    """A column of JSON objects becomes a column for each of their keys."""
    if column not in frame.columns:
        return frame
    cells = frame.drop_in_place(column)
    shapes = cells.str.replace_all(r'":[-\d.e]+([,}])', '":0$1').drop_nulls()
    names = {name: kind for each in shapes.unique(maintain_order=True) for name in json.loads(each)}
    if not names:
        return frame
    values = cells.str.json_decode(pl.Struct(names)).struct.unnest()
    return frame.hstack(values.rename(lambda name: prefix + name + "_" * (prefix + name in frame)))
