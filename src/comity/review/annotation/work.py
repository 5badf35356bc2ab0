"""Hand out items, and take answers."""

import time

import sqlalchemy as sa

from comity.errors import InputError
from comity.review.annotation.items import Item, Rating
from comity.review.annotation.projects import Project, load, restate, save
from comity.review.annotation.schema import annotations, posts
from comity.review.stale import ConflictError, check_unchanged, version
from comity.review.store import Store

HOLD_SECONDS = 30 * 60
_ANSWERED = annotations.c.answer.is_not(None)


def next_item(store: Store, project: Project, name: str, senior: bool) -> int | None:
    """The first dispute for a senior. An annotator gets an item that is held for them a while."""
    own = (
        sa.select(posts.c.id).where(posts.c.project_id == project.id).order_by(posts.c.id).limit(1)
    )
    if senior:
        with store.read() as db:
            return db.scalars(own.where(posts.c.state == "disputed")).first()
    now, theirs = time.time(), annotations.c.annotator == name
    here = annotations.c.item_id == posts.c.id
    counting = here & ~theirs & (_ANSWERED | (annotations.c.time > now - HOLD_SECONDS))
    takers = sa.select(sa.func.count()).where(counting).scalar_subquery()
    free = own.where(posts.c.state == "open", ~sa.exists().where(here, theirs, _ANSWERED))
    with store.write() as db:
        held = db.scalar(
            free.where(posts.c.id.in_(sa.select(annotations.c.item_id).where(theirs, ~_ANSWERED)))
        )
        number: int | None = held or db.scalar(free.where(takers < project.per_item))
        if number is not None:
            db.execute(annotations.delete().where(annotations.c.item_id == number, theirs))
            row = {"item_id": number, "annotator": name, "senior": False, "time": now}
            db.execute(annotations.insert().values(row))
    return number


def offered(
    db: sa.Connection, project: Project, number: int, name: str, senior: bool
) -> Item | None:
    """The item, if they may see it: an annotator's own, or for a senior one that is not open."""
    item = load(db, project, posts.c.id == number).get(number)
    if senior:
        return item if item and item.state(project.per_item) != "open" else None
    given = annotations.c.item_id == number, annotations.c.annotator == name
    return item if db.scalar(sa.select(sa.exists().where(*given))) else None


def version_of(item: Item, name: str, senior: bool) -> str:
    """Of what they are shown, which for an annotator is nobody else's rating."""
    return version(item.text, [each for each in item.ratings if senior or each.annotator == name])


def answer(store: Store, project: Project, number: int, rating: Rating, seen: str) -> None:
    with store.write() as db:
        item = offered(db, project, number, rating.annotator, rating.senior)
        if item is None:
            raise InputError("This item is not yours to label: go on to the next")
        if not rating.senior and item.state(project.per_item) == "settled":
            raise ConflictError("A senior has settled this item, so its ratings stay as they are")
        check_unchanged(seen, version_of(item, rating.annotator, rating.senior), "this item")
        rating = rating._replace(answer=project.scheme.checked(rating.answer, item.text))
        item.add(rating)
        save(db, [(number, rating)])
        restate(db, {number: item}, project.per_item)


def neighbours(
    db: sa.Connection, project: Project, number: int | None, name: str
) -> tuple[int | None, int | None]:
    """Of the items that they have answered, those before and after. A new one comes after all."""
    done = sa.select(posts.c.id).join(annotations).where(posts.c.project_id == project.id)
    done = done.where(annotations.c.annotator == name, _ANSWERED).limit(1)
    earlier = done.order_by(posts.c.id.desc())
    if number is None or not db.scalar(done.where(posts.c.id == number)):
        return db.scalar(earlier), None
    later = done.where(posts.c.id > number).order_by(posts.c.id)
    return db.scalar(earlier.where(posts.c.id < number)), db.scalar(later)


def answered(db: sa.Connection, project: Project, name: str | None = None) -> dict[str, int]:
    """How many items each person, or only the one named, has labelled or settled."""
    query = sa.select(annotations.c.annotator, sa.func.count()).join(posts)
    query = query.where(posts.c.project_id == project.id, _ANSWERED)
    if name is not None:
        query = query.where(annotations.c.annotator == name)
    return dict(db.execute(query.group_by(annotations.c.annotator)).all())
