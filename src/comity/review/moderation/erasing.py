"""Erasing texts for good. An item's id, scores and decisions remain."""

import time
from collections.abc import Sequence
from itertools import groupby

import sqlalchemy as sa

from comity.errors import InputError
from comity.review import community, lexicons
from comity.review.annotation.copies import erase_copies
from comity.review.jobs import (
    cancel_job,
    clear_leftovers,
    clear_strays,
    discard_jobs,
    forget_failures,
    list_jobs,
)
from comity.review.lab import datasets
from comity.review.live import outbox
from comity.review.moderation import search
from comity.review.moderation.intake import BATCH
from comity.review.schema import NOT_ERASED, items, reports, revisions, written_at
from comity.review.store import Condition, Row, Store, one_of
from comity.review.transfer import exporting
from comity.review.tuning import learning

_ERASED = dict.fromkeys(("text", "words", "context", "author", "url"))


def erase(
    store: Store, ids: Sequence[str] = (), author: str | None = None, days: float | None = None
) -> int:
    """Erase the items that meet every condition given, and count them. `days` is an age."""
    with store.read() as db:
        query = sa.select(*items.c["id", "post_id", "text", "decision_id"])
        found = sorted(db.execute(query.where(_chosen(db, ids, author, days))))
        by_id_alone = author is None and days is None  # Then a parent need not be stored itself.
        gone = {row.post_id for row in found}.union(ids if by_id_alone else ())
        earlier = sa.select(revisions.c.item_id.label("id"), revisions.c.text)
        earlier = earlier.where(one_of(db, revisions.c.item_id, [row.id for row in found]))
        texts = [*found, *db.execute(earlier)]
        quoting = _quoting(db, gone, {row.text for row in texts})
    clear_leftovers(store)
    forget_failures(store)
    if found or quoting:
        # The items go last, so that the same call finishes an erasure that was interrupted.
        clear_strays(store)
        erase_copies(store, [row.id for row in found], gone)
        _erase_from_lab(store, texts)
        lexicons.erase_examples(store, {row.text for row in texts})
        with store.write() as db:
            db.execute(items.update().where(one_of(db, items.c.id, quoting)).values(context=None))
        _erase_items(store, [row.id for row in found])
        _end_work_on(store, found)
    store.checkpoint(wipe=True)
    return len(found)


def count_by_author(
    store: Store, ids: Sequence[str] = (), author: str | None = None, days: float | None = None
) -> dict[str | None, int]:
    """What `erase` would erase, with the author of the most first."""
    query = sa.select(items.c.author, sa.func.count()).group_by(items.c.author)
    with store.read() as db:
        query = query.where(_chosen(db, ids, author, days))
        return dict(db.execute(query.order_by(sa.func.count().desc(), items.c.author)).all())


def _chosen(
    db: sa.Connection, ids: Sequence[str], author: str | None, days: float | None
) -> Condition:
    conditions = [one_of(db, items.c.post_id, list(ids))] if ids else []
    if author is not None:
        name = author.removeprefix("@")
        conditions.append(items.c.author.in_([name, f"@{name}"]))
    if days is not None:
        conditions.append(written_at < time.time() - days * 86400)
    if not conditions:
        raise InputError("Say what to erase: an item's id, an author or an age")
    return sa.and_(*conditions, NOT_ERASED)


def _quoting(db: sa.Connection, post_ids: set[str], texts: set[str]) -> list[int]:
    """Replies that hold a copy of their parent. Some name no parent, and are known by the copy."""
    replies = sa.select(items.c.id).where(items.c.context.is_not(None))
    named = db.scalars(replies.where(one_of(db, items.c.parent_id, list(post_ids)))).all()
    unnamed = replies.where(items.c.parent_id.is_(None), one_of(db, items.c.context, list(texts)))
    return [*named, *db.scalars(unnamed)]


def _erase_items(store: Store, numbers: list[int]) -> None:
    for part, group in groupby(numbers, lambda number: number // search.PART):
        own = list(group)
        for start in range(0, len(own), BATCH):
            with store.write() as db:
                batch = one_of(db, items.c.id, ids := own[start : start + BATCH])
                for table in (reports, revisions):
                    db.execute(table.delete().where(one_of(db, table.c.item_id, ids)))
                outbox.forget(db, ids)
                parents = sa.select(items.c.post_id).where(batch)
                late_replies = items.c.context.is_not(None), items.c.parent_id.in_(parents)
                db.execute(items.update().where(*late_replies).values(context=None))
                search.unindex(db, part, batch & NOT_ERASED)
                db.execute(items.update().where(batch).values(state="erased", **_ERASED))


def _erase_from_lab(store: Store, found: Sequence[Row]) -> None:
    """A text that also stays in the store, as someone else's "thanks" does, is kept."""
    for about in datasets.list_data(store):
        if held := datasets.texts_among(store, about, [row.text for row in found]):
            with store.read() as db:
                others = ~one_of(db, items.c.id, [row.id for row in found])
                same = sa.select(items.c.text).where(one_of(db, items.c.text, list(held)), others)
                held -= set(db.scalars(same.distinct()))
        if held:
            datasets.drop_texts(store, about, held)


def _end_work_on(store: Store, found: Sequence[Row]) -> None:
    """Stop the jobs that may have read these items, and delete the files that may quote them."""
    reason = "An item was erased meanwhile: start it again"
    discard_jobs(store, community.KIND, exporting.KIND, reason=reason)
    if any(row.decision_id for row in found):
        for job in list_jobs(store, learning.KIND, 1):
            cancel_job(store, job.id, reason)
