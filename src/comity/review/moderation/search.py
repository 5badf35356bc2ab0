"""Find items by their normalised words, so that `idiot` finds `1d10t`, in any script.

PostgreSQL keeps its own index. SQLite's forgets a word only when it is written anew, so it comes
in parts, each for a run of ids.
"""

import re
from collections.abc import Sequence
from itertools import groupby, islice, pairwise, product
from typing import NamedTuple

import numpy as np
import orjson
import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import TSQUERY

from comity.review.schema import MASKED, items
from comity.review.store import Condition, Row, last_id, one_of
from comity.text.normalise import LINK, MENTION, normalise

PART = 50_000
MOST_LISTED = {"sqlite": 50_000, "postgresql": 5_000}
_SHORT = 3  # Such a word begins too many others to be worth looking up beside a longer one.
_LONGEST = 50_000  # Characters indexed of one text. PostgreSQL has a limit.
# A limit tempts PostgreSQL to read every row. With its usual memory it keeps only the pages on
# which a common word is found, and compiling a query takes longer than running it.
_PLANNING = "SET LOCAL enable_seqscan = off; SET LOCAL work_mem = '32MB'; SET LOCAL jit = off"
_SIGNS, _MOST_SPELLINGS = '.,?!"', 32


class Matches(NamedTuple):
    """The items among `ids` that meet `fits`, which is tested on each row.

    The ids are None if they are too many to list. PostgreSQL then offers `indexed`, a condition
    that its index answers, and that all of those items meet.
    """

    ids: list[int] | None
    fits: Condition
    indexed: Condition | None = None


def words_of(texts: Sequence[str]) -> list[str]:
    """Each text as its normalised words, with a space between them."""
    words = normalise(texts, placeholders=True)
    spaced = np.insert(words.codes, words.bounds[1:], ord(" ")).tobytes()
    run = spaced.decode("utf-32-le", "replace")
    starts = (words.bounds[words.firsts] + words.firsts).tolist()
    return [run[start:end][:_LONGEST].rstrip() for start, end in pairwise(starts)]


def narrow(db: sa.Connection, query: str) -> Matches:
    """The items that have a word beginning with each word of `query`.

    Handles and links are not among an item's words, and are looked for as they are written.
    """
    typed = [
        part.removesuffix("*") if part.count("*") == 1 else part for part in query[:200].split()
    ]
    words, written = [], []
    for part, read in zip(typed, words_of(typed), strict=True):
        if {LINK, MENTION}.intersection(own := read.split()):
            written.append(_as_written(part.strip(_SIGNS + ":()")))
        else:
            words += [word for word in own if word not in _SIGNS]
    if not words:
        return Matches(None if written else [], sa.and_(True, *written))
    spellings = {word: _spellings(word) for word in words}
    telling = [word for word in words if len(word) > _SHORT] or words
    is_sqlite, wanted = db.dialect.name == "sqlite", [spellings[word] for word in telling]
    ids = (_in_sqlite if is_sqlite else _in_postgresql)(db, wanted, MOST_LISTED[db.dialect.name])
    left = [word for word in words if ids is None or word not in telling or not word.isalnum()]
    # Not LIKE, which PostgreSQL takes to be so seldom true that it sorts the whole queue.
    place = sa.func.instr if is_sqlite else sa.func.strpos
    begun = (
        sa.or_(*(place(" " + items.c.words, f" {each}") > 0 for each in spellings[word]))
        for word in left
    )
    fits = sa.and_(True, *begun)
    if masked := _with_masks(db, list(spellings.values())):
        ids, fits = None if ids is None else [*ids, *masked], fits | one_of(db, items.c.id, masked)
    if is_sqlite or ids is not None:
        return Matches(ids, sa.and_(fits, *written))
    indexed = _has_words(wanted, ":*") | one_of(db, items.c.id, masked)
    return Matches(None, sa.and_(fits, *written), indexed)


def _as_written(part: str) -> Condition:
    authors = items.c.author.in_([part, part.removeprefix("@")])
    return items.c.text.icontains(part, autoescape=True) | authors


def _spellings(word: str) -> list[str]:
    """The word, and what stretching leaves of it: the normaliser keeps two of some letters."""
    if len(word) <= _SHORT or not word.isalpha():
        return [word]
    runs = ["".join(run) for _, run in groupby(word)]
    stretched = words_of([f"x{run[0] * 4}x" for run in runs])
    choices = (
        (run, run * 2) if read[1:-1] == run * 2 else (run,)
        for run, read in zip(runs, stretched, strict=True)
    )
    return list(map("".join, islice(product(*choices), _MOST_SPELLINGS)))


def _with_masks(db: sa.Connection, wanted: list[list[str]]) -> list[int]:
    """The items with stars in their words that fit, if a star may be any letter but the first."""

    def masked(word: str) -> str:
        letters = "".join(f"[{re.escape(letter)}*]" for letter in word[1:])
        return re.escape(word[0]) + letters + r"(?:(?<!\*)|(?!\S))"

    patterns = [re.compile(f"(?<!\\S)(?:{'|'.join(map(masked, own))})") for own in wanted]
    rows = db.execute(sa.select(items.c.id, items.c.words).where(MASKED))
    return [number for number, words in rows if all(each.search(words) for each in patterns)]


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


def reindex(db: sa.Connection, item: Row, words: str) -> None:
    """The old words leave the file when the part is next written anew, as by `unindex`."""
    if db.dialect.name == "sqlite":
        table = _table(item.id // PART)
        old = {table.name: "delete", "rowid": item.id, "words": item.words}
        db.execute(table.insert().values(old))
        db.execute(table.insert().values(rowid=item.id, words=words))


def unindex(db: sa.Connection, part: int, which: Condition) -> None:
    """Leave no trace of these items' words. All of them must be in that part."""
    if db.dialect.name == "sqlite":
        table = _table(part)
        rows = sa.select(sa.literal("delete"), items.c.id, items.c.words).where(which)
        db.execute(table.insert().from_select([table.name, "rowid", "words"], rows))
        db.execute(table.insert().values({table.name: "optimize"}))


def _table(part: int) -> sa.TableClause:
    name = f"search_{part}"
    return sa.table(name, sa.column(name), sa.column("rowid"), sa.column("words"))


def _in_sqlite(db: sa.Connection, words: list[list[str]], most: int) -> list[int] | None:
    def begins(word: str) -> str:
        # Its index cuts words at an apostrophe or a star as well.
        pieces = "".join(c if c.isalnum() or not c.isascii() else " " for c in word)
        return " ".join(f'"{piece}"*' for piece in pieces.split()) or '""'

    wanted = " AND ".join(f"({' OR '.join(map(begins, own))})" for own in words)
    found: list[int] = []
    last = last_id(db, items)
    for part in range(last // PART + 1 if last else 0):
        query = f"SELECT json_group_array(rowid) FROM search_{part}(?)"
        found += orjson.loads(db.exec_driver_sql(query, (wanted,)).scalar_one())
        if len(found) > most:
            return None
    return found


def _in_postgresql(db: sa.Connection, words: list[list[str]], most: int) -> list[int] | None:
    """The settings last until the read ends, and so also serve a query with `indexed`."""
    db.exec_driver_sql(_PLANNING)
    for ending in ("", ":*"):  # Whole words are far quicker to count than beginnings.
        first = sa.select(items.c.id).where(_has_words(words, ending)).limit(most + 1).subquery()
        found: list[int] = db.scalar(sa.select(sa.func.array_agg(first.c.id))) or []
        if len(found) > most:
            return None
    return found


def _has_words(words: list[list[str]], ending: str) -> Condition:
    """In the form of PostgreSQL's index."""
    quoted = (["'" + word.replace("'", "''") + "'" + ending for word in own] for own in words)
    wanted = " & ".join(f"({' | '.join(own)})" for own in quoted)
    vector = sa.func.array_to_tsvector(sa.text("string_to_array(words, ' ')"))
    return vector.bool_op("@@")(sa.cast(wanted, TSQUERY))
