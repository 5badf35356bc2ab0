"""The store's items and decisions as tables."""

import json
from collections.abc import Iterator
from typing import Any

import polars as pl
import sqlalchemy as sa

from comity.review.decisions import STANDING
from comity.review.schema import decisions, items
from comity.review.store import Query, Store

_ROWS = 50_000
_TYPES = {str: pl.String, float: pl.Float64, int: pl.Int64, bool: pl.Boolean}
_WITH_DECISION = items.outerjoin(decisions, STANDING.onclause)
_DECISION = (
    decisions.c.verdict.label("decision"),
    decisions.c.who.label("decided_by"),
    decisions.c.time.label("decided_at"),
    sa.cast(decisions.c.labels, sa.Text).label("labels"),
)


def items_frame(store: Store, since: float | None = None, limit: int | None = None) -> pl.DataFrame:
    """Items whose text is not erased, oldest first. `limit` keeps the newest.

    The columns are post_id, text, author, time, received, parent_id, thread_id, language, flagged,
    decision (abusive, fine or null), and the score of each label. `since` goes by `time`, or by
    `received` where there is none.
    """
    query = _items("received", _DECISION[0]).order_by(items.c.id.desc()).limit(limit)
    if since is not None:
        query = query.where(sa.func.coalesce(items.c.time, items.c.received) >= since)
    return read_frame(store, query).reverse()


def export_frame(store: Store, what: str) -> pl.DataFrame:
    """All `items`, only those `decided`, or every entry of the `log`."""
    if what == "log":
        entry = (decisions.c.id.label("entry"), items.c.post_id, *_DECISION, decisions.c.undo)
        log = sa.select(*entry).join_from(decisions, items).order_by(decisions.c.id)
        return read_frame(store, log)
    query = _items(items.c.context.label("parent_text"), *_DECISION).order_by(items.c.id)
    if what == "decided":
        query = query.where(decisions.c.id.is_not(None))
    return read_frame(store, query)


def read_frame(store: Store, query: Query) -> pl.DataFrame:
    """Times become datetimes, and `scores` and `labels` a column for each label."""
    frame = pl.concat(_parts(store, query), how="diagonal")
    times = pl.col({"time", "received", "decided_at"}.intersection(frame.columns))
    return frame.with_columns((times * 1e6).round().cast(pl.Int64).cast(pl.Datetime("us", "UTC")))


def _items(*more: Any) -> Query:
    names = "post_id text author time parent_id thread_id language flagged scores".split()
    columns = [items.c[each] if isinstance(each, str) else each for each in (*names, *more)]
    return sa.select(*columns).select_from(_WITH_DECISION).where(items.c.text.is_not(None))


def _parts(store: Store, query: Query) -> Iterator[pl.DataFrame]:
    schema = {column.name: _TYPES[column.type.python_type] for column in query.selected_columns}
    yield pl.DataFrame(schema=schema).drop("scores", "labels", strict=False)
    with store.read() as db:
        for rows in db.execute(query.execution_options(yield_per=_ROWS)).partitions():
            part = pl.DataFrame(list(zip(*rows, strict=True)), schema, orient="col")
            yield _spread(_spread(part, "labels", pl.Boolean, "decided_"), "scores", pl.Float32, "")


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
    return frame.hstack(values.rename(lambda name: prefix + name + "_" * (name in frame.columns)))
