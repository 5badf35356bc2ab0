"""Follower graphs and labelled accounts, as users' tables hold them."""

from contextlib import suppress

import polars as pl

from comity.data import ids
from comity.data.cells import booleans, trimmed
from comity.data.numbers import guess_numbers
from comity.data.roles import AUTHOR, first_of
from comity.data.values import key_of
from comity.errors import InputError
from comity.tables.times import parse_times
from comity.wording import listed

SOURCES = "source follower from src follower_id source_id from_id user user_id".split()
TARGETS = (
    "target followee followed following follows friend to dst followee_id followed_id "
    "following_id friend_id target_id to_id user user_id"
).split()
ACCOUNTS = [*AUTHOR.usual, "id", "name"]
_ROLE_NAMES = {
    "bully": ("bully", "bullying"),
    "aggressor": ("aggressor", "aggressive", "abusive", "hateful", "toxic", "troll", "1"),
    "spammer": ("spammer", "spam", "bot"),
    "normal": ("normal", "none", "clean", "ok", "neutral", "non aggressive", "0"),
}
_ROLES = {name: role for role, names in _ROLE_NAMES.items() for name in names}


def follows_of(table: pl.DataFrame) -> pl.DataFrame:
    """Distinct rows of `source`, who follows `target`, without blanks and loops."""
    source = first_of(table.columns, SOURCES)
    target = first_of([name for name in table.columns if name != source], TARGETS)
    if source is None or target is None:
        raise InputError(
            f"the graph has the columns {listed(table.columns)}: "
            "call the follower's column source, and the other target"
        )
    cells = table.to_dict()
    edges = pl.DataFrame({"source": _accounts(cells[source]), "target": _accounts(cells[target])})
    edges = edges.filter(pl.col("source") != pl.col("target")).unique(maintain_order=True)
    if not edges.height:
        raise InputError("the graph has no row with two different accounts; check its export")
    return edges


def accounts_in(table: pl.DataFrame) -> pl.DataFrame:
    """`author`, `label` (a role or null), and each column of numbers or flags as `given_<name>`."""
    cells = table.to_dict()
    if (author := first_of(table.columns, ACCOUNTS)) is None:
        raise InputError(
            f"the accounts have the columns {listed(table.columns)}: call that of names author"
        )
    found = {"author": _accounts(cells.pop(author))}
    analysed = ["role"] if "role_from" in cells else []  # In users.csv, the role covers the label.
    label = first_of(list(cells), [*analysed, "label", "role", "class", "aggressive"])
    found["label"] = _roles(cells.pop(label)) if label else found["author"].clear(table.height)
    if created := first_of(list(cells), ["created_at", "account_created", "created", "joined"]):
        with suppress(InputError):
            times = parse_times(cells.pop(created)).values
            found["given_age"] = pl.select(
                (pl.lit(times).max() - times).dt.total_days()
            ).to_series()
    for name, column in cells.items():
        if not column.dtype.is_nested():
            values = guess_numbers(column).fill_null(booleans(column).cast(pl.Float64))
            if key_of(name) == "score":
                _check_scores(trimmed(column).filter(values.is_null()))
            if 2 * values.count() > trimmed(column).count():
                found[f"given_{key_of(name)}"] = values
    accounts = pl.DataFrame(found).drop_nulls("author")
    differing = accounts.filter(pl.col("label").drop_nulls().n_unique().over("author") > 1)
    if differing.height:
        raise InputError(f"the account {differing['author'][0]!r} has two labels: keep one")
    return accounts.sort(pl.col("label").is_null(), maintain_order=True).unique(
        "author", keep="first", maintain_order=True
    )


def _accounts(column: pl.Series) -> pl.Series:
    if column.dtype.is_nested():
        raise InputError(f"the column {column.name!r} holds lists or objects: flatten it")
    return ids.accounts(column)


def _check_scores(unread: pl.Series) -> None:
    if len(wrong := unread.filter(unread.str.contains(r"\d"))):
        raise InputError(f"the accounts' column score holds {listed(wrong)}: write plain numbers")


def _roles(column: pl.Series) -> pl.Series:
    cells = trimmed(column)
    roles = {cell: _ROLES.get(key_of(cell)) for cell in cells.drop_nulls().unique().sort()}
    if unknown := [cell for cell, role in roles.items() if role is None]:
        raise InputError(
            f"the accounts' column {column.name!r} holds {listed(unknown)}: "
            f"write {', '.join(_ROLE_NAMES)}, or leave the cell empty"
        )
    return cells.replace(roles)
