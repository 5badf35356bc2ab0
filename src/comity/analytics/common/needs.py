"""What an analysis needs from the posts."""

import polars as pl

from comity.errors import InputError


class UnavailableError(InputError):
    """An analysis cannot run on this input. The others still can."""

    def __init__(self, needs: str) -> None:
        super().__init__(f"this analysis needs {needs}")
        self.needs = needs


def has(posts: pl.DataFrame, column: str) -> bool:
    return column in posts.columns and posts[column].count() > 0


def dated(posts: pl.DataFrame) -> bool:
    return has(posts, "time") and posts.schema["time"] == pl.Datetime


def need(posts: pl.DataFrame, *columns: str) -> None:
    if missing := [column for column in columns if not has(posts, column)]:
        raise UnavailableError(" and ".join(f"the column {column}" for column in missing))
