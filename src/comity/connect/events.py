"""What a platform tells Comity. Any of these may be told twice."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

Choice = Literal["abusive", "fine", "undo"]


@dataclass(frozen=True)
class Message:
    """A new message, or an edited one under its first id."""

    id: str
    channel: str
    text: str
    author: str
    member: str  # Whom `time_out` is given for this author.
    time: float
    url: str
    edited: float | None = None
    parent: str | None = None  # The id or the alias of the message that it replies to.
    alias: str | None = None
    thread: str | None = None
    roles: Sequence[str] = ()  # This and `channels` have the names that an admin may exempt.
    channels: Sequence[str] = ()
    private: bool = False


@dataclass(frozen=True)
class Deletion:
    id: str
    restored: bool = False


@dataclass(frozen=True)
class UserReport:
    """`message` is stored only if its id is new."""

    key: str
    message: Message
    reason: str = ""


@dataclass(frozen=True)
class Click:
    """A choice made on the alert `posted`. `may_moderate` is asked about the message's channel."""

    key: str
    posted: str
    choice: Choice
    who: str
    may_moderate: Callable[[str], bool]


@dataclass(frozen=True)
class Retraction:
    """The click with that key has been taken back."""

    key: str


Event = Message | Deletion | UserReport
