"""The connections that admins have set up. A removed one keeps its log, and loses its secrets."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from comity.errors import InputError
from comity.review.live import outbox
from comity.review.live.rules import Rules
from comity.review.live.schema import connections
from comity.review.stale import check_unchanged, version
from comity.review.store import Condition, Row, Store

WEBHOOK = "webhook"
Settings = dict[str, str]


def find(db: sa.Connection, *conditions: Condition) -> Sequence[Row]:
    query = sa.select(connections).where(*conditions)
    return db.execute(query.order_by(connections.c.id)).all()


def get(db: sa.Connection, number: int) -> Row:
    if found := find(db, connections.c.id == number):
        return found[0]
    raise InputError("There is no such connection")


def version_of(connection: Row) -> str:
    return version(connection.revision, connection.rules)


def create(store: Store, kind: str, name: str, settings: Settings, rules: Rules) -> int:
    row = {"kind": kind, "name": name, "settings": settings, "rules": rules.model_dump()}
    new = connections.insert().values(state="on", revision=0, cursor={}, health={}, **row)
    with store.write() as db:
        if find(db, connections.c.name == name, connections.c.state != "removed"):
            raise InputError(f"A connection is named {name} already: choose another name")
        number: int = db.execute(new.returning(connections.c.id)).scalar_one()
    return number


def change(store: Store, number: int, seen: str | None, **values: object) -> None:
    """It connects anew. `seen` is None for a change that no page made."""
    with store.write() as db:
        connection = _changeable(db, number, seen)
        values |= {"revision": connection.revision + 1, "health": connection.health | {"up": False}}
        if values.get("state") == "removed":
            values |= {"settings": {}, "cursor": {}, "health": {}}
            outbox.abandon(db, number)
        _update(db, number, **values)
    if "settings" in values:
        store.checkpoint(wipe=True)


def set_rules(store: Store, number: int, seen: str, rules: Rules) -> None:
    with store.write() as db:
        _changeable(db, number, seen)
        _update(db, number, rules=rules.model_dump())


def note(db: sa.Connection, number: int, column: str, news: dict[str, Any]) -> None:
    """Add to its `cursor` or its `health`."""
    old = getattr(get(db, number), column)
    if old | news != old:
        _update(db, number, **{column: old | news})


def _changeable(db: sa.Connection, number: int, seen: str | None) -> Row:
    connection = get(db, number)
    if connection.state == "removed":
        raise InputError("This connection has been removed")
    if seen is not None:
        check_unchanged(seen, version_of(connection), "this connection")
    return connection


def _update(db: sa.Connection, number: int, **values: object) -> None:
    db.execute(connections.update().where(connections.c.id == number).values(values))
