"""Recognising a platform by its columns, and giving them their usual names."""

import tomllib
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files

import polars as pl

from comity.tables.cells import text_of
from comity.tables.columns import name_key, names_text_column

Cells = dict[str, pl.Series]
_NO_PARENT = ["0", "0.0", "root"]


@dataclass(frozen=True)
class Platform:
    """An entry of `platforms.toml`, which explains the fields."""

    name: str = ""
    marks: Sequence[str] = ()
    any_of: Sequence[str] = ()
    formats: Sequence[str] = ()
    only_without_text: bool = False
    text: Sequence[str] = ()
    escaped_lines: bool = False
    columns: dict[str, str] = field(default_factory=dict)
    extract: dict[str, str] = field(default_factory=dict)
    rename: dict[str, str] = field(default_factory=dict)
    service: dict[str, list[str]] = field(default_factory=dict)

    def fits(self, columns: Collection[str], form: str) -> bool:
        keys = set(map(name_key, columns))
        return (
            all(name_key(mark) in keys for mark in self.marks)
            and (not self.any_of or any(name_key(mark) in keys for mark in self.any_of))
            and (not self.formats or form in self.formats)
            and not (self.only_without_text and names_text_column(list(columns), None))
        )

    def is_service(self, cells: Cells) -> pl.Series | None:
        for name, values in self.service.items():
            if name in cells:
                return text_of(cells[name]).is_in(values).fill_null(False)
        return None

    def with_usual_names(self, cells: Cells) -> Cells:
        """A column that has a usual name already only gets its gaps filled."""
        renamed = {old: new for old, new in self.rename.items() if new not in cells}
        cells = {renamed.get(name, name): column for name, column in cells.items()}
        for name, fields in self.columns.items():
            if (values := first_filled(cells, fields.split("|"))) is not None:
                if pattern := self.extract.get(name):
                    values = values.str.extract(pattern)
                own = first_filled(cells, [name])
                cells[name] = values if own is None else own.fill_null(values)
        if "parent_id" in self.columns and "parent_id" in cells:
            parent = cells["parent_id"]
            none = parent.is_in(_NO_PARENT)
            if "id" in cells:
                none |= parent == text_of(cells["id"])
            cells["parent_id"] = parent.set(none.fill_null(False), None)
        return cells


@cache
def platforms() -> list[Platform]:
    table = tomllib.loads(files(__package__).joinpath("platforms.toml").read_text("utf-8"))
    return [Platform(**entry) for entry in table["platform"]]


def recognise(columns: Collection[str], form: str) -> Platform:
    """A platform without a name, which changes nothing, if none fits."""
    return next((each for each in platforms() if each.fits(columns, form)), Platform())


def first_filled(cells: Cells, fields: Sequence[str]) -> pl.Series | None:
    """For each row, the first of the fields that is not empty. None if the table has none."""
    spelt = {name_key(name): name for name in cells}
    names = (name if name in cells else spelt.get(name_key(name)) for name in fields)
    found = [text_of(cells[name]).alias("") for name in names if name is not None]
    if not found:
        return None
    return pl.select(pl.coalesce(column.replace("", None) for column in found)).to_series()
