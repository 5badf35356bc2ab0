"""Putting a platform's events in the store."""

import asyncio
import time
from collections.abc import Callable, Sequence
from typing import Any

import sqlalchemy as sa

from comity.connect.events import Click, Deletion, Event, Message, Retraction, UserReport
from comity.detect.detector import Detector
from comity.review.live import connections, outbox, schema
from comity.review.live.rules import WITH_ORIGIN
from comity.review.live.schema import clicks, origins
from comity.review.moderation import decisions
from comity.review.moderation.arrivals import Arrivals, Report, set_deleted
from comity.review.moderation.intake import LONGEST_ID, NewItem, Scored, score
from comity.review.schema import NOT_ERASED, items
from comity.review.schema import decisions as entries
from comity.review.store import Row, Store, storable
from comity.types import MAX_TEXT_BYTES

_BATCH = 100
_tasks = schema.outbox.c
Observer = Callable[[Sequence[Scored]], object]


class Inbox:
    """`wake` is called when there may be something new in the outbox, and `observe` with the
    scores of what arrives."""

    def __init__(
        self,
        store: Store,
        connection: Row,
        detector: Callable[[], Detector],
        wake: Callable[[], object] = lambda: None,
        observe: Observer = lambda scored: None,
    ) -> None:
        self.cursor: dict[str, Any] = dict(connection.cursor)
        self._store, self._connection, self._detector = store, connection, detector
        self._wake, self._prefix = wake, f"{connection.kind}{connection.id}:"
        self._observe = observe

    async def take(self, events: Sequence[Event], **cursor: Any) -> None:
        """`cursor` is stored with the last of them, and is there again after a restart."""
        wanted = list(filter(self.wants, events))
        batches = [wanted[at : at + _BATCH] for at in range(0, len(wanted), _BATCH)] or [[]]
        for batch in batches:
            reached = cursor if batch is batches[-1] else {}
            if batch or not reached.items() <= self.cursor.items():
                await asyncio.to_thread(self._take, batch, reached)
                self._wake()
        self.cursor |= cursor

    async def choose(self, event: Click | Retraction) -> str:
        """Gives what to tell the person, if their choice was refused."""
        refusal = await asyncio.to_thread(self._choose, event)
        self._wake()
        return refusal

    def wants(self, event: Event) -> bool:
        if isinstance(event, Deletion):
            return True
        message = _message_of(event)
        may_read = not message.private or self._connection.settings.get("private")
        return bool(may_read and message.text.strip())

    def _take(self, events: list[Event], cursor: dict[str, Any]) -> None:
        detector, number = self._detector(), self._connection.id
        new = [self._item(_message_of(each)) for each in events if not isinstance(each, Deletion)]
        scored = zip(new, score(detector, new), strict=True)
        with self._store.write() as db:
            if connections.get(db, number).state == "removed":
                return
            arrivals, run = Arrivals(db, detector), list[tuple[Message, NewItem, Scored]]()
            for event in events:
                if isinstance(event, Message):
                    run.append((event, *next(scored)))
                    continue
                self._add(db, arrivals, run)
                run = []
                if isinstance(event, Deletion):
                    self._delete(db, event)
                else:
                    self._report(db, arrivals, event, *next(scored))
            self._add(db, arrivals, run)
            arrivals.announce()
            connections.note(db, number, "cursor", cursor)
        self._observe(arrivals.scored)

    def _item(self, message: Message) -> NewItem:
        return NewItem(
            self._prefix + message.id,
            storable(message.text, MAX_TEXT_BYTES // 4),
            _name(message.author),
            min(max(message.time, 0), time.time()),
            message.parent and self._prefix + _name(message.parent),
            self._prefix + _name(message.thread or message.channel),
            url=message.url,
            edited=message.edited,
        )

    def _add(
        self, db: sa.Connection, arrivals: Arrivals, run: list[tuple[Message, NewItem, Scored]]
    ) -> None:
        if not run:
            return
        messages, new, scored = zip(*run, strict=True)
        for message, item, outcome in zip(messages, new, arrivals.add(new, scored), strict=True):
            names = {"roles": list(message.roles), "channels": list(map(_name, message.channels))}
            own = items.c.post_id == item.post_id
            number = sa.select(items.c.id).where(own).scalar_subquery()
            if outcome == "edited":
                db.execute(origins.update().where(origins.c.item_id == number).values(names))
            if outcome != "created":
                continue
            place = {"channel": message.channel, "message": message.id, "alias": message.alias}
            row = {"connection_id": self._connection.id, "member": message.member, **place, **names}
            db.execute(origins.insert().values(item_id=number, **row))
            by_alias = message.alias and message.parent
            if parent := by_alias and self._find(db, origins.c.alias == message.parent):
                db.execute(items.update().where(own).values(parent_id=parent.post_id))

    def _report(
        self, db: sa.Connection, arrivals: Arrivals, report: UserReport, new: NewItem, own: Scored
    ) -> None:
        if not db.scalar(sa.select(items.c.id).where(items.c.post_id == new.post_id)):
            self._add(db, arrivals, [(report.message, new, own)])
        arrivals.report(Report(new.post_id, report.reason, report.key))

    def _delete(self, db: sa.Connection, deletion: Deletion) -> None:
        """What Comity itself deleted stays in the queue, or nobody would see a rule's mistakes."""
        if item := self._find(db, items.c.post_id == self._prefix + _name(deletion.id)):
            ours = [_tasks.kind == "delete", _tasks.attempts > 0, _tasks.state != "failed"]
            ours += [~_tasks.undo, ~_tasks.undone]
            if deletion.restored or not outbox.count(db, _tasks.item_id == item.id, *ours):
                set_deleted(db, [item.post_id], not deletion.restored)

    def _find(self, db: sa.Connection, which: sa.ColumnElement[bool]) -> Row | None:
        own = origins.c.connection_id == self._connection.id
        return db.execute(WITH_ORIGIN.where(own, which)).first()

    def _choose(self, event: Click | Retraction) -> str:
        number, key = self._connection.id, _name(event.key)
        same = (clicks.c.connection_id == number, clicks.c.key == key)
        with self._store.write() as db:
            earlier = db.execute(sa.select(clicks).where(*same)).first()
            if isinstance(event, Retraction):
                if earlier and earlier.entry:
                    db.execute(clicks.update().where(*same).values(entry=None))
                    _retract(db, earlier.entry)
                return ""
            posted = (_tasks.connection_id == number, _tasks.posted == _name(event.posted))
            if earlier or not (alert := outbox.first(db, *posted, _tasks.kind == outbox.ALERT)):
                return ""
            item, entry = self._find(db, items.c.id == alert.item_id), None
            who = f"{self._connection.kind}:{_name(event.who)}"
            refusal = _refusal(db, event, who, item, alert)
            if item and not refusal:
                if event.choice == "undo":
                    decisions.retract(db, who, items.c.id == item.id)
                elif event.choice != item.state:
                    decision = decisions.Decision(item.post_id, event.choice, who)
                    entry = decisions.settle(db, item, decision)
            db.execute(clicks.insert().values((number, key, entry)))
        return refusal


def _retract(db: sa.Connection, entry: int) -> None:
    """An earlier decision then stands again, unless its click has been taken back as well."""
    made = db.execute(sa.select(entries).where(entries.c.id == entry)).one()
    own = (entries.c.item_id == made.item_id, entries.c.who == made.who, NOT_ERASED)
    while decisions.retract(db, made.who, *own, ~sa.exists().where(clicks.c.entry == entries.c.id)):
        pass


def _refusal(db: sa.Connection, click: Click, who: str, item: Row | None, alert: Row) -> str:
    if item is None:
        return "That message has been erased, so nothing was saved."
    if not click.may_moderate(item.channel):
        return "Only those who may delete that message can decide it, so nothing was saved."
    if item.revision != alert.revision:
        return "That message has been edited since this alert, so nothing was saved."
    if click.choice != item.state and decisions.decider_of(db, item) not in (None, who):
        return "Another moderator has decided otherwise. To change that, follow the link Review."
    return ""


def _message_of(event: Message | UserReport) -> Message:
    return event if isinstance(event, Message) else event.message


def _name(text: str) -> str:
    return storable(text, LONGEST_ID)
