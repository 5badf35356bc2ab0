"""Erasing texts for good. An item's id, scores and decisions remain."""

import time
from collections.abc import Sequence

import sqlalchemy as sa

from comity.errors import InputError
from comity.review import community, search
from comity.review.annotation.copies import erase_copies
from comity.review.intake import BATCH, one_of
from comity.review.schema import items
from comity.review.store import Store

_ERASED = dict.fromkeys(("text", "words", "context", "author"))


def erase(
    store: Store, ids: Sequence[str] = (), author: str | None = None, days: float | None = None
) -> int:
    """Erase the items that meet every condition given, and count them. `days` is an age."""
    with store.read() as db:
        conditions = [one_of(db, items.c.post_id, list(ids))] if ids else []
        if author:
            conditions.append(items.c.author == author)
        if days is not None:
            born = sa.func.coalesce(items.c.time, items.c.received)
            conditions.append(born < time.time() - days * 86400)
        if not conditions:
            raise InputError("Say what to erase: an item's id, an author or an age")
        query = sa.select(items.c.id, items.c.post_id).where(*conditions)
        found = db.execute(query.where(items.c.text.is_not(None))).all()
        gone = {row.post_id for row in found}.union(() if author or days is not None else ids)
        replies = sa.select(items.c.id, items.c.parent_id).where(items.c.context.is_not(None))
        quoting = [row.id for row in db.execute(replies) if row.parent_id in gone] if gone else []
    if not found and not quoting:
        return 0
    erase_copies(store, [row.id for row in found], gone)
    for start in range(0, len(found), BATCH):
        with store.write() as db:
            batch = one_of(db, items.c.id, [row.id for row in found[start : start + BATCH]])
            search.unindex(db, batch & items.c.text.is_not(None))
            db.execute(items.update().where(batch).values(state="erased", **_ERASED))
    with store.write() as db:
        db.execute(items.update().where(one_of(db, items.c.id, quoting)).values(context=None))
        search.compact(db)
    community.latest(store)  # Deletes a report that may quote what was erased.
    if store.is_sqlite:
        with store.read() as db:
            db.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
    return len(found)
