"""The ids of posts and the names of accounts, and which cells mean nobody."""

import polars as pl

from comity.data.cells import trimmed

_NOBODY = (
    r"^(?:null|NULL|None|NaN|nan|NA|N/A)$"
    r"|(?i)^(?:[\[(<](?:deleted|removed|unknown)[\])>]|deleted[ _](?:user|account))$"
)
_NAMING_FIELDS = ("id", "username", "screen_name", "acct", "handle", "login", "name")


def identifiers(column: pl.Series) -> pl.Series:
    """Ids as text, with null for nobody. An object, such as Twitter's `user`, gives its id."""
    cells = trimmed(column)
    if cells.str.starts_with("{").any():
        as_python = cells.str.extract(r"^\{(?:[^{}]*?, )??'(?:id|username|name)': '?([^',}]+)")
        fields = [cells.str.json_path_match(f"$.{key}") for key in _NAMING_FIELDS]
        cells = pl.select(pl.coalesce(*fields, as_python, cells)).to_series().alias(cells.name)
    return _without_nobody(cells)


def accounts(column: pl.Series) -> pl.Series:
    """Ids or names of people, so that `@ana` and `ana` are one."""
    return _without_nobody(identifiers(column).str.replace(r"^'?@(.)", "$1"))


def _without_nobody(cells: pl.Series) -> pl.Series:
    return cells.set(cells.str.contains(_NOBODY).fill_null(False), None)
