"""Find items by their normalised words, so that `idiot` finds `1d10t`, in any script."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import sqlalchemy as sa

from comity.review.schema import items
from comity.text.normalise import normalise

MOST_LISTED = 10_000
_LONGEST = 50_000  # Characters indexed of one text. PostgreSQL has a limit.
_index = sa.table("search", sa.column("rowid"), sa.column("words"), sa.column("search"))


def words_of(texts: Sequence[str]) -> list[str]:
    """Each text as its normalised words, with a space between them."""
    words = normalise(texts)
    spaced = np.insert(words.codes, words.bounds[1:], ord(" ")).tobytes()
    run = spaced.decode("utf-32-le", "replace")
    starts = (words.bounds[words.firsts] + words.firsts).tolist()
    return [run[start:end][:_LONGEST].rstrip() for start, end in pairwise(starts)]


def holding(query: str) -> sa.ColumnElement[bool]:
    """Items that have a word beginning with each word of `query`. It uses no index."""
    spaced = " " + items.c.words
    return sa.and_(*(spaced.contains(f" {word}", autoescape=True) for word in _words(query)))


def few_holding(db: sa.Connection, query: str) -> list[int] | None:
    """Their ids; or None if they are so many that `holding` soon finds a page of them."""
    if not (words := _words(query)):
        return []
    for whole in (True, False):  # Whole words are far quicker to count than beginnings.
        if len(found := _matches(db, words, whole)) > MOST_LISTED:
            return None
    return found


def index(db: sa.Connection, which: sa.ColumnElement[bool]) -> None:
    """PostgreSQL keeps its own index. SQLite's is several times faster in bulk than by trigger."""
    if db.dialect.name == "sqlite":
        rows = sa.select(items.c.id, items.c.words).where(which)
        db.execute(_index.insert().from_select(["rowid", "words"], rows))


def unindex(db: sa.Connection, which: sa.ColumnElement[bool]) -> None:
    if db.dialect.name == "sqlite":
        rows = sa.select(sa.literal("delete"), items.c.id, items.c.words).where(which)
        db.execute(_index.insert().from_select(["search", "rowid", "words"], rows))


def compact(db: sa.Connection) -> None:
    """Until this is done, the index still holds the words that `unindex` took out."""
    if db.dialect.name == "sqlite":
        db.execute(_index.insert().values(search="optimize"))


def _matches(db: sa.Connection, words: list[str], whole: bool) -> list[int]:
    if db.dialect.name == "sqlite":  # Its index cuts words at an apostrophe or a star as well.
        parts = "".join(c if c.isalnum() or not c.isascii() else " " for c in " ".join(words))
        wanted = " ".join(f'"{part}"{"" if whole else "*"}' for part in parts.split()) or '""'
        query = sa.select(_index.c.rowid).where(_index.c.search.match(wanted))
        return list(db.scalars(query.limit(MOST_LISTED + 1)))
    wanted = " & ".join("'" + word.replace("'", "''") + ("'" if whole else "':*") for word in words)
    match = "array_to_tsvector(string_to_array(words, ' ')) @@ CAST(:wanted AS tsquery)"
    query = sa.select(items.c.id).where(sa.text(match).bindparams(wanted=wanted))
    db.exec_driver_sql("SET LOCAL enable_seqscan = off")  # A limit tempts it to read every row.
    found = list(db.scalars(query.limit(MOST_LISTED + 1)))
    db.exec_driver_sql("SET LOCAL enable_seqscan = DEFAULT")
    return found


def _words(query: str) -> list[str]:
    return words_of([query[:200]])[0].split()
