"""Find items by their normalised words, so that `idiot` finds `1d10t`, in any script.

PostgreSQL keeps its own index. SQLite's forgets a word only when it is written anew, so it comes
in parts, each for a run of ids.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import orjson
import sqlalchemy as sa

from comity.review.schema import items
from comity.review.store import last_id
from comity.text.normalise import normalise

PART = 50_000
MOST_LISTED = {"sqlite": 50_000, "postgresql": 20_000}
_SHORT = 3  # Such a word begins too many others to be worth looking up beside a longer one.
_LONGEST = 50_000  # Characters indexed of one text. PostgreSQL has a limit.


def words_of(texts: Sequence[str]) -> list[str]:
    """Each text as its normalised words, with a space between them."""
    words = normalise(texts, placeholders=True)
    spaced = np.insert(words.codes, words.bounds[1:], ord(" ")).tobytes()
    run = spaced.decode("utf-32-le", "replace")
    starts = (words.bounds[words.firsts] + words.firsts).tolist()
    return [run[start:end][:_LONGEST].rstrip() for start, end in pairwise(starts)]


def narrow(db: sa.Connection, query: str) -> tuple[list[int] | None, sa.ColumnElement[bool]]:
    """For the items that have a word beginning with each word of `query`: ids, and a condition.

    The ids are None if they are so many that the condition alone soon finds a page of them.
    """
    if not (words := words_of([query[:200]])[0].split()):
        return [], sa.true()
    telling = [word for word in words if len(word) > _SHORT] or words
    find = _in_sqlite if db.dialect.name == "sqlite" else _in_postgresql
    ids = find(db, telling, MOST_LISTED[db.dialect.name])
    left = [word for word in words if ids is None or word not in telling]
    # Not LIKE, which PostgreSQL takes to be so seldom true that it sorts the whole queue.
    place = sa.func.instr if db.dialect.name == "sqlite" else sa.func.strpos
    return ids, sa.and_(True, *(place(" " + items.c.words, f" {word}") > 0 for word in left))


def index(db: sa.Connection, first: int) -> None:
    """Add the items from the id `first` on. A trigger would be several times slower."""
    if db.dialect.name != "sqlite":
        return
    for part in range(first // PART, last_id(db, items) // PART + 1):
        db.exec_driver_sql(
            f"CREATE VIRTUAL TABLE IF NOT EXISTS search_{part} USING fts5"
            "(words, content='', tokenize=ascii, detail=none, columnsize=0)"
        )
        own = items.c.id.between(max(first, part * PART), (part + 1) * PART - 1)
        rows = sa.select(items.c.id, items.c.words).where(own)
        db.execute(_table(part).insert().from_select(["rowid", "words"], rows))


def unindex(db: sa.Connection, part: int, which: sa.ColumnElement[bool]) -> None:
    """Leave no trace of these items' words. All of them must be in that part."""
    if db.dialect.name == "sqlite":
        table = _table(part)
        rows = sa.select(sa.literal("delete"), items.c.id, items.c.words).where(which)
        db.execute(table.insert().from_select([table.name, "rowid", "words"], rows))
        db.execute(table.insert().values({table.name: "optimize"}))


def _table(part: int) -> sa.TableClause:
    name = f"search_{part}"
    return sa.table(name, sa.column(name), sa.column("rowid"), sa.column("words"))


def _in_sqlite(db: sa.Connection, words: list[str], most: int) -> list[int] | None:
    # Its index cuts words at an apostrophe or a star as well.
    pieces = "".join(c if c.isalnum() or not c.isascii() else " " for c in " ".join(words))
    wanted = " ".join(f'"{piece}"*' for piece in pieces.split()) or '""'
    found: list[int] = []
    last = last_id(db, items)
    for part in range(last // PART + 1 if last else 0):
        query = f"SELECT json_group_array(rowid) FROM search_{part}(?)"
        found += orjson.loads(db.exec_driver_sql(query, (wanted,)).scalar_one())
        if len(found) > most:
            return None
    return found


def _in_postgresql(db: sa.Connection, words: list[str], most: int) -> list[int] | None:
    quoted = ["'" + word.replace("'", "''") + "'" for word in words]
    match = sa.text("array_to_tsvector(string_to_array(words, ' ')) @@ CAST(:wanted AS tsquery)")
    query = sa.select(items.c.id).where(match).limit(most + 1)
    db.exec_driver_sql("SET LOCAL enable_seqscan = off")  # A limit tempts it to read every row.
    for ending in ("", ":*"):  # Whole words are far quicker to count than beginnings.
        found = list(db.scalars(query, {"wanted": " & ".join(word + ending for word in quoted)}))
        if len(found) > most:
            break
    db.exec_driver_sql("SET LOCAL enable_seqscan = DEFAULT")
    return None if len(found) > most else found
