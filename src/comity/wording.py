"""The words of messages. Library code names a setting, and the front door says how to spell it."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Literal


@dataclass(frozen=True)
class Wording:
    """How the user gives settings: as parameters, flags, keys of a file or fields of a form.

    `names` has the user's name for a parameter where the two differ, or None where the user
    cannot give it. A form has only the fields that are named here.
    """

    style: Literal["parameter", "flag", "key", "field"] = "parameter"
    names: Mapping[str, str | None] = field(default_factory=dict)


_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_WORDING = ContextVar("wording", default=Wording())  # noqa: B039 (it is frozen)


def current_wording() -> Wording:
    return _WORDING.get()


@contextmanager
def worded(wording: Wording) -> Iterator[None]:
    """Word the messages of this block for one front door. A new thread does not inherit it."""
    token = _WORDING.set(wording)
    try:
        yield
    finally:
        _WORDING.reset(token)


@contextmanager
def renamed(**names: str | None) -> Iterator[None]:
    """In this block, these parameters come from settings with other names, or from none."""
    wording = current_wording()
    with worded(replace(wording, names={**wording.names, **names})):
        yield


def has_setting(name: str) -> bool:
    """Whether the user can give it at all. If not, a message should offer another cure."""
    wording = current_wording()
    return wording.names.get(name, None if wording.style == "field" else name) is not None


def setting(name: str, value: object = None) -> str:
    """A parameter, with any value, as the user would give it. Call it as the message is made.

    `setting("by", "author")` is `by='author'` in Python, and `--by author` in a terminal.
    """
    wording = current_wording()
    own = wording.names.get(name)
    if wording.style == "parameter":
        return f"`{own or name}`" if value is None else f"`{own or name}={value!r}`"
    if wording.style == "field" and own:
        return f"the field '{own}'"
    own = own or name
    if isinstance(value, Mapping):
        pairs = " ".join(f"{key}={_typed(each)}" for key, each in value.items())
        if wording.style == "key":
            return pairs
        value = f"'{pairs}'" if '"' in pairs else pairs
    if wording.style == "key":
        return own if value is None else f"{own} = {_typed(value)}"
    flag = own if own.startswith("-") else "--" + own.replace("_", "-")
    if value is None or value is True:
        return flag
    return f"--no-{flag[2:]}" if value is False else f"{flag} {_typed(value)}"


def printable(text: str) -> str:
    """With control characters spelt out, so that a terminal shows them and does not obey them."""
    return _CONTROL.sub(lambda control: f"\\x{ord(control[0]):02x}", text)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Iterable[str], most: int = 12, longest: int = 40) -> str:
    shown = [repr(name[:longest]) for name in names]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most:,} more" if shown[most:] else "")


def _typed(value: object) -> str:
    if isinstance(value, Mapping):
        return "{" + ",".join(f'"{key}"="{each}"' for key, each in value.items()) + "}"
    if isinstance(value, list | tuple):
        return ",".join(map(_typed, value))
    return str(value).lower() if isinstance(value, bool) else str(value)
