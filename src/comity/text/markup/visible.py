"""A text as its reader sees it, with the place of each character in the original."""

import re
from bisect import bisect_left
from collections.abc import Iterable
from typing import NamedTuple

STOP, SOMEONE = " .\n", "@user"  # What stands for the edge of a block, and for a mention.
_LONGEST_ADDRESS = 200
_LAST_TOKEN = re.compile(r"[^\s>\[\]]*")  # Matched backwards.
_FIRST_WORD = re.compile(r"(?:https?://|www\.)|[^\W_]{1,9}")


class Edit(NamedTuple):
    """Puts `text` in place of a stretch. It is `written` if that spells it, as an entity does."""

    start: int
    end: int
    text: str = ""
    written: bool = False


class Visible:
    def __init__(self, original: str) -> None:
        self.text = original
        self.starts = list(range(len(original)))
        self.added: set[int] = set()  # The starts of the characters that nobody wrote.
        self._ends: dict[int, int] = {}

    def end(self, index: int) -> int:
        start = self.starts[index]
        return self._ends.get(start, start + 1)

    def index(self, offset: int) -> int:
        """The first character that comes from this offset of the original, or from a later one."""
        return bisect_left(self.starts, offset)

    def between(self, start: int, end: int) -> str:
        """What is seen of that stretch of the original."""
        return self.text[self.index(start) : self.index(end)]

    def apply(self, edits: Iterable[Edit]) -> None:
        """The edits are in order, and do not overlap."""
        pieces, starts, done = [], [], 0
        for start, end, text, written in edits:
            pieces += [self.text[done:start], text]
            starts += self.starts[done:start]
            if text:
                origin = self.starts[start]
                starts += [origin] * len(text)
                self._ends[origin] = self.end(end - 1)
                if not written:
                    self.added.add(origin)
            done = end
        if pieces:
            self.text, self.starts = "".join(pieces) + self.text[done:], starts + self.starts[done:]


def gap(text: str, start: int, end: int, whole: int = 4) -> Edit:
    """Drops a mark that a reader sees as an edge, such as a link's. That parts two words of
    `whole` letters or more, or an address from a word, but not the pieces of one word."""
    after = _FIRST_WORD.match(text, end)
    token = after and _LAST_TOKEN.match(text[max(start - _LONGEST_ADDRESS, 0) : start][::-1])
    if not after or not token or not (before := token[0]):
        return Edit(start, end)
    apart = "/" in before or before.endswith("@") or min(len(before), len(after[0])) >= whole
    return Edit(start, end, " " if apart or not after[0].isalnum() else "")
