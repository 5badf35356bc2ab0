"""What a flag or a decision does on a platform."""

import time
from collections import Counter, deque
from dataclasses import dataclass
from typing import Literal

import orjson
import sqlalchemy as sa
from pydantic import BaseModel, ConfigDict, Field

from comity.review.live.schema import origins
from comity.review.schema import items
from comity.review.store import Row
from comity.wording import counted

Action = Literal["alert", "hide", "delete", "timeout"]
HOUR, WEEK = 3600, 7 * 86400
LONGEST_TIMEOUT = 28 * 24 * 60  # In minutes. Discord allows no more.
MODERATOR = "moderator"  # The role that every platform gives to those who may delete messages.
WITH_ORIGIN = sa.select(items, origins).join_from(items, origins)


class Rule(BaseModel):
    """When a message is flagged, or decided abusive, and `label` scores at least `score`."""

    model_config = ConfigDict(frozen=True)

    when: Literal["flagged", "abusive"]
    action: Action
    label: str = "abusive"
    score: float = Field(default=0, ge=0, le=1)
    minutes: int | None = Field(default=None, ge=1, le=LONGEST_TIMEOUT)

    @property
    def is_automatic(self) -> bool:
        return self.when == "flagged" and self.action != "alert"

    @property
    def condition(self) -> str:
        if self.when == "abusive":
            event = "a moderator decides that a message is abusive"
        else:
            event = "a message is flagged"
        scoring = f" and it scores {self.score * 100:g}% or more for {self.label}"
        reported = ", or is reported" * (self.action == "alert")
        return f"When {event}{scoring * bool(self.score)}{reported}"

    @property
    def effect(self) -> str:
        if self.action == "timeout":
            return f"time the author out for {counted(self.minutes or 0, 'minute')}"
        return "alert the moderators" if self.action == "alert" else f"{self.action} the message"

    def fits(self, item: Row) -> bool:
        """A report is enough for an alert, and for nothing else."""
        if self.action == "alert" and item.must_review:
            return True
        score = orjson.loads(item.scores).get(self.label) or 0
        return bool(item.flagged or self.when == "abusive") and score >= self.score


class Rules(BaseModel):
    """The exemptions and `most_an_hour`, a number of messages, hold back automatic rules only."""

    rules: list[Rule] = []
    exempt_roles: list[str] = [MODERATOR]
    exempt_channels: list[str] = []
    most_an_hour: int = Field(default=20, ge=1, le=100_000)
    alerts_a_minute: int = Field(default=20, ge=1, le=600)

    def exempts(self, origin: Row) -> bool:
        pairs = (self.exempt_roles, origin.roles), (self.exempt_channels, origin.channels)
        return any(_plain(exempt) & _plain(own) for exempt, own in pairs)


@dataclass(frozen=True)
class Preview:
    """What an automatic rule, alone, would have done to the `messages` of the last week."""

    messages: int
    acted: list[Row]
    exempt: int
    capped: int

    @property
    def states(self) -> Counter[str]:
        return Counter(item.state for item in self.acted)


def preview(db: sa.Connection, connection_id: int, rules: Rules, rule: Rule) -> Preview:
    recent = (origins.c.connection_id == connection_id, items.c.received > time.time() - WEEK)
    count = sa.select(sa.func.count()).select_from(items.join(origins)).where(*recent)
    flagged = db.execute(WITH_ORIGIN.where(*recent, items.c.flagged).order_by(items.c.id))
    fitting = [item for item in flagged if rule.fits(item)]
    liable = [item for item in fitting if not rules.exempts(item)]
    acted, latest = [], deque[float](maxlen=rules.most_an_hour)
    for item in liable:
        if len(latest) < rules.most_an_hour or latest[0] <= item.received - HOUR:
            latest.append(item.received)
            acted.append(item)
    exempt, capped = len(fitting) - len(liable), len(liable) - len(acted)
    return Preview(db.scalar(count) or 0, acted, exempt, capped)


def _plain(names: list[str]) -> set[str]:
    return {name.casefold().lstrip("#@") for name in names}
