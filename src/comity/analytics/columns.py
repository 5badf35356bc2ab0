"""The columns that the analyses read, under the names that exports give them."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

import polars as pl

from comity.errors import InputError
from comity.tables import TEXT_COLUMNS, find_column
from comity.tables.cells import text_of
from comity.tables.columns import AUTHOR_COLUMNS, PARENT_COLUMNS, THREAD_COLUMNS, TIME_COLUMNS

USUAL: dict[str, Sequence[str]] = {
    "text": TEXT_COLUMNS,
    "author": (*AUTHOR_COLUMNS, "from", "nickname", "player"),
    "time": (*TIME_COLUMNS, "sent_at"),
    "post_id": "post_id comment_id message_id tweet_id id".split(),
    "parent_id": PARENT_COLUMNS,
    "thread_id": THREAD_COLUMNS,
    "recipient": "recipient receiver to recipient_id".split(),
    "repost_of": "repost_of retweet_of retweeted_id retweeted_status_id reblog_of".split(),
    "match_id": "match_id game_id session_id match stream_id".split(),
    "community": "community subreddit forum channel board room group server".split(),
    "region": "region country state location".split(),
    "anonymous": "anonymous is_anonymous anon".split(),
    "handle": "username screen_name handle user_name author_name nickname".split(),
    "display_name": "display_name full_name real_name".split(),
    "language": "language lang language_code locale".split(),
}
_THOUSANDS = r"^-?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?$"
_GONE = r"(?i)^(?:[\[(<](?:deleted|removed|unknown)[\])>]|deleted[ _](?:user|account))$"


def locate(columns: Sequence[str], named: Mapping[str, str]) -> dict[str, str]:
    """The file's own name for each column that it has. `named` overrides the usual names."""
    if unknown := named.keys() - USUAL.keys():
        raise InputError(f"--column cannot name {min(unknown)!r}: choose from {', '.join(USUAL)}")
    found = {role: find_column(columns, name, (), _option(role)) for role, name in named.items()}
    for role, usual in USUAL.items():
        free = [column for column in columns if column not in found.values()]
        if role not in found and (name := first_of(free, usual)):
            found[role] = name
    if "text" not in found:
        found["text"] = find_column(columns, None, TEXT_COLUMNS, "--text-column")
    # Where comments have ids of their own, post_id is the post that they stand under.
    own = first_of(columns, ["comment_id"])
    if own and "post_id" not in named and own not in found.values():
        found.setdefault("thread_id", found["post_id"])
        found["post_id"] = own
    return found


def first_of(columns: Sequence[str], names: Sequence[str]) -> str | None:
    for name in names:
        with suppress(InputError):
            return find_column(columns, name, (), "")
    return None


def identifiers(column: pl.Series) -> pl.Series:
    """Ids as text, so that 17, "17" and 17.0 are one. An empty cell is null."""
    if column.dtype.is_nested():
        raise InputError(f"the column {column.name!r} holds lists or objects: flatten it")
    if column.dtype.is_float() and (column.fill_nan(None) % 1 == 0).all():
        column = column.cast(pl.Int128, strict=False)
    cells = text_of(column).str.strip_chars().str.replace(r"^(\d+)\.0$", "$1")
    return cells.replace("", None)


def accounts_of(column: pl.Series) -> pl.Series:
    """Names without a leading @. A deleted account is null."""
    names = identifiers(column).str.replace(r"^'?@(.)", "$1")
    return names.set(names.str.contains(_GONE).fill_null(False), None)


def booleans(column: pl.Series) -> pl.Series:
    meanings = dict.fromkeys(("1", "true", "yes", "y", "t", "anonymous"), True)
    meanings |= dict.fromkeys(("0", "false", "no", "n", "f", "named"), False)
    cells = identifiers(column).str.to_lowercase()
    return cells.replace_strict(meanings, default=None, return_dtype=pl.Boolean)


def numbers(column: pl.Series) -> pl.Series:
    """A comma separates thousands where every comma in the column could, and else decimals."""
    cells = text_of(column).str.normalize("NFKC").str.replace_all(r"[\s']", "")
    grouped = cells.filter(cells.str.contains(",")).str.contains(_THOUSANDS).all()
    cells = cells.str.replace_all(",", "" if grouped else ".")
    return cells.cast(pl.Float64, strict=False).fill_nan(None)


def _option(role: str) -> str:
    own = role in ("text", "author", "time", "language")
    return f"--{role}-column" if own else f"--column {role}=NAME"
