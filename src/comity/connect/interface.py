"""What a connector implements. Rules, retries, digests and the log are not its concern."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal, NamedTuple

from comity.connect.events import Choice
from comity.connect.inbox import Inbox
from comity.errors import ComityError
from comity.review.live.connections import Settings
from comity.review.live.rules import Action


class UnavailableError(ComityError):
    """A later attempt may work. `wait` is the seconds that the other side asked for."""

    def __init__(self, message: str, wait: float | None = None) -> None:
        super().__init__(message)
        self.wait = wait


class RefusedError(ComityError):
    """No attempt will work until an admin has changed something."""


class GoneError(RefusedError):
    """The other side wants nothing more."""


class Field(NamedTuple):
    """An `address` cannot be changed, or a stored secret could be sent elsewhere."""

    name: str
    label: str
    kind: Literal["text", "address", "secret", "switch"] = "text"
    hint: str = ""
    required: bool = True
    default: str = ""


class Finding(NamedTuple):
    good: bool
    text: str


class Place(NamedTuple):
    channel: str
    message: str


@dataclass(frozen=True)
class Alert:
    """`quote` is all that users wrote: it must stay plain text, and ping nobody."""

    heading: str
    quote: str
    status: str
    links: Mapping[str, str]
    choices: Sequence[Choice] = ()


class Connector:
    steps: ClassVar[Sequence[str]]  # What an admin does on the other side. `code` is set as such.
    fields: ClassVar[Sequence[Field]]
    made_secret: ClassVar[str] = ""  # Where to paste the setting `secret`, if `set_up` makes one.
    takes_webhooks: ClassVar[bool] = False

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    async def set_up(self) -> Settings:
        """What to store of the form that an admin sent, such as a token for a password."""
        return self.settings

    async def open(self) -> None:
        """Sign in."""

    async def close(self) -> None:
        """Also called if `open` was not, or failed."""

    async def check(self) -> list[Finding]:
        """Look at its permissions, unseen by anyone."""
        return []

    async def test(self, key: str) -> None:
        """Send something that an admin can see arrive."""

    async def listen(self, inbox: Inbox) -> None:
        """Catch up from `inbox.cursor`, and then pass on what happens, until it fails."""
        await asyncio.Future()

    async def receive(self, inbox: Inbox, headers: Mapping[str, str], body: bytes) -> None:
        """Take a webhook that the other side has sent. It is not opened first."""
        raise RefusedError("This connection takes no webhooks")

    async def deliver(self, key: str, body: str) -> None:
        raise RefusedError("This connection sends no webhooks")

    def explain(self, error: Exception) -> ComityError | None:
        """What an error of its library means."""
        return None


class Platform(Connector, ABC):
    """Every call may be repeated with the same `key`, and must then do nothing more."""

    removals: ClassVar[Sequence[Action]]  # Of hide and delete, with the default first.
    can_restore: ClassVar[bool] = False
    timeouts_expire: ClassVar[bool] = True
    missed: ClassVar[str] = ""  # What it cannot catch up on.

    async def test(self, key: str) -> None:
        await self.post(Alert("This is a test", "", "Comity's alerts will appear here.", {}), key)

    @abstractmethod
    async def post(self, alert: Alert, key: str) -> str:
        """Send it to the moderators' channel, and give its id there."""

    @abstractmethod
    async def revise(self, posted: str, alert: Alert, key: str) -> None: ...

    @abstractmethod
    async def remove(self, place: Place, action: str, key: str) -> None: ...

    async def restore(self, place: Place, action: str) -> None:
        raise RefusedError("This platform cannot bring a message back")

    @abstractmethod
    async def time_out(self, member: str, until: float | None, ours: Sequence[float]) -> None:
        """Set the end of a timeout, or lift it. One that ends at none of `ours` is someone else's,
        and is never lifted or shortened."""


def may_replace(current: float | None, until: float | None, ours: Sequence[float]) -> bool:
    """Whether `time_out` has anything to do to a timeout that ends at `current`."""

    def is_current(end: float) -> bool:
        return current is not None and abs(current - end) < 1

    if until is None:
        return any(map(is_current, ours))
    return not is_current(until) and (until > (current or 0) or any(map(is_current, ours)))


def fenced(text: str) -> str:
    """As a block of code in Markdown, which it cannot end, and in which nothing pings."""
    return "```\n{}\n```\n".format(text.replace("`", "\u02cb")) if text else ""


def retry_after(headers: Mapping[str, str], default: float | None = None) -> float | None:
    seconds = headers.get("Retry-After", "")
    return max(float(seconds), 1) if seconds.isdecimal() else default
