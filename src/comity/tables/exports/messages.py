"""Finding the messages in a JSON value, whatever holds them."""

from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any

from comity.tables.columns import Wanted, names_text_column
from comity.tables.exports.platforms import platforms

Row = dict[str, Any]
# What these arrays hold are messages, even those that have no text.
_ARRAYS = frozenset(
    "messages comments posts tweets statuses data items orderedItems children records rows".split()
)
_REPLIES = ("replies", "replies.comments", "data.replies.data.children", "children", "comments")
_ABOVE_REPLIES = frozenset(path.partition(".")[0] for path in _REPLIES)
_OWN_ARRAYS = _ARRAYS.difference(_REPLIES)
CONTEXT = "includes"  # X puts there the posts that its results refer to.


class Messages:
    """An object with a text is a message, and its replies follow it. Others may hold messages."""

    def __init__(self, wanted: Wanted) -> None:
        self._wanted = wanted if isinstance(wanted, str) else None
        own = [self._wanted, *self._wanted.split(",")] if self._wanted else []
        parts = (part for each in platforms() for part in each.text)
        known = [name for part in parts for name in part.split("|") if name != "title"]
        self._paths = [path.strip().split(".") for path in dict.fromkeys([*own, *known])]

    def has_text(self, value: object) -> bool:
        return isinstance(value, dict) and (
            bool(self.text_keys(value))
            or any(path[0] in value and isinstance(_at(value, path), str) for path in self._paths)
        )

    def text_keys(self, value: Row) -> list[str]:
        keys = _text_keys(tuple(value), self._wanted)
        return [key for key in keys if isinstance(value[key], str) or _is_rich(value, key)]

    def has_replies(self, message: Row) -> bool:
        return not _ABOVE_REPLIES.isdisjoint(message) and any(
            self._holds_texts(_at(message, path.split("."))) for path in _REPLIES
        )

    def of_element(self, value: object) -> Iterator[Row]:
        """The messages in an element of an array of them, or in a whole document."""
        if isinstance(value, str):
            yield {"text": value}
        elif isinstance(value, list):
            for element in value:
                yield from self.of_element(element)
        elif isinstance(value, dict):
            has_text = self.has_text(value)
            if has_text and not any(
                self._holds_messages(value[key]) for key in _OWN_ARRAYS & {*value}
            ):
                yield from self._with_replies(value)
            elif arrays := list(self._arrays(value)):
                if has_text and "id" in value:  # Without an id, it is a status such as "ok".
                    yield {key: own for key, own in value.items() if not self.is_array(key, own)}
                for holder, array in arrays:
                    yield from self.of_array(array, holder)
            else:
                yield value
        elif value is not None:
            yield {"value": value}

    def of_member(self, key: str, value: object, holder: Row) -> Iterator[Row]:
        """The messages in one member of an object that is too large to be read whole."""
        for _, array in self._arrays({key: value}):
            yield from self.of_array(array, holder)

    def of_array(self, array: list[Any], holder: Row) -> Iterator[Row]:
        people = _at(holder, [CONTEXT, "users"]) or holder.get("users")
        names = names_by_id(people if isinstance(people, list) else [])
        for element in array:
            if isinstance(element, dict):
                _take_from_holder(element, holder, names)
                if "messages" in element and "id" in element:
                    element["chat_id"] = element["id"]
            yield from self.of_element(element)

    def is_array(self, key: str, value: object) -> bool:
        is_usual = (
            key in _ARRAYS
            and isinstance(value, list)
            and all(isinstance(each, dict) for each in value)
        )
        return is_usual or self._holds_messages(value)

    def _holds_messages(self, value: object) -> bool:
        return isinstance(value, list) and any(
            isinstance(each, dict) and (self.has_text(each) or any(self._arrays(each)))
            for each in value
        )

    def _arrays(self, holder: Row) -> Iterator[tuple[Row, list[Any]]]:
        for key, value in holder.items():
            if self.is_array(key, value):
                yield holder, value
            elif isinstance(value, dict) and key != CONTEXT:
                yield from self._arrays(value)

    def _holds_texts(self, value: object) -> bool:
        return isinstance(value, list) and any(map(self.has_text, value))

    def _with_replies(self, message: Row) -> Iterator[Row]:
        replies = []
        for path in _REPLIES:
            *above, key = path.split(".")
            if self._holds_texts(_at(message, [*above, key])):
                replies += _at(message, above).pop(key)
        yield message
        for reply in replies:
            if isinstance(reply, dict) and "id" in message and "parent_id" not in reply:
                reply["parent_id"] = message["id"]
            yield from self.of_element(reply)


def tidied(row: Row) -> Row:
    """With plain values, where a platform has a notation of its own."""
    if _is_rich(row, "text"):
        pieces = (each.get("text") if isinstance(each, dict) else each for each in row["text"])
        row["text"] = "".join(piece for piece in pieces if isinstance(piece, str))
    if isinstance(references := row.get("referenced_tweets"), list):
        for each in references:
            if isinstance(each, dict):
                row[f"referenced_tweets.{each.get('type')}.id"] = each.get("id")
    if "sender_name" in row and "timestamp_ms" in row:  # Meta escapes each byte of UTF-8.
        for key in row.keys() & {"sender_name", "content"}:
            with suppress(UnicodeError, AttributeError):
                row[key] = row[key].encode("latin-1").decode()
    return row


def names_by_id(people: list[Any]) -> dict[str, str]:
    return {
        str(person["id"]): name
        for person in people
        if isinstance(person, dict) and "id" in person
        if isinstance(name := person.get("username") or person.get("name"), str)
    }


def _take_from_holder(message: Row, holder: Row, names: dict[str, str]) -> None:
    if names and "author" not in message and (name := names.get(str(message.get("author_id")))):
        message["author"] = {"username": name}
    if "chat_id" in holder and "from_id" in message:  # Telegram counts each chat's ids from 1.
        message["chat_id"] = holder["chat_id"]
        for key in message.keys() & {"id", "reply_to_message_id"}:
            message[key] = f"{holder['chat_id']}/{message[key]}"


def _is_rich(row: Row, key: str) -> bool:
    """Telegram's text with styles or links is a list of strings and objects."""
    return key == "text" and "from_id" in row and isinstance(row.get(key), list)


@lru_cache(256)
def _text_keys(keys: tuple[str, ...], wanted: str | None) -> list[str]:
    names = [wanted, *wanted.split(",")] if wanted else [None]
    return [key for key in keys if any(names_text_column([key], name) for name in names)]


def _at(value: Any, path: list[str]) -> Any:
    for key in path:
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value
