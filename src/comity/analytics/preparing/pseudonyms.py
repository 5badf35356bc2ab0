"""Replace people's names, wherever they stand, before any analysis reads them."""

import re
from collections.abc import Iterable

import polars as pl

from comity.analytics.common.words import HANDLE, STOP_WORDS
from comity.analytics.links import names_of
from comity.text.masking import EMAIL, mask
from comity.text.personal import Pseudonyms

_PEOPLE = ("author", "recipient", "parent_author", "source", "target")
_IDS = ("post_id", "thread_id", "match_id")
_FREE_TEXT = ("text", "community", "region")
_EVERYDAY_WORDS = sorted(set(STOP_WORDS) - {"bill", "may", "will"})
_EMAIL = r"\w[\w.+%-]*@(?:[\w-]+\.)+[a-z]{2,}\b"
_HANDLE, _IN_HASHTAG = re.compile(HANDLE), re.compile(r"#\w*$")


def rename(frame: pl.DataFrame, key: Pseudonyms) -> pl.DataFrame:
    """People, and the ids that lead back to their posts."""

    def hidden(column: pl.Series) -> pl.Series:
        values, prefix = column.drop_nulls().unique(), "u" if column.name in _PEOPLE else "p"
        return column.replace(values, pl.Series([key(v, prefix) for v in values], dtype=pl.String))

    names = [*_PEOPLE, *_IDS, *(["window"] if frame.schema.get("window") == pl.String else [])]
    return frame.with_columns(hidden(frame[name]) for name in names if name in frame.columns)


def hide_names(posts: pl.DataFrame, others: Iterable[pl.Series], key: Pseudonyms) -> pl.DataFrame:
    """The columns of free text, with pseudonyms for handles and names, and no addresses or phones.

    A known name is found in any letter case, as a whole word or inside a hashtag.
    """
    accounts = pl.concat([*posts["author", "recipient"], *others]).drop_nulls().unique().sort()
    owners = {name.lower(): name for name in accounts}
    owners |= names_of(posts, "display_name", "author", "handle")
    for name, owner in list(owners.items()):
        for part in name.split()[:4]:
            owners.setdefault(part.strip(".,"), owner)
    return pl.DataFrame(_hidden(posts[column], owners, key) for column in _FREE_TEXT)


def _hidden(column: pl.Series, owners: dict[str, str], key: Pseudonyms) -> pl.Series:
    name = pl.col("name")
    bare = pl.DataFrame({"name": list(owners)}, {"name": pl.String}).filter(
        name.str.len_chars() > 1, ~name.is_in(_EVERYDAY_WORDS), ~name.str.contains(r"^\d{1,4}$")
    )["name"]
    column = column.str.replace_all(_EMAIL, EMAIL)  # First, since a domain may be someone's name.
    texts = column.drop_nulls().unique()
    lowered = texts.str.replace_all("İ", "I").str.to_lowercase()  # Keeps every offset.
    found = pl.DataFrame({"text": texts, "lower": lowered}).with_columns(
        names=pl.col("lower").str.extract_many(bare.implode(), overlapping=True).list.unique()
    )
    found = found.filter((pl.col("names").list.len() > 0) | pl.col("text").str.contains(HANDLE))
    hidden = [_replace(text, lower, names, owners, key) for text, lower, names in found.iter_rows()]
    return mask(column.replace(found["text"], pl.Series(hidden, dtype=pl.String)))


def _replace(
    text: str, lower: str, names: list[str], owners: dict[str, str], key: Pseudonyms
) -> str:
    spans = [(*m.span(), m[0].removeprefix("u/").lstrip("@")) for m in _HANDLE.finditer(lower)]
    for name in names:
        start = -1
        while (start := lower.find(name, start + 1)) >= 0:
            end = start + len(name)
            before, after = lower[start - 1 : start], lower[end : end + 1]
            whole = not _joined(before, name[0]) and not _joined(name[-1], after)
            if whole or (len(name) > 2 and _IN_HASHTAG.search(lower, max(start - 60, 0), start)):
                spans.append((start, end, name))
    pieces, done = [], 0
    for start, end, name in sorted(spans, key=lambda span: (span[0], -span[1])):
        if start >= done:
            pieces += [text[done:start], key(owners.get(name, name))]
        done = max(done, end)
    return "".join([*pieces, text[done:]])


def _joined(left: str, right: str) -> bool:
    """Whether two characters are in one word. From Thai on, scripts may leave out spaces."""
    return left.isalnum() and right.isalnum() and max(left, right) < "\u0e00"
