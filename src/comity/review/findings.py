"""Confirming and dismissing the community report's findings.

A review is kept as a verdict on the finding's posts. So it names nobody, it holds in later reports,
and a person whose finding was dismissed is named again only for new posts.
"""

import time
from collections.abc import Sequence
from typing import Literal

import sqlalchemy as sa

from comity.review.schema import finding_reviews, items, revisions
from comity.review.stale import check_unchanged, version
from comity.review.store import Row, Store, by_post_id, one_of, retire_ids

Topic = Literal["attack", "spam"]


def topic_of(kind: str) -> Topic:
    return "spam" if kind == "spammer" else "attack"


def list_reviews(store: Store) -> Sequence[Row]:
    """The oldest first."""
    with store.read() as db:
        return _reviews(db)


def review_of(reviews: Sequence[Row], kind: str, post_ids: Sequence[str]) -> Row | None:
    """The latest review of such a finding that covers all of these posts."""
    own = (each for each in reversed(reviews) if each.kind == kind)
    return next((each for each in own if set(post_ids).issubset(each.post_ids)), None)


def version_of(report: int, review: Row | None) -> str:
    return version(report, review and review.id)


def add_review(
    store: Store,
    kind: str,
    post_ids: Sequence[str],
    confirmed: bool,
    who: str,
    *,
    report: int,
    as_of: float,
    seen: str,
) -> None:
    """`as_of` is when the `report` read the posts."""
    with store.write() as db:
        standing = review_of(_reviews(db), kind, post_ids)
        check_unchanged(seen, version_of(report, standing), "this finding")
        new = {"kind": kind, "post_ids": list(post_ids), "confirmed": confirmed, "as_of": as_of}
        number = retire_ids(db, finding_reviews) + 1
        db.execute(finding_reviews.insert().values(id=number, who=who, time=time.time(), **new))


def remove_review(store: Store, number: int) -> None:
    with store.write() as db:
        retire_ids(db, finding_reviews)
        db.execute(finding_reviews.delete().where(finding_reviews.c.id == number))


def verdicts(store: Store) -> dict[Topic, dict[str, bool]]:
    """By post. The latest review wins, and an edit ends those that came before it."""
    found: dict[Topic, dict[str, bool]] = {"attack": {}, "spam": {}}
    edits = sa.select(items.c.post_id, sa.func.max(revisions.c.replaced)).join(revisions)
    with store.read() as db:
        reviews = _reviews(db)
        named = one_of(db, items.c.post_id, [post for each in reviews for post in each.post_ids])
        edited = dict(db.execute(edits.where(named).group_by(items.c.post_id)).all())
    for review in reviews:
        unchanged = (post for post in review.post_ids if edited.get(post, 0) <= review.as_of)
        found[topic_of(review.kind)] |= dict.fromkeys(unchanged, review.confirmed)
    return found


def first_posts(store: Store, reviews: Sequence[Row]) -> dict[str, str | None]:
    """The text of each review's strongest post, unless it has been erased."""
    with store.read() as db:
        return by_post_id(db, items.c.text, [each.post_ids[0] for each in reviews])


def _reviews(db: sa.Connection) -> Sequence[Row]:
    return db.execute(finding_reviews.select().order_by(finding_reviews.c.id)).all()
