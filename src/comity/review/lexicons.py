"""Lexicons in the store, where people accept, edit or reject their entries."""

import json
import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

import sqlalchemy as sa
from pydantic import TypeAdapter
from sqlalchemy import Column, Double, ForeignKey, Index, Integer, Table, Text

from comity.errors import InputError
from comity.lexicon.entries import STATUSES, Entry, check_choice
from comity.lexicon.spelling import keys_of, lower
from comity.review.annotation.copies import copy_key
from comity.review.schema import metadata
from comity.review.stale import check_unchanged, version
from comity.review.store import Condition, Store, retire_ids
from comity.text.sentences import sentences_of

_SHORTEST_QUOTE = 25  # A shorter run of words turns up in unrelated texts.
_ENTRY = TypeAdapter(Entry)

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

    @property
    def version(self) -> str:
        return version(self.revision, self.time)


def create(store: Store, name: str, new: Sequence[Entry]) -> int:
    name = " ".join(name.split())
    if not 0 < len(name) <= 100 or not name.isprintable():
        raise InputError("Give the lexicon a name of up to 100 characters")
    rows = _rows(new)
    with store.write() as db:
        lexicon = retire_ids(db, lexicons) + 1
        db.execute(lexicons.insert().values(id=lexicon, name=name, created=time.time()))
        if rows:
            numbered = [row | {"number": number} for number, row in enumerate(rows, 1)]
            db.execute(entries.insert().values(lexicon_id=lexicon, revision=0), numbered)
    return lexicon


def delete(store: Store, lexicon: int) -> None:
    with store.write() as db:
        retire_ids(db, lexicons)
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
    return list(map(_stored, rows))


def add(store: Store, lexicon: int, entry: Entry, who: str) -> int:
    (row,) = _rows([entry])
    with store.write() as db:
        if db.scalar(sa.select(lexicons.c.id).where(lexicons.c.id == lexicon)) is None:
            raise InputError("This lexicon has been deleted")
        _refuse_duplicate(db, lexicon, entry)
        last = sa.select(sa.func.max(entries.c.number)).where(entries.c.lexicon_id == lexicon)
        number = (db.scalar(last) or 0) + 1
        place = {"lexicon_id": lexicon, "number": number, "revision": 0}
        db.execute(entries.insert().values(**row, **place, who=who, time=time.time()))
    return number


def edit(store: Store, lexicon: int, number: int, seen: str, entry: Entry, who: str) -> None:
    (row,) = _rows([entry])
    with store.write() as db:
        _check_unchanged(db, lexicon, {number: seen})
        db.execute(_change(lexicon, [number], who).values(**row))


def decide(store: Store, lexicon: int, seen: Mapping[int, str], status: str, who: str) -> int:
    """`seen` has the version of each entry, by number. All of them change, or none."""
    check_choice("status", status, STATUSES)
    with store.write() as db:
        _check_unchanged(db, lexicon, seen)
        return db.execute(_change(lexicon, list(seen), who).values(status=status)).rowcount


def remove(store: Store, lexicon: int, seen: Mapping[int, str]) -> int:
    with store.write() as db:
        _check_unchanged(db, lexicon, seen)
        return db.execute(entries.delete().where(_among(lexicon, list(seen)))).rowcount


def erase_examples(store: Store, texts: Collection[str]) -> None:
    """Delete the examples that were taken from these texts. Their entries and senses stay."""
    with store.read() as db:
        rows = db.execute(sa.select(entries).where(entries.c.body.contains('"examples": [{'))).all()
    held = {(row.lexicon_id, row.number): _examples(_entry(row)) for row in rows}
    if not held or not texts:
        return
    quoted = _quoted(set().union(*held.values()), texts)
    with store.write() as db:
        for lexicon, number in (place for place, own in held.items() if own & quoted):
            for row in db.execute(sa.select(entries).where(_among(lexicon, [number]))).all():
                body = json.loads(row.body)
                for sense in body["senses"]:
                    sense["examples"] = [e for e in sense["examples"] if e["text"] not in quoted]
                change = entries.update().where(_among(lexicon, [number]))
                db.execute(change.values(body=json.dumps(body), revision=row.revision + 1))


def only_language(store: Store, lexicon: int) -> str:
    """The language of every entry, or "" if they differ."""
    with store.read() as db:
        bodies = db.scalars(sa.select(entries.c.body).where(entries.c.lexicon_id == lexicon))
        languages: set[str] = {json.loads(body)["language"] for body in bodies}
    return languages.pop() if len(languages) == 1 else ""


def _examples(entry: Entry) -> set[str]:
    return {example.text for sense in entry.senses for example in sense.examples}


def _quoted(examples: set[str], texts: Collection[str]) -> set[str]:
    """Those that are one of the texts, a sentence of one, or a long part of one."""
    import polars as pl

    keys = {example: copy_key(example) for example in examples}
    wanted = pl.Series(list(filter(None, set(keys.values()))), dtype=pl.String).implode()
    own = pl.DataFrame({"text": list(texts), "key": list(map(copy_key, texts))})
    own = own.with_columns(parts=pl.col("key").str.extract_many(wanted, overlapping=True))
    found: set[str] = set()
    for text, key, parts in own.filter(pl.col("parts").list.len() > 0).iter_rows():
        whole = {key, *map(copy_key, sentences_of(text))}
        found.update(part for part in parts if part in whole or len(part) >= _SHORTEST_QUOTE)
    return {example for example, key in keys.items() if key in found}


def _check_unchanged(db: sa.Connection, lexicon: int, seen: Mapping[int, str]) -> None:
    rows = db.execute(sa.select(entries).where(_among(lexicon, list(seen))))
    now = {row.number: _stored(row) for row in rows}
    for number, own in seen.items():
        found = now.get(number)
        what = f"the entry {found.entry.lemma[:60]!r}" if found else "the entries"
        check_unchanged(own, found.version if found else "deleted", what)


def _refuse_duplicate(db: sa.Connection, lexicon: int, new: Entry) -> None:
    """The same lemma in another language or as another part of speech is no duplicate."""
    alike = entries.c.words.startswith(keys_of([new.lemma])[0], autoescape=True)
    for row in db.execute(sa.select(entries).where(entries.c.lexicon_id == lexicon, alike)).all():
        old = _entry(row)
        pairs = (old.language, new.language), (old.pos, new.pos)
        differs = any(one and other and one != other for one, other in pairs)
        if lower(old.lemma) == lower(new.lemma) and not differs:
            raise InputError(
                f"{old.lemma!r} is an entry already, and is {old.status}: search for it to edit it"
            )


def _among(lexicon: int, numbers: Sequence[int]) -> Condition:
    return (entries.c.lexicon_id == lexicon) & entries.c.number.in_(numbers)


def _stored(row: sa.Row[Any]) -> Stored:
    return Stored(row.number, _entry(row), row.revision, row.who, row.time)


def _change(lexicon: int, numbers: Sequence[int], who: str) -> sa.Update:
    chosen = entries.update().where(_among(lexicon, numbers))
    return chosen.values(revision=entries.c.revision + 1, who=who, time=time.time())


def _rows(new: Sequence[Entry]) -> list[dict[str, Any]]:
    keys = keys_of([" , ".join((each.lemma, *each.forms, *each.irregular)) for each in new])
    bodies = map(asdict, new)
    return [
        {"status": body.pop("status"), "words": words, "body": json.dumps(body)}
        for body, words in zip(bodies, keys, strict=True)
    ]


def _entry(row: sa.Row[Any]) -> Entry:
    return _ENTRY.validate_python(json.loads(row.body) | {"status": row.status})
