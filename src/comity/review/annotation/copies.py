"""Erasing what projects hold of the review store's items."""

import html
import re
from collections import defaultdict
from collections.abc import Collection

import sqlalchemy as sa

from comity.review.annotation.schema import posts
from comity.review.moderation.intake import BATCH
from comity.review.schema import items, revisions
from comity.review.store import Condition, Store, one_of

_MASKED = re.compile(
    r"\[(?:EMAIL|PHONE)\]|[A-Za-z0-9_.+-]{0,64}@\w+(?:[.@-][a-z0-9]+)*|(?:https?://|www\.)\S+"
    r"|\+?\(?\d(?:\W{0,3}\d){6,}"
)


def erase_copies(store: Store, numbers: list[int], post_ids: Collection[str]) -> None:
    """Delete the copies of these items, with their ratings, and the quotes of `post_ids`."""
    with store.read() as db:
        if db.scalar(sa.select(posts.c.id).limit(1)) is None:
            return
        owners, copies, quoting = _owners(db, one_of(db, items.c.id, numbers)), [], []
        for row in db.execute(sa.select(posts).execution_options(yield_per=BATCH)):
            key = copy_key(row.text)
            if key in owners and (not owners[key] or owners[key] & {row.name, *row.extra.values()}):
                copies.append(row.id)
            elif row.extra.get("parent_text") and row.extra.get("parent_id") in post_ids:
                quoting.append({"number": row.id, "extra": row.extra | {"parent_text": None}})
    with store.write() as db:
        db.execute(posts.delete().where(one_of(db, posts.c.id, copies)))
        if quoting:
            db.execute(posts.update().where(posts.c.id == sa.bindparam("number")), quoting)


def _owners(db: sa.Connection, leaving: Condition) -> dict[str, set[str]]:
    """For each text that leaves, the ids and authors of which a copy must name one.

    There are none unless the text also stays in the store, as someone else's "thanks" does.
    """
    query = sa.select(items.c.words, items.c.text, items.c.post_id, items.c.author)
    rows = db.execute(query.where(leaving)).all()
    same = one_of(db, items.c.words, list({row.words for row in rows}))
    staying = set(db.scalars(sa.select(items.c.words).where(same, ~leaving).distinct()))
    owners: dict[str, set[str]] = defaultdict(set)
    for words, text, *names in rows:
        owners[copy_key(text)].update(filter(None, names if words in staying else ()))
    earlier = sa.select(revisions.c.text, items.c.post_id, items.c.author).join(items)
    for text, *names in db.execute(earlier.where(leaving)):
        if owners.get(copy_key(text), True):
            owners[copy_key(text)].update(filter(None, names))
    return owners


def copy_key(text: str) -> str:
    """The same before and after `corpus build`."""
    return " ".join(_MASKED.sub("*", html.unescape(text)).split())
