"""Find the texts that may hold markup, at little cost to the rest, and resolve it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from string import ascii_letters, ascii_lowercase, digits
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from comity.arrays import Codes, Places
from comity.kernels import inline, kernel
from comity.text.markup import chat, handles, markdown, tags
from comity.text.markup.visible import Edit, Visible


class Packed(NamedTuple):
    """Text `t` is `codes[starts[t]:ends[t]]`."""

    codes: Codes
    starts: Places
    ends: Places

    def replacing(self, texts: Mapping[int, str]) -> "Packed":
        rows, more = list(texts), pack(list(texts.values()))
        starts, ends = self.starts.copy(), self.ends.copy()
        starts[rows], ends[rows] = more.starts + len(self.codes), more.ends + len(self.codes)
        return Packed(np.concatenate([self.codes, more.codes]), starts, ends)


# In order, each with what a text must hold for it. Tags may be escaped, and links nested.
_STEPS: tuple[tuple[Callable[[str], Iterable[Edit]], Sequence[str]], ...] = (
    (tags.html_tags, "<"),
    (tags.entities, "&"),
    (tags.html_tags, "<"),
    (tags.bbcode, ["[/"]),
    (markdown.links, ["]("]),
    (markdown.links, ["]("]),
    (chat.colours, ["§", "^", "&#", "{", "<#", "\x1b", "\x03"]),
    (chat.ampersand_colours, "&"),
    (chat.brackets, "<"),
    (chat.shortcodes, ":"),
    (markdown.spoilers, [">!"]),
    (markdown.line_marks, ["> ", "# ", "```"]),
    (markdown.pairs, ["__", "~~", "||", "`"]),
    (markdown.stars, "*"),
    (markdown.emphasis, "_~"),
    (markdown.bold_pieces, ["**"]),
    (markdown.escapes, "\\"),
    (handles.handles, ["@", "u/"]),
)
_OTHER = 255  # Stands for every later character.
_ANY = "".join(map(chr, range(33, _OTHER + 1)))
_NO, _YES, _AFTER_NO_WORD, _AT_LINE_START, _BY_HANDLE = range(5)
_UNDERSCORE, _SPACE, _NEW_LINE = map(ord, "_ \n")
_JOINERS, _LONE_AMPERSAND = tuple(map(ord, ".-@:")), tuple(map(ord, " &amp; "))
_LONGEST_STRING = 1 << 28  # That NumPy can hold.


def _openings() -> NDArray[np.uint8]:
    """For each pair of characters, whether a mark can have it."""
    table = np.zeros((_OTHER + 1, _OTHER + 1), np.uint8)
    for firsts, seconds, answer in (
        ("*_~", _ANY, _AFTER_NO_WORD),
        ("u", "/", _AFTER_NO_WORD),
        (">#", "># ", _AT_LINE_START),
        ("@", _ANY, _BY_HANDLE),
        ("<", ascii_letters + "/!@#:", _YES),
        ("&", ascii_letters + digits + "#", _YES),
        (":", ascii_lowercase + "+-1", _YES),
        ("§`\x1b\x03", _ANY, _YES),
        ("^{", digits + "ABCDEF", _YES),
        ("\\", "*_", _YES),
        *((pair[0], pair[1], _YES) for pair in ("[/", "](", ">!", "**", "__", "~~", "||")),
    ):
        for first in firsts:
            table[ord(first), [*map(ord, seconds)]] = answer
    return table.ravel()


def _opened_steps() -> NDArray[np.int64]:
    """For each character, a bit for each step whose marks it opens. Every one also has the bit
    of `entities`, since a lone `&amp;` opens nothing."""
    table = np.zeros(_OTHER + 1, np.int64)
    for number, (step, signs) in enumerate(_STEPS):
        table[... if step is tags.entities else [ord(sign[0]) for sign in signs]] |= 1 << number
    return table


def _numbered(words: Iterable[str]) -> NDArray[np.int64]:
    return np.array([int.from_bytes(word[-7:].encode()) for word in words], np.int64)


_OPENINGS, _OPENED_STEPS = _openings(), _opened_steps()
_CUES, _SENTENCE_WORDS = _numbered(handles.LAST_CUES), _numbered(handles.SENTENCE_WORDS)


def pack(texts: Sequence[str]) -> Packed:
    joined = "\n".join(texts)
    codes = np.empty(len(joined), np.uint32)
    for at in range(0, len(joined), _LONGEST_STRING):
        piece = joined[at : at + _LONGEST_STRING]
        codes[at : at + len(piece)].view(f"U{len(piece)}")[0] = piece  # Quicker than encoding.
    return Packed(codes, *_lay_out(np.fromiter(map(len, texts), np.intp, len(texts))))


def resolve(texts: Sequence[str], packed: Packed | None = None) -> dict[int, Visible]:
    """The texts that have markup, by their index.

    A lone `&amp;` is the commonest markup and is no word, so in `packed` it is just blanked.
    """
    blank, packed = packed is not None, packed or pack(texts)
    marked = _mark(*packed, blank, _OPENINGS, _OPENED_STEPS, _CUES, _SENTENCE_WORDS)
    rows = marked.nonzero()[0].tolist()
    return {row: seen for row in rows if (seen := resolve_one(texts[row], int(marked[row])))}


def resolve_one(text: str, likely: int = -1) -> Visible | None:
    """Until the text changes, only the steps whose bits are in `likely` are tried."""
    visible = None
    for number, (step, signs) in enumerate(_STEPS):
        for sign in signs if visible or likely >> number & 1 else ():
            if sign in text:
                if edits := list(step(text)):
                    visible = visible or Visible(text)
                    visible.apply(edits)
                    text = visible.text
                break
    return visible


@kernel
def _lay_out(lengths: Places) -> tuple[Places, Places]:
    """Where each text starts and ends, with one character between them."""
    starts, ends, at = np.empty_like(lengths), np.empty_like(lengths), 0
    for row, length in enumerate(lengths):
        starts[row], ends[row] = at, at + length
        at += length + 1
    return starts, ends


@kernel
def _mark(
    codes: Codes,
    starts: Places,
    ends: Places,
    blank: bool,
    openings: NDArray[np.uint8],
    opened_steps: NDArray[np.int64],
    cues: NDArray[np.int64],
    sentence_words: NDArray[np.int64],
) -> NDArray[np.int64]:
    """For each text, a bit for each step that may find something."""
    marked = np.zeros(len(starts), np.int64)
    for row in range(len(starts)):
        text = codes[starts[row] : ends[row]]
        for at in range(len(text) - 1):
            answer = openings[_capped(text[at]) << 8 | _capped(text[at + 1])]
            if answer == _NO:
                continue
            if blank and _is_lone_ampersand(text, at):
                text[at + 1 : at + 5] = _SPACE
            elif (
                answer == _YES
                or (answer == _AFTER_NO_WORD and (at == 0 or not _is_plain(text[at - 1])))
                or (answer == _AT_LINE_START and (at == 0 or text[at - 1] == _NEW_LINE))
                or (answer == _BY_HANDLE and _is_unusual(text, at, cues, sentence_words))
            ):
                marked[row] |= opened_steps[_capped(text[at])]
    return marked


@inline
def _capped(code: int) -> np.uint8:
    return np.uint8(min(code, _OTHER))


@inline
def _is_lone_ampersand(text: Codes, at: int) -> bool:
    same = 0 < at <= len(text) - len(_LONE_AMPERSAND) + 1
    for index, code in enumerate(_LONE_AMPERSAND):
        same = same and text[at - 1 + index] == code
    return same


@inline
def _is_plain(code: int) -> bool:
    return 97 <= code | 32 <= 122 or 48 <= code <= 57


@inline
def _is_unusual(
    text: Codes, at: int, cues: NDArray[np.int64], sentence_words: NDArray[np.int64]
) -> bool:
    """Whether the handle here may be more than a plain name."""
    first = at - 1
    while first > 0 and _is_plain(text[first - 1]):
        first -= 1
    if at > 0 and text[at - 1] == _SPACE and _is_among(text[first : at - 1], cues):
        return True
    first = end = at + 1
    while True:
        while end < len(text) and _is_plain(text[end]):
            end += 1
        if _is_among(text[first:end], sentence_words):
            return True
        if end >= len(text) - 1:
            return False
        if text[end] != _UNDERSCORE:
            joined = text[end] in _JOINERS and _is_plain(text[end + 1])
            return bool(joined or (end == 1 and text[end] >= _OTHER))
        first = end = end + 1


@inline
def _is_among(word: Codes, known: NDArray[np.int64]) -> bool:
    number, found = 0, False
    for at in range(max(len(word) - 7, 0), len(word)):
        number = number << 8 | int(word[at]) | 32
    for each in known:
        found |= each == number
    return found
