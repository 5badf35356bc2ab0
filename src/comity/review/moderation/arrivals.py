"""Items as a platform sends them: new, edited, reported and deleted.

Deliveries may be repeated or come out of order, and then change nothing.
"""

import time
from collections.abc import Sequence
from typing import Literal, NamedTuple

import sqlalchemy as sa

from comity.detect.detector import Detector
from comity.review.live import consequences
from comity.review.moderation import decisions, search
from comity.review.moderation.intake import (
    NewItem,
    Scored,
    insert_items,
    text_id,
    undecided_state,
    without_nul,
)
from comity.review.schema import EDIT, REPORT, UNDECIDED, claims, items, reports, revisions, skips
from comity.review.store import Row, one_of, storable
from comity.review.tuning import scored_with

LONGEST_REASON = 1000
Outcome = Literal["created", "exists", "edited", "stale"]


class Report(NamedTuple):
    """`key` tells it from the item's other reports, and is the same for a repeat."""

    post_id: str
    reason: str
    key: str


class Arrivals:
    """The changes of one transaction. Call `announce` after the last of them."""

    def __init__(self, db: sa.Connection, detector: Detector) -> None:
        self._db, self._detector, self._changed = db, detector, set[str]()
        self.scored: list[Scored] = []  # Of the texts that were not repeats.

    def add(self, new: Sequence[NewItem], scored: Sequence[Scored]) -> list[Outcome]:
        """An id that is stored with another text is an edit."""
        new = list(map(without_nul, new))
        words = search.words_of([item.text for item in new])
        inserted = insert_items(self._db, self._detector, new, scored, words)
        outcomes: list[Outcome] = [
            "created" if outcome == "created" else self._edit(item, own, spelt)
            for item, own, spelt, outcome in zip(new, scored, words, inserted, strict=True)
        ]
        for item, own, outcome in zip(new, scored, outcomes, strict=True):
            if outcome in ("created", "edited"):
                self._changed.add(item.post_id)
                self.scored.append(own)
        return outcomes

    def report(self, report: Report) -> None:
        """The first report of a text queues it, even if it was found fine. More only add up."""
        db, item = self._db, self._item(report.post_id)
        reason = storable(report.reason, LONGEST_REASON)
        key, own = text_id(report.key), sa.select(reports.c.key, reports.c.revision)
        earlier = dict(db.execute(own.where(reports.c.item_id == item.id)).all())
        if item.text is None or key in earlier:
            return
        db.execute(reports.insert().values((item.id, key, item.revision, reason, time.time())))
        if item.revision in earlier.values() or item.state == "abusive" or item.deleted:
            return
        decisions.reopen(db, item, REPORT)
        self._update(item, state="flagged", must_review=True)
        self._changed.add(item.post_id)

    def announce(self) -> None:
        named = one_of(self._db, items.c.post_id, list(self._changed))
        waiting = sa.select(items.c.id).where(named, items.c.state + "" == "flagged")
        consequences.of_flags(self._db, self._db.scalars(waiting).all())

    def _edit(self, new: NewItem, scored: Scored, words: str) -> Outcome:
        db, old = self._db, self._item(new.post_id)
        if old.text is None:
            return "exists"
        is_later = (new.edited or 0) > (old.edited or 0)
        if new.text == old.text:
            if is_later or (new.url and not old.url):
                self._update(
                    old, edited=new.edited if is_later else old.edited, url=old.url or new.url
                )
            return "exists"
        had = sa.exists().where(revisions.c.item_id == old.id, revisions.c.text == new.text)
        if not is_later and (new.edited != old.edited or db.scalar(sa.select(had))):
            return "stale"
        replaced = (old.id, old.revision, old.text, old.score, time.time())
        db.execute(revisions.insert().values(replaced))
        search.reindex(db, old, words)
        decisions.reopen(db, old, EDIT)
        db.execute(skips.delete().where(skips.c.item_id == old.id))
        # People have read what was there, and a hidden post must be able to come back.
        must_review = old.state in ("flagged", "abusive")
        values = scored._asdict() | {"text": new.text, "words": words, "edited": new.edited}
        values |= {"revision": old.revision + 1, "must_review": must_review}
        values |= {"policy": new.policy, "given_language": new.given_language}
        self._update(old, **values, url=new.url or old.url)
        self._update(old, state=undecided_state)
        scored_with.note(db, self._detector)
        return "edited"

    def _item(self, post_id: str) -> Row:
        return self._db.execute(sa.select(items).where(items.c.post_id == post_id)).one()

    def _update(self, item: Row, **values: object) -> None:
        self._db.execute(items.update().where(items.c.id == item.id).values(values))


def set_deleted(db: sa.Connection, post_ids: Sequence[str], deleted: bool = True) -> int:
    """Close the items that their platform has deleted, or open restored ones. Decisions stay."""
    changing = items.c.deleted.is_(None) if deleted else items.c.deleted.is_not(None)
    named = items.update().where(one_of(db, items.c.post_id, list(post_ids)), changing)
    marked = named.values(deleted=time.time() if deleted else None).returning(items.c.id)
    numbers = list(db.scalars(marked))
    undecided = (items.c.state + "").in_([*UNDECIDED, "deleted"])
    chosen = items.update().where(one_of(db, items.c.id, numbers), undecided)
    db.execute(chosen.values(state=undecided_state))
    db.execute(claims.delete().where(one_of(db, claims.c.item_id, numbers)))
    for number in numbers:
        consequences.refresh_alert(db, number)
    return len(numbers)
