"""Turning flags and decisions into tasks, in the transaction that stores them."""

import time
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

import orjson
import sqlalchemy as sa

from comity.review.live import connections, outbox, schema
from comity.review.live.outbox import ACTIONS, ALERT, DECIDED, FLAGGED, REFRESH, UNTRIED, WAITING
from comity.review.live.rules import HOUR, WITH_ORIGIN, Rule, Rules
from comity.review.schema import EDIT, LOG, decisions, items, reports
from comity.review.store import Condition, Row, one_of

GRACE_SECONDS = 5  # In which a slip of the finger can be undone before a message is deleted.
_LONGEST_TEXT = 2000  # In a webhook, whose body should stay under 20 kB.
_tasks, _connections = schema.outbox.c, schema.connections.c


def of_flags(db: sa.Connection, item_ids: Sequence[int]) -> None:
    """These items have joined the queue, or wait there with a new text or a first report."""
    if not item_ids:
        return
    if hooks := _webhooks(db, "flags"):
        waiting = sa.select(items).where(one_of(db, items.c.id, list(item_ids)))
        for item in db.execute(waiting.order_by(items.c.id)).all():
            data = {"id": item.post_id, "text": item.text[:_LONGEST_TEXT], "author": item.author}
            data |= {"url": item.url, "flagged": item.flagged, "language": item.language}
            data |= {"scores": orjson.loads(item.scores), "reports": reasons(db, item)}
            _send(db, hooks, item.id, FLAGGED, data | {"revision": item.revision})
    for item, rules in _from_platforms(db, item_ids):
        for rule in rules.rules:
            if rule.when != "flagged" or not rule.fits(item):
                continue
            if not rule.is_automatic:
                _add_unless_waiting(db, item, REFRESH if _is_announced(db, item) else ALERT)
            elif not (rules.exempts(item) or has_been_judged(db, item)):
                _act(db, item, rule, None, _is_capped(db, item, rules))


def of_decisions(db: sa.Connection, after: int) -> None:
    """For the entries of the log that follow `after`."""
    if not connections.find(db, _connections.state != "removed"):
        return
    hooks = _webhooks(db, "decisions")
    for entry in db.execute(LOG.where(decisions.c.id > after).order_by(decisions.c.id)).all():
        data = {"entry": entry.id, "id": entry.post_id, "decision": entry.verdict}
        data |= {"labels": entry.labels, "undo": entry.undo, "who": entry.who}
        _send(db, hooks, entry.item_id, DECIDED, data | {"time": _moment(entry.time)})
        for item, rules in _from_platforms(db, [entry.item_id]):
            if entry.verdict == "abusive":
                for rule in rules.rules:
                    if rule.when == "abusive" and rule.fits(item):
                        _act(db, item, rule, entry.who)
            elif entry.who != EDIT:  # Or an author could bring a hidden message back.
                _reverse(db, item, entry.who, is_fine=entry.verdict == "fine")
            refresh_alert(db, item.id)


def refresh_alert(db: sa.Connection, item_id: int) -> None:
    """Have the item's alert say how things now stand."""
    sent = (_tasks.kind == ALERT, _tasks.attempts > 0, _tasks.state.in_(["waiting", "done"]))
    if outbox.count(db, _tasks.item_id == item_id, *sent):
        for item, _ in _from_platforms(db, [item_id]):
            _add_unless_waiting(db, item, REFRESH)


def reasons(db: sa.Connection, item: Row) -> list[str]:
    """Those of the first few reports of its present text."""
    own = (reports.c.item_id == item.id, reports.c.revision == item.revision)
    return list(
        db.scalars(sa.select(reports.c.reason).where(*own).order_by(reports.c.time).limit(3))
    )


def if_abusive(db: sa.Connection, item_id: int) -> list[str]:
    """What that decision would do, in words."""
    return [
        rule.effect
        for item, rules in _from_platforms(db, [item_id])
        for rule in rules.rules
        if rule.when == "abusive" and rule.fits(item) and _is_new(db, item, rule)
    ]


def _webhooks(db: sa.Connection, wanted: str) -> list[Row]:
    found = connections.find(
        db, _connections.kind == connections.WEBHOOK, _connections.state == "on"
    )
    return [hook for hook in found if hook.settings.get(wanted)]


def _send(
    db: sa.Connection, hooks: list[Row], item_id: int, kind: str, data: dict[str, Any]
) -> None:
    for hook in hooks:
        outbox.add(db, hook.id, item_id, kind, body=webhook_body(kind, data))


def webhook_body(kind: str, data: dict[str, Any]) -> str:
    return orjson.dumps({"type": kind, "timestamp": _moment(time.time()), "data": data}).decode()


def _moment(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat().replace("+00:00", "Z")


def _from_platforms(db: sa.Connection, item_ids: Sequence[int]) -> Iterator[tuple[Row, Rules]]:
    query = WITH_ORIGIN.add_columns(_connections.rules).join(schema.connections)
    query = query.where(one_of(db, items.c.id, list(item_ids)), _connections.state != "removed")
    for item in db.execute(query.order_by(items.c.id)).all():
        yield item, Rules(**item.rules)


def _add_unless_waiting(db: sa.Connection, item: Row, kind: str) -> None:
    if not outbox.count(db, _tasks.item_id == item.id, _tasks.kind == kind, UNTRIED):
        outbox.add(db, item.connection_id, item.id, kind)


def _in_force(item: Row) -> Condition:
    """A failed action counts, since its last attempt may have got through."""
    actions = (_tasks.item_id == item.id, _tasks.kind.in_(ACTIONS), ~_tasks.undo, ~_tasks.undone)
    return sa.and_(*actions, _tasks.state != "cancelled")


def _is_new(db: sa.Connection, item: Row, rule: Rule) -> bool:
    same = (_tasks.kind == rule.action, _tasks.minutes == rule.minutes, _tasks.state != "failed")
    is_gone = item.deleted is not None and rule.action != "timeout"
    return not (is_gone or outbox.count(db, _in_force(item), *same))


def _act(db: sa.Connection, item: Row, rule: Rule, who: str | None, capped: bool = False) -> None:
    if not _is_new(db, item, rule):
        return
    values: dict[str, object] = {"who": who, "minutes": rule.minutes}
    if capped:
        values |= {"state": "cancelled", "note": "Automatic rules have reached their cap"}
    elif rule.action == "timeout":
        values["member"] = item.member
    else:
        own = (_tasks.item_id == item.id, _tasks.kind == rule.action)
        for older in outbox.find(db, *own, _tasks.state.in_(["waiting", "failed"])):
            outbox.end(db, older, "cancelled", "A later decision replaced it")
        if who and rule.action == "delete":
            values["time"] = time.time() + GRACE_SECONDS
    outbox.add(db, item.connection_id, item.id, rule.action, **values)


def _reverse(db: sa.Connection, item: Row, who: str, is_fine: bool) -> None:
    """A mere undo leaves what automatic rules did, and what was done about an earlier text."""
    edits = (decisions.c.item_id == item.id, decisions.c.who == EDIT)
    edited = db.scalar(sa.select(sa.func.max(decisions.c.time)).where(*edits)) or 0
    for task in outbox.find(db, _in_force(item)):
        if not is_fine and (task.who is None or task.created < edited):
            continue
        outbox.update(db, task, undone=True)
        if task.state == "waiting":
            outbox.end(db, task, "cancelled", "It was undone in time" * (not task.attempts))
        if task.attempts:
            same = {"member": task.member, "minutes": task.minutes}
            outbox.add(db, task.connection_id, item.id, task.kind, undo=True, who=who, **same)


def _is_announced(db: sa.Connection, item: Row) -> bool:
    """Whether an alert that quotes this very text still waits for its first decision."""
    own = (_tasks.item_id == item.id, _tasks.kind == ALERT, _tasks.revision == item.revision)
    return bool(outbox.count(db, *own, _tasks.state == "done")) and not has_been_judged(db, item)


def has_been_judged(db: sa.Connection, item: Row) -> bool:
    """Whether a moderator has decided on this very text, as when a report brings it back."""
    own = sa.select(decisions).where(decisions.c.item_id == item.id)
    last = db.execute(own.order_by(decisions.c.id.desc()).limit(1)).first()
    return last is not None and last.who != EDIT


def _is_capped(db: sa.Connection, item: Row, rules: Rules) -> bool:
    acted = sa.select(sa.func.count(_tasks.item_id.distinct())).where(
        _tasks.connection_id == item.connection_id,
        _tasks.created > time.time() - HOUR,
        _tasks.kind.in_(ACTIONS) & _tasks.who.is_(None) & ~_tasks.undo,
        WAITING | (_tasks.attempts > 0),
        _tasks.item_id != item.id,
    )
    return (db.scalar(acted) or 0) >= rules.most_an_hour
