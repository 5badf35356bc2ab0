"""Projects, their people and their items."""

import time
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import sqlalchemy as sa

from comity.errors import InputError
from comity.review.accounts import account_name
from comity.review.annotation.items import MOST_ITEMS, Item, Rating
from comity.review.annotation.schema import STATES, annotations, members, posts, projects
from comity.review.annotation.scheme import Answer, Scheme
from comity.review.schema import users
from comity.review.stale import check_unchanged, version
from comity.review.store import Condition, Store, last_id, retire_ids

MOST_PER_ITEM = 20


@dataclass(frozen=True)
class Project:
    """`people` says of each member's account whether they are a senior."""

    id: int
    name: str
    scheme: Scheme = field(hash=False)
    per_item: int
    show_scores: bool
    people: dict[int, bool] = field(hash=False)

    @property
    def version(self) -> str:
        return version(self.per_item, self.show_scores, sorted(self.people.items()))


def create(store: Store, name: str, scheme: Scheme, per_item: int, new: Sequence[Item]) -> Project:
    name = " ".join(name.replace("\0", " ").split())
    if not 0 < len(name) <= 100:
        raise InputError("Give the project a name of up to 100 characters")
    row = {"name": name, "scheme": scheme.model_dump(), "per_item": _checked(per_item)}
    with store.write() as db:
        if db.scalar(sa.select(projects.c.id).where(projects.c.name == name)):
            raise InputError(f"There is a project called {name!r} already: choose another name")
        number = retire_ids(db, projects) + 1
        db.execute(projects.insert().values(id=number, show_scores=False, **row))
        (project,) = find(db, number)
        _add(db, project, new)
    return project


def find(db: sa.Connection, number: int | None = None) -> list[Project]:
    """The project of that number, or else all of them."""
    query = sa.select(projects).order_by(projects.c.name)
    people = db.execute(sa.select(members)).all()
    return [
        Project(
            row.id,
            row.name,
            Scheme.model_validate(row.scheme),
            row.per_item,
            row.show_scores,
            {each.user_id: each.senior for each in people if each.project_id == row.id},
        )
        for row in db.execute(query if number is None else query.where(projects.c.id == number))
    ]


def change(
    store: Store,
    project: Project,
    per_item: int,
    show_scores: bool,
    people: Mapping[int, bool],
    seen: str,
) -> None:
    with store.write() as db:
        now = "".join(each.version for each in find(db, project.id))
        check_unchanged(seen, now, "this project's settings")
        settings = {"per_item": _checked(per_item), "show_scores": show_scores}
        db.execute(projects.update().where(projects.c.id == project.id).values(settings))
        db.execute(members.delete().where(members.c.project_id == project.id))
        for user, senior in people.items():
            db.execute(members.insert().values(project_id=project.id, user_id=user, senior=senior))
        if per_item != project.per_item:
            restate(db, load(db, project), per_item)


def delete(store: Store, project: Project) -> None:
    with store.write() as db:
        retire_ids(db, projects)
        db.execute(projects.delete().where(projects.c.id == project.id))


def add(store: Store, project: Project, new: Sequence[Item]) -> int:
    """Add items, and ratings of those that are there. Gives the number of new items."""
    with store.write() as db:
        if not (current := find(db, project.id)):
            raise InputError("This project has been deleted")
        return _add(db, current[0], new)


def load(db: sa.Connection, project: Project, *where: Condition) -> dict[int, Item]:
    """The items by number, and in order."""
    wanted = posts.c.project_id == project.id, *where
    rows = db.execute(sa.select(posts).where(*wanted).order_by(posts.c.id))
    found = {row.id: Item(row.name, row.text, row.extra) for row in rows}
    given = sa.select(annotations).join(posts).where(*wanted, annotations.c.answer.is_not(None))
    for row in db.execute(given.order_by(annotations.c.senior, annotations.c.annotator)):
        if item := found.get(row.item_id):
            item.ratings.append(
                Rating(row.annotator, Answer.model_validate(row.answer), row.senior)
            )
    return found


def first_disputes(db: sa.Connection, project: Project, most: int) -> dict[int, Item]:
    query = sa.select(posts.c.id).where(posts.c.project_id == project.id)
    numbers = db.scalars(query.where(posts.c.state == "disputed").order_by(posts.c.id).limit(most))
    return load(db, project, posts.c.id.in_(numbers.all()))


def progress(db: sa.Connection, project: Project) -> dict[str, int]:
    query = sa.select(posts.c.state, sa.func.count()).where(posts.c.project_id == project.id)
    return dict.fromkeys(STATES, 0) | dict(db.execute(query.group_by(posts.c.state)).all())


def save(db: sa.Connection, given: Sequence[tuple[int, Rating]]) -> None:
    """Each rating of an item replaces the one that `Item.add` would."""
    if not given:
        return
    rows = [
        {"item_id": number, "annotator": name, "senior": senior, "answer": answer.model_dump()}
        for number, (name, answer, senior) in given
    ]
    same = {name: annotations.c[name] == sa.bindparam(name) for name in rows[0]}
    replaced = same["item_id"] & same["senior"] & (same["annotator"] | annotations.c.senior)
    db.execute(annotations.delete().where(replaced), rows)
    db.execute(annotations.insert().values(time=time.time()), rows)


def restate(db: sa.Connection, changed: Mapping[int, Item], per_item: int) -> None:
    if rows := [{"number": at, "state": item.state(per_item)} for at, item in changed.items()]:
        db.execute(posts.update().where(posts.c.id == sa.bindparam("number")), rows)


def _add(db: sa.Connection, project: Project, new: Sequence[Item]) -> int:
    """An item is known by its name, or else by its text.

    A text that comes again, with no rating or with the same person's, is the next item that has it.
    """
    known = load(db, project)
    by_name = {item.name: number for number, item in known.items()}
    by_text: dict[str, list[int]] = defaultdict(list)
    for at, item in known.items():
        by_text[item.text].append(at)
    met: Counter[object] = Counter()
    spelt = _spellings(db, known)
    numbers = count(last_id(db, posts) + 1)
    taken = by_name.keys() | {item.name for item in new}
    names = (str(at) for at in count(len(known) + 1) if str(at) not in taken)
    added: list[dict[str, Any]] = []
    given: dict[tuple[int, str, bool], tuple[int, Rating]] = {}
    for item in new:
        ratings = [
            each._replace(annotator=spelt.setdefault(account_name(each.annotator), each.annotator))
            for each in item.ratings
        ]
        number = by_name.get(item.name)
        if not item.name:
            key = item.text, *((each.annotator, each.senior) for each in ratings)
            number = next(iter(by_text[item.text][met[key] : met[key] + 1]), None)
            met[key] += 1
        if number is None:
            number, name = next(numbers), item.name or next(names)
            known[number], by_name[name] = Item(name, item.text), number
            by_text[item.text].append(number)
            added.append({"id": number, "name": name, "text": item.text, "extra": item.extra})
        elif known[number].text != item.text:
            raise InputError(f"The item {item.name[:60]!r} has two texts: give each its own id")
        for rating in ratings:
            known[number].add(rating)
            given[number, "" if rating.senior else rating.annotator, rating.senior] = number, rating
    if len(known) > MOST_ITEMS:
        raise InputError(f"A project holds {MOST_ITEMS:,} items at most: start another")
    if added:
        db.execute(posts.insert().values(project_id=project.id, state="open"), added)
    save(db, list(given.values()))
    restate(db, {number: known[number] for number, _ in given.values()}, project.per_item)
    return len(added)


def _spellings(db: sa.Connection, known: Mapping[int, Item]) -> dict[str, str]:
    """The one spelling of each person's name: their account's, or else that of their ratings."""
    rated = {each.annotator for item in known.values() for each in item.ratings}
    names = [*sorted(rated), *db.scalars(sa.select(users.c.name))]
    return {account_name(name): name for name in names}


def _checked(per_item: int) -> int:
    if not 2 <= per_item <= MOST_PER_ITEM:
        raise InputError(f"Each item goes to between 2 and {MOST_PER_ITEM} annotators")
    return per_item
