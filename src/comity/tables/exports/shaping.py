"""From a file's own columns to those that commands read: the texts, and the usual names."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from comity.errors import InputError
from comity.tables.cells import text_of
from comity.tables.columns import choose_text_column, find_text_column, names_text_column, parts_of
from comity.tables.exports.platforms import Cells, first_filled, recognise
from comity.tables.source import Batch, OpenFile
from comity.wording import setting


class Shape:
    """What the first batch settles for the whole file."""

    def __init__(self, first: pl.DataFrame, source: OpenFile, form: str) -> None:
        cells, wanted = _unnested(first), source.text_column
        assert not isinstance(wanted, tuple)
        self._source, self.platform = source, recognise(cells, form)
        self._keeps_columns = source.verbatim and not source.is_export
        fields = [
            [name for name in part.split("|") if name in cells] for part in self.platform.text
        ]
        self.origins = [name for part in fields for name in part]
        self._parts: list[list[str]] = []
        if wanted and len(parts := parts_of(wanted, cells)) > 1:
            self.origins = [find_text_column(cells, part) for part in parts]
            self._parts, self.text_column = [[name] for name in self.origins], wanted
        elif wanted or not self.origins:
            self.text_column = choose_text_column(cells, wanted)
            self.origins = [self.text_column]
        else:
            self._parts = [part.split("|") for part in self.platform.text]
            alone = len(self._parts) == len(self._parts[0]) == 1 and names_text_column(
                self.origins, None
            )
            own = [name for name in self._parts[-1] if name in ("text", "content", "full_text")]
            self.text_column = self.origins[0] if alone else next(iter(own), "text")

    def __call__(self, batch: Batch) -> Batch:
        cells = _unnested(batch.frame)
        shaped = replace(batch, texts=self._texts(cells, batch.frame.height))
        if not self._keeps_columns:
            if self._parts and not (self._source.verbatim and self.text_column in cells):
                cells[self.text_column] = shaped.texts  # type: ignore[assignment]
            shaped = replace(shaped, frame=pl.DataFrame(self.platform.with_usual_names(cells)))
        if self._source.is_export and (service := self.platform.is_service(cells)) is not None:
            self._source.service_lines += int(service.sum())
            return shaped.filter(~service)
        return shaped

    def _texts(self, cells: Cells, height: int) -> pl.Series:
        for name in self.origins:
            if name in cells and cells[name].dtype.is_nested():
                raise InputError(
                    f"the column {name!r} holds lists or objects, not texts; "
                    f"flatten it, or name another with {setting('text_column')}"
                )
        absent = pl.Series(dtype=pl.String).extend_constant(None, height)
        if not self._parts:
            return text_of(cells.get(self.text_column, absent))
        parts = [absent]
        for names in self._parts:
            if (part := first_filled(cells, names)) is not None:
                parts.append(part)
        texts = pl.select(pl.concat_str(parts, separator="\n\n", ignore_nulls=True)).to_series()
        return texts.str.replace_all(r"\\n", "\n") if self.platform.escaped_lines else texts


def _unnested(frame: pl.DataFrame) -> Cells:
    """The fields of an object are columns such as `user.name`."""
    cells = frame.to_dict()
    return dict(leaf for name, column in cells.items() for leaf in _leaves(name, column, cells))


def _leaves(name: str, column: pl.Series, taken: Cells) -> Iterator[tuple[str, pl.Series]]:
    fields = column.struct.unnest().to_dict() if column.dtype == pl.Struct else {}
    if not fields or any(f"{name}.{key}" in taken for key in fields):
        yield name, column
        return
    for key, inner in fields.items():
        yield from _leaves(f"{name}.{key}", inner, taken)
