"""Giving columns a type without changing their cells."""

import json
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, datetime, time, timedelta
from typing import Any

import polars as pl

from comity.errors import InputError
from comity.types import MAX_TEXT_BYTES

_DEEPEST_TYPE = 12  # A value that nests deeper is kept as JSON text.
_SCALARS: dict[type, pl.DataType] = {
    str: pl.String(),
    bool: pl.Boolean(),
    int: pl.Int64(),
    float: pl.Float64(),
    date: pl.Date(),
    datetime: pl.Datetime("us"),
    time: pl.Time(),
    timedelta: pl.Duration("us"),
}


class SpelledFloat(float):
    """A number that remembers its spelling, such as `1.10`."""

    def __init__(self, spelling: str) -> None:
        self.spelling = spelling


def check_lengths(texts: pl.Series, path: object = None) -> None:
    if len(long := (texts.str.len_bytes() > MAX_TEXT_BYTES).arg_true()):
        lead = "The" if path is None else f"{path}: the"
        raise InputError(f"{lead} text of row {long[0] + 1:,} is over 1 MB: cut or remove it")


def to_column(values: Sequence[Any], as_text: bool) -> pl.Series:
    """A column of the one type that holds all the values, or else of their texts."""
    dtype = None if as_text else _dtype(values)
    try:
        if dtype == pl.Datetime:
            values = [datetime.combine(v, time()) if type(v) is date else v for v in values]
        if dtype is not None:
            return pl.Series(values, dtype=dtype)
    except (UnicodeError, TypeError):
        pass
    texts = [value if value is None or type(value) is str else cell_text(value) for value in values]
    try:
        return pl.Series(texts, dtype=pl.String)
    except UnicodeError:  # Half an emoji, as JSON from a service that cuts texts short has.
        return pl.Series([text and well_formed(text) for text in texts], dtype=pl.String)


def cell_text(value: object) -> str:
    match value:
        case SpelledFloat():
            return value.spelling
        case bool() | list() | dict():
            return to_json(value)
        case bytes():
            return value.decode(errors="backslashreplace")
    return str(value)


def to_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=cell_text)


def text_of(column: pl.Series) -> pl.Series:
    """Any column as strings, with nested values as JSON."""
    if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Duration, pl.Time, pl.Datetime):
        return to_column(column.to_list(), as_text=True).alias(column.name)
    return column.cast(pl.String)


def common_schema(schemas: Iterable[Mapping[str, pl.DataType]]) -> dict[str, pl.DataType]:
    """Every column, in order of appearance. One whose types disagree becomes text."""
    common: dict[str, pl.DataType] = {}
    for schema in schemas:
        for name, dtype in schema.items():
            common[name] = _common_dtype(common.get(name, dtype), dtype)
    return common


def conform(frame: pl.DataFrame, schema: Mapping[str, pl.DataType]) -> pl.DataFrame:
    columns = frame.to_dict()
    absent = pl.Series(dtype=pl.Null).extend_constant(None, frame.height)
    return pl.DataFrame(
        {
            name: (text_of(column) if dtype == pl.String else column.cast(dtype))
            for name, dtype in schema.items()
            for column in [columns.get(name, absent)]
        }
    )


def _dtype(values: Sequence[Any], depth: int = 0) -> pl.DataType | None:
    present = [value for value in values if value is not None]
    kinds = set(map(type, present))
    if not kinds:
        return pl.Null()
    if depth == _DEEPEST_TYPE:
        return None
    if kinds == {list}:
        inner = _dtype([item for value in present for item in value], depth + 1)
        return None if inner is None else pl.List(inner)
    if kinds == {dict}:
        keys = present[0].keys()
        if not keys or any(value.keys() != keys for value in present):
            return None
        fields: dict[str, Any] = {
            key: _dtype([value[key] for value in present], depth + 1) for key in keys
        }
        return None if any(dtype is None for dtype in fields.values()) else pl.Struct(fields)
    if kinds == {int} and not -(2**63) <= min(present) <= max(present) < 2**63:
        return None
    if kinds == {int, float}:
        return pl.Float64() if all(abs(n) <= 2**53 for n in present if type(n) is int) else None
    if kinds == {date, datetime}:
        return _SCALARS[datetime]
    return _SCALARS.get(kinds.pop()) if len(kinds) == 1 else None


def _common_dtype(one: pl.DataType, other: pl.DataType) -> pl.DataType:
    if one == other or other == pl.Null:
        return one
    if one == pl.Null:
        return other
    if isinstance(one, pl.List) and isinstance(other, pl.List):
        inner = _common_dtype(one.inner, other.inner)  # type: ignore[arg-type]
        nested = one.inner.is_nested() or other.inner.is_nested()
        return pl.String() if nested and inner == pl.String else pl.List(inner)
    if all(dtype.is_integer() or dtype.is_float() for dtype in (one, other)):
        return pl.concat(
            [pl.Series(dtype=d).to_frame() for d in (one, other)], how="vertical_relaxed"
        ).dtypes[0]
    return pl.String()


def well_formed(text: str) -> str:
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
