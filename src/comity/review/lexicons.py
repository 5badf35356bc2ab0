"""Lexicons in the store, where people accept, edit or reject their entries."""

import json
import time
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy import Column, Double, ForeignKey, Index, Integer, Table, Text

from comity.errors import InputError
from comity.lexicon.entries import STATUSES, Entry, Example, Frequency, Sense, check_choice
from comity.lexicon.spelling import keys_of
from comity.review.schema import metadata
from comity.review.store import Store

lexicons = Table(
    "lexicons",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False),
    Column("created", Double, nullable=False),
)
entries = Table(
    "lexicon_entries",
    metadata,
    Column("lexicon_id", ForeignKey("lexicons.id"), primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("status", Text, nullable=False),
    Column("words", Text, nullable=False),  # Its lemma and forms, normalised, for searching.
    Column("body", Text, nullable=False),  # The rest of the entry, in JSON.
    Column("revision", Integer, nullable=False),
    Column("who", Text),
    Column("time", Double),
    Index("lexicon_entries_by_status", "lexicon_id", "status", "number"),
)


class Summary(NamedTuple):
    """`counts` has the number of entries of each status."""

    id: int
    name: str
    created: float
    counts: dict[str, int]


class Stored(NamedTuple):
    """`who` changed it last. `revision` goes up with each change."""

    number: int
    entry: Entry
    revision: int
    who: str | None
    time: float | None


def create(store: Store, name: str, new: Sequence[Entry]) -> int:
    name = " ".join(name.split())
    if not 0 < len(name) <= 100 or not name.isprintable():
        raise InputError("Give the lexicon a name of up to 100 characters")
    rows = _rows(new)
    with store.write() as db:
        insert = lexicons.insert().values(name=name, created=time.time())
        lexicon: int = db.execute(insert.returning(lexicons.c.id)).scalar_one()
        if rows:
            numbered = [row | {"number": number} for number, row in enumerate(rows, 1)]
            db.execute(entries.insert().values(lexicon_id=lexicon, revision=0), numbered)
    return lexicon


def delete(store: Store, lexicon: int) -> None:
    with store.write() as db:
        db.execute(entries.delete().where(entries.c.lexicon_id == lexicon))
        db.execute(lexicons.delete().where(lexicons.c.id == lexicon))


def summaries(store: Store, lexicon: int | None = None) -> list[Summary]:
    """Of one lexicon, or of all with the newest first."""
    chosen = sa.true() if lexicon is None else lexicons.c.id == lexicon
    groups = entries.c.lexicon_id, entries.c.status
    counting = sa.select(*groups, sa.func.count()).join(lexicons).where(chosen).group_by(*groups)
    with store.read() as db:
        rows = db.execute(sa.select(lexicons).where(chosen).order_by(lexicons.c.id.desc())).all()
        counts = {(owner, status): count for owner, status, count in db.execute(counting)}
    return [
        Summary(
            row.id,
            row.name,
            row.created,
            {status: counts.get((row.id, status), 0) for status in STATUSES},
        )
        for row in rows
    ]


def find(
    store: Store,
    lexicon: int,
    status: str = "",
    search: str = "",
    after: int = 0,
    limit: int | None = None,
) -> list[Stored]:
    """The entries whose number is over `after`, in order."""
    query = sa.select(entries).where(entries.c.lexicon_id == lexicon, entries.c.number > after)
    if status:
        check_choice("status", status, STATUSES)
        query = query.where(entries.c.status == status)
    if search:
        query = query.where(entries.c.words.contains(keys_of([search])[0], autoescape=True))
    with store.read() as db:
        rows = db.execute(query.order_by(entries.c.number).limit(limit)).all()
    return [Stored(row.number, _entry(row), row.revision, row.who, row.time) for row in rows]


def add(store: Store, lexicon: int, entry: Entry, who: str) -> int:
    (row,) = _rows([entry])
    with store.write() as db:
        if db.scalar(sa.select(lexicons.c.id).where(lexicons.c.id == lexicon)) is None:
            raise InputError("This lexicon has been deleted")
        last = sa.select(sa.func.max(entries.c.number)).where(entries.c.lexicon_id == lexicon)
        number = (db.scalar(last) or 0) + 1
        place = {"lexicon_id": lexicon, "number": number, "revision": 0}
        db.execute(entries.insert().values(**row, **place, who=who, time=time.time()))
    return number


def edit(store: Store, lexicon: int, number: int, revision: int, entry: Entry, who: str) -> None:
    """Refused if the entry has changed since `revision`, so that nobody's work is overwritten."""
    unchanged = _change(lexicon, [number], who).where(entries.c.revision == revision)
    (row,) = _rows([entry])
    with store.write() as db:
        if not db.execute(unchanged.values(**row)).rowcount:
            raise InputError("Someone has changed this entry meanwhile: reload it to see how")


def decide(store: Store, lexicon: int, numbers: Sequence[int], status: str, who: str) -> int:
    check_choice("status", status, STATUSES)
    with store.write() as db:
        return db.execute(_change(lexicon, numbers, who).values(status=status)).rowcount


def _change(lexicon: int, numbers: Sequence[int], who: str) -> sa.Update:
    chosen = entries.update().where(entries.c.lexicon_id == lexicon, entries.c.number.in_(numbers))
    return chosen.values(revision=entries.c.revision + 1, who=who, time=time.time())


def _rows(new: Sequence[Entry]) -> list[dict[str, Any]]:
    keys = keys_of([" , ".join((each.lemma, *each.forms, *each.irregular)) for each in new])
    bodies = map(asdict, new)
    return [
        {"status": body.pop("status"), "words": words, "body": json.dumps(body)}
        for body, words in zip(bodies, keys, strict=True)
    ]


def _entry(row: sa.Row[Any]) -> Entry:
    def tuples(values: dict[str, Any]) -> dict[str, Any]:
        return {
            name: tuple(each) if isinstance(each, list) else each for name, each in values.items()
        }

    body = json.loads(row.body, object_hook=tuples)
    senses = (
        replace(Sense(**sense), examples=tuple(Example(**each) for each in sense["examples"]))
        for sense in body.pop("senses")
    )
    frequencies = tuple(Frequency(**each) for each in body.pop("frequencies"))
    return Entry(**body, senses=tuple(senses), frequencies=frequencies, status=row.status)
