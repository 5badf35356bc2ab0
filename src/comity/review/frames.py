"""The store's items and decisions as tables."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl
import sqlalchemy as sa

from comity.review.schema import decisions, items
from comity.review.store import Store

_ROWS = 50_000
_TYPES = {str: pl.String, float: pl.Float64, int: pl.Int64, bool: pl.Boolean}


def items_frame(store: Store, since: float | None = None, limit: int | None = None) -> pl.DataFrame:
    """Items whose text is not erased, oldest first. `limit` keeps the newest.

    The columns are post_id, text, author, time, received, parent_id, thread_id, language, flagged,
    decision (abusive, fine or null), and the score of each label. `since` goes by `time`, or by
    `received` where there is none.
    """
    names = "post_id text author time received parent_id thread_id language flagged scores".split()
    query = sa.select(*items.c[*names], decisions.c.verdict.label("decision"))
    query = query.outerjoin_from(items, decisions, items.c.decision_id == decisions.c.id)
    query = query.where(items.c.text.is_not(None)).order_by(items.c.id.desc()).limit(limit)
    if since is not None:
        query = query.where(sa.func.coalesce(items.c.time, items.c.received) >= since)
    parts = [spread(part, "scores", pl.Float32) for part in read_frames(store, query)]
    return pl.concat(parts, how="diagonal").reverse().with_columns(as_time("time", "received"))


def read_frames(store: Store, query: sa.Select[Any]) -> Iterator[pl.DataFrame]:
    """At least one, so that an empty result has its columns."""
    schema = {column.name: _TYPES[column.type.python_type] for column in query.selected_columns}
    yield pl.DataFrame(schema=schema)
    with store.read() as db:
        for rows in db.execute(query.execution_options(yield_per=_ROWS)).partitions():
            yield pl.DataFrame(list(zip(*rows, strict=True)), schema, orient="col")


def spread(
    frame: pl.DataFrame, column: str, kind: type[pl.DataType], prefix: str = ""
) -> pl.DataFrame:
    """A column of JSON objects becomes a column for each of their keys."""
    keys = frame[column].str.replace_all(r":(?:null|[-\d.e ]+)", ":0").drop_nulls()
    names: Sequence[str] = [
        *dict.fromkeys(n for each in keys.unique(maintain_order=True) for n in json.loads(each))
    ]
    if not names:
        return frame.drop(column)
    values = frame[column].str.json_decode(pl.Struct(dict.fromkeys(names, kind))).struct.unnest()
    values = values.rename(lambda name: prefix + name + "_" * (prefix + name in frame.columns))
    return frame.drop(column).hstack(values)


def as_time(*columns: str) -> pl.Expr:
    return (pl.col(*columns) * 1e6).round().cast(pl.Int64).cast(pl.Datetime("us", "UTC"))
