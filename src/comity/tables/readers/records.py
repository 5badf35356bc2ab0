"""From objects, whose keys may differ and may nest, to columns."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import polars as pl

from comity.errors import InputError
from comity.tables.cells import to_column, well_formed
from comity.tables.exports.messages import Row, tidied
from comity.tables.source import MAX_COLUMNS, Batch, OpenFile, is_too_sparse

MAX_DEPTH = 200
_BATCH_ROWS, _BATCH_CHARACTERS = 5_000, 4 << 20
_MOST_FIELDS, _MOST_DOTS = 100, 6  # Beyond these, an object stays whole: its keys are likely data.


class Columns:
    """Makes one file's frames, and counts their cells, so that a small file cannot fill memory."""

    def __init__(self, source: OpenFile, flat: bool = True) -> None:
        self._as_text = source.as_text
        self._flat = flat and not isinstance(source.text_column, tuple)
        self._names: set[str] = set()
        self._objects: set[str] = set()
        self._rows = self._filled = 0

    def frame(self, rows: list[Row]) -> pl.DataFrame:
        rows = list(map(tidied, rows)) if self._flat else rows
        self._rows += len(rows)
        keys = dict.fromkeys(chain.from_iterable(rows))
        self._filled += sum(map(len, rows))
        self._count(keys.keys() - self._objects)
        cells: dict[str, pl.Series] = {}
        for key in keys:
            for name, values in self._leaves(key, [row.get(key) for row in rows], 0):
                name = well_formed(name)
                while name in cells:
                    name += "_2"
                cells[name] = to_column(values, self._as_text)
        return pl.DataFrame(cells or {min(self._names, default=""): [None] * len(rows)})

    def _leaves(self, name: str, values: list[Any], dots: int) -> Iterator[tuple[str, list[Any]]]:
        objects = [value for value in values if type(value) is dict] if self._flat else []
        keys = dict.fromkeys(chain.from_iterable(objects))
        if not keys or len(keys) > _MOST_FIELDS or dots == _MOST_DOTS:
            if name not in self._objects or any(value is not None for value in values):
                yield name, values
            return
        self._objects.add(name)
        self._filled += sum(map(len, objects))
        self._count(f"{name}.{key}" for key in keys)
        others = [None if type(value) is dict else value for value in values]
        if any(value is not None for value in others):
            yield name, others
        for key in keys:
            inner = [value.get(key) if type(value) is dict else None for value in values]
            yield from self._leaves(f"{name}.{key}", inner, dots + 1)

    def _count(self, names: Iterable[str]) -> None:
        self._names.update(names)
        width = len(self._names)
        if width > MAX_COLUMNS or is_too_sparse(width * self._rows, self._filled):
            raise InputError(
                f"its first {self._rows:,} objects have {width:,} different keys, which is too "
                "many for a table; give the objects the same few keys"
            )


def batches_of(messages: Iterable[Row], source: OpenFile) -> Iterator[Batch]:
    columns, size = Columns(source), 0
    rows: list[Row] = []
    for message in messages:
        rows.append(message)
        size += len(str(message))
        if len(rows) == _BATCH_ROWS or size > _BATCH_CHARACTERS:
            yield Batch(columns.frame(rows))
            rows, size = [], 0
    if rows:
        yield Batch(columns.frame(rows))


def is_too_deep(value: object, depth: int = 0) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH + 1 - depth):
        nests = [each for each in level if isinstance(each, dict | list)]
        if not nests:
            return False
        level = [one for each in nests for one in (each.values() if type(each) is dict else each)]
    return True


def too_deep(line: int) -> InputError:
    return InputError(f"line {line:,} is nested over {MAX_DEPTH} levels deep; flatten it")
