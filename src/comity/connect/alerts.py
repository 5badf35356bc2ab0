"""The words of alerts and digests."""

from collections import Counter
from collections.abc import Sequence

import orjson
import sqlalchemy as sa

from comity.connect.events import Choice
from comity.connect.interface import Alert
from comity.review.live import consequences, outbox, schema
from comity.review.moderation.decisions import decider_of
from comity.review.schema import VERDICTS
from comity.review.store import Row
from comity.wording import counted

_LONGEST_QUOTE, _LONGEST_LINE, _MOST_LISTED = 700, 100, 5
_tasks = schema.outbox.c


def alert_of(db: sa.Connection, item: Row, workbench: str) -> Alert:
    scores = {name: score or 0 for name, score in orjson.loads(item.scores).items()}
    found = sorted(filter(scores.get, item.labels.split(",")), key=lambda name: -scores[name])
    named = ", ".join(f"{name} {scores[name]:.0%}" for name in found[:3])
    reasons = consequences.reasons(db, item)
    causes = {"edited": item.revision, "flagged": item.flagged, "reported": reasons}
    heading = " and ".join(cause for cause in causes if causes[cause]).capitalize() or "Flagged"
    quote = [f"{_place(item)}: {_cut(item.text, _LONGEST_QUOTE)}"]
    quote += [f"Reported as: {_cut(reason, _LONGEST_LINE)}" for reason in reasons if reason]
    choices: Sequence[Choice] = ("undo",) if item.state in VERDICTS else ("abusive", "fine")
    links = {"Original": item.url, "Review": f"{workbench}/queue?item={item.id}"}
    heading += f" ({named})" * bool(named)
    return Alert(heading, "\n".join(quote), _status(db, item), links, choices)


def digest_of(found: Sequence[Row], workbench: str) -> Alert:
    authors = Counter(item.author for item in found).most_common(_MOST_LISTED)
    worst = sorted(found, key=lambda item: -item.score)[:_MOST_LISTED]
    quote = [
        f"{_place(item)}: {_cut(' '.join(item.text.split()), _LONGEST_LINE)}" for item in worst
    ]
    quote.append("Most by " + ", ".join(f"{_cut(name, 50)} ({own:,})" for name, own in authors))
    status = "They come too fast for an alert each. These score highest, and all are in the queue."
    heading = f"{counted(len(found), 'more message')} to review"
    return Alert(heading, "\n".join(quote), status, {"Review": f"{workbench}/queue"})


def title_of(task: Row) -> str:
    if task.kind == "timeout":
        return (
            "Lift the timeout" if task.undo else f"Time out for {counted(task.minutes, 'minute')}"
        )
    if task.kind in outbox.ACTIONS:
        return f"Undo the {task.kind}" if task.undo else str(task.kind).capitalize()
    return "Alert" if task.kind == outbox.ALERT else str(task.kind)


def _status(db: sa.Connection, item: Row) -> str:
    said = ["It has been deleted."] * bool(item.deleted)
    if who := decider_of(db, item):
        said.append(f"Decided {item.state} by {_cut(who, 80)}.")
    elif effects := consequences.if_abusive(db, item.id):
        said.append(f"Abusive will {' and '.join(effects)}.")
    for task in outbox.find(db, _tasks.item_id == item.id, _tasks.kind.in_(outbox.ACTIONS))[-3:]:
        cause = "" if task.who or task.undo else " (automatic)"
        note = f" {_cut(task.note, _LONGEST_LINE)}." * bool(task.note)
        said.append(f"{title_of(task)}{cause}: {task.state}.{note}")
    return " ".join(said)


def _place(item: Row) -> str:
    return f"{_cut(item.author, 50)} in {_cut((item.channels or [item.channel])[0], 50)}"


def _cut(text: str, longest: int) -> str:
    return text[:longest] + "…" * (len(text) > longest)
