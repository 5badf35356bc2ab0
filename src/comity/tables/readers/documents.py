"""Reading a JSON document of any size. The standard parser reads each part that is small."""

import json
import re
from collections.abc import Iterator
from typing import Any

from comity.errors import InputError
from comity.tables.cells import SpelledFloat
from comity.tables.exports.messages import CONTEXT, Messages, Row
from comity.tables.readers.records import MAX_DEPTH, batches_of, is_too_deep, too_deep
from comity.tables.source import Batch, OpenFile
from comity.text.decoding import MAX_ROW_LENGTH, text_blocks

AHEAD = 4 << 20  # Characters. A value that is longer is read a part at a time.
_SPACE = re.compile(r"\s*")
_ASSIGNMENT = re.compile(r"window\.[\w.]+\s*=")  # As X's archive begins.
_LARGE = object()


def read_document(source: OpenFile) -> Iterator[Batch]:
    source.is_export = True
    return batches_of(messages_in(source), source)


def messages_in(source: OpenFile) -> Iterator[Row]:
    return iter(_Document(source))


def json_decoder(as_text: bool) -> json.JSONDecoder:
    fraction = SpelledFloat if as_text else None
    return json.JSONDecoder(parse_float=fraction, parse_constant=fraction)


class _Document:
    def __init__(self, source: OpenFile) -> None:
        self._blocks = text_blocks(source.stream, source.encoding, whole_lines=False)
        self._decode = json_decoder(source.as_text).raw_decode
        self._messages = Messages(source.text_column)
        self._text, self._at, self._lines_before = "", 0, 0

    def __iter__(self) -> Iterator[Row]:
        if self._next() and (assignment := _ASSIGNMENT.match(self._text, self._at)):
            self._at = assignment.end()
        while self._next():
            if self._next() not in "[{":
                raise self._invalid("Expecting an array or an object")
            value = self._small(0)
            yield from (
                self._large(0, "", None) if value is _LARGE else self._messages.of_element(value)
            )
            self._at += self._next() == ";"

    def _large(self, depth: int, key: str, holder: Row | None) -> Iterator[Row]:
        """The messages in the array or object that comes next, which is `holder[key]`."""
        if depth == MAX_DEPTH:
            raise too_deep(self._line())
        if self._next() == "{":
            yield from self._large_object(depth + 1)
            return
        of_messages = holder is None
        for _ in self._items("]"):
            if (value := self._small(depth + 1)) is _LARGE:
                yield from self._large(depth + 1, "", None)
            elif of_messages := of_messages or self._messages.is_array(key, [value]):
                yield from self._messages.of_array([value], holder or {})

    def _large_object(self, depth: int) -> Iterator[Row]:
        own: Row = {}
        for _ in self._items("}"):
            if self._next() != '"':
                raise self._invalid("Expecting a key in double quotes")
            key = self._small(depth)
            if self._next() != ":":
                raise self._invalid("Expecting ':'")
            self._at += 1
            if (value := self._small(depth)) is _LARGE:
                found = self._large(depth, key, own)
                yield from (message for message in found if key != CONTEXT)
            elif isinstance(value, dict | list):
                yield from self._messages.of_member(key, value, own)
            elif len(own) < 1_000:
                own[key] = value
                if key == "id" and depth > 1:
                    own["chat_id"] = value
        if self._messages.text_keys(own) and ("id" in own or depth > 1):
            own.pop("chat_id", None)
            yield own

    def _items(self, closing: str) -> Iterator[None]:
        """Stops before each item of the array or object that comes next."""
        self._at += 1
        if self._next() != closing:
            yield
            while self._next() == ",":
                self._at += 1
                yield
            if self._next() != closing:
                raise self._invalid(f"Expecting ',' or '{closing}'")
        self._at += 1

    def _small(self, depth: int) -> Any:
        """The next value, or `_LARGE` for an array or object that does not end soon."""
        first = self._next()
        for last in (False, True):
            try:
                value, end = self._decode(self._text, self._at)
            except json.JSONDecodeError as error:
                if first in ("[", "{"):
                    return _LARGE  # Or it is damaged, which reading its parts will show.
                if last or first != '"':
                    raise self._invalid(error.msg) from None
                self._fill(MAX_ROW_LENGTH)
            except RecursionError:
                raise too_deep(self._line()) from None
            except ValueError:
                raise self._invalid("A number is too long") from None
            else:
                if is_too_deep(value, depth):
                    raise too_deep(self._line())
                self._at = end
                return value

    def _next(self) -> str:
        """The next character that is not a space, or none at the end."""
        while True:
            self._at = _SPACE.match(self._text, self._at).end()  # type: ignore[union-attr]
            if len(self._text) - self._at >= AHEAD or not self._fill(AHEAD + AHEAD // 2):
                return self._text[self._at : self._at + 1]

    def _fill(self, length: int) -> bool:
        more, have = [], len(self._text) - self._at
        while have < length and (block := next(self._blocks, "")):
            more.append(block)
            have += len(block)
        if more:
            self._lines_before = self._line() - 1
            self._text, self._at = "".join([self._text[self._at :], *more]), 0
        return bool(more)

    def _line(self) -> int:
        return self._lines_before + self._text.count("\n", 0, self._at) + 1

    def _invalid(self, cause: str) -> InputError:
        if len(self._text) - self._at >= MAX_ROW_LENGTH:
            return InputError(f"line {self._line():,} has a text of over 16 million characters")
        cause = cause.removesuffix(" at").removesuffix(" starting")
        if self._at == len(self._text):
            return InputError("the JSON ends too soon; export or download it again")
        return InputError(f"line {self._line():,} is not valid JSON ({cause}); export it again")
