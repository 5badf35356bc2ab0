"""What the columns of a platform's export are usually called."""

import re
from collections.abc import Iterable, Mapping, Sequence

import polars as pl

from comity.tables import find_column
from comity.tables.cells import text_of

ITEMS = ("item", "item_id", "id", "post_id", "tweet_id", "comment_id", "message_id", "id_str")
LABELS = (
    *("label", "labels", "class", "category", "gold"),
    *("abusive", "is_abusive", "toxic", "is_toxic", "offensive", "is_offensive"),
)
REPOSTS = (
    *("is_retweet", "is_repost", "is_reblog", "retweeted_status", "retweeted_status_id"),
    *("retweet_id", "retweet_of", "repost_of", "reblog", "reblog_of_id"),
)
_NO = ["", "0", "0.0", "false", "no", "n", "null", "none", "nan", "na", "{}"]
_NOBODY = ("", "[deleted]", "[removed]", "null", "None", "NaN", "nan")


def among(columns: Iterable[str], usual: Sequence[str]) -> list[str]:
    """The columns that have one of the usual names, in the order of those."""
    plain = {column: re.sub(r"[\W_]", "", column.casefold()) for column in columns}
    return [
        column
        for name in usual
        for column in plain
        if plain[column] == name.casefold().replace("_", "")
    ]


def optional_column(
    columns: Iterable[str], wanted: str | None, usual: Sequence[str], option: str
) -> str | None:
    if wanted is not None:
        return find_column(columns, wanted, usual, option)
    return next(iter(among(columns, usual)), None)


def required_column(
    cells: Mapping[str, pl.Series], wanted: str | None, usual: Sequence[str], option: str
) -> pl.Series:
    name = optional_column(cells, wanted, usual, option)
    return cells[name or find_column(cells, None, usual, option)]


def is_id(column: str) -> bool:
    if among([column], ("parent", "reply_to", "in_reply_to")):
        return True
    if re.match(r"(?i)(label|class|category|lang(uage)?)[\W_]?id$", column):
        return False
    return bool(re.search(r"(?i:(^|[\W_])id([\W_]str)?)$|[a-z]I[dD]$", column.strip()))


def identities(column: pl.Series) -> pl.Series:
    """Ids as strings, with null for nobody. An object, such as Twitter's `user`, gives its id."""
    cells = text_of(column).str.strip_chars()
    if cells.str.starts_with("{").any():
        cells = cells.str.json_path_match("$.id").fill_null(cells)
    return cells.str.replace(r"^(\d+)\.0$", "$1").replace(_NOBODY, None)


def is_true(column: pl.Series) -> pl.Series:
    """Whether each cell is filled in, and with something other than a no."""
    return ~text_of(column).fill_null("").str.strip_chars().str.to_lowercase().is_in(_NO)
