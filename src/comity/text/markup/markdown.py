"""Markdown, with the spoilers of Discord and Reddit. Stars that mask letters stay."""

import re
import unicodedata
from collections.abc import Iterator

from comity.text.markup.visible import Edit, gap

_ADDRESS = r"(?:\w++://|mailto:|www\.|\.{0,2}/|#|[\w-]++(?:\.[\w-]++)++/)"
_LINK = re.compile(
    rf"""(!?\[)[^\[\]]*+(\]\(\s*+<?{_ADDRESS}(?:[^\s()]|\([^\s()]*+\))*+)"""
    r"""(?:\s++"([^"]{1,1000}+)")?\s*+\)"""
)
_PAIR = re.compile(r"(__|~~|\|\||`)(?![\s_~|`])((?:(?!\1).)++)(?<!\s)\1", re.DOTALL)
_EMPHASIS = re.compile(r"([_~])(?<![\w~/@\\].)(?![\s_~])([^_~\n]++)(?<!\s)\1(?![\w~])")
_SPOILER = re.compile(r"(>!)((?:(?!>!|!<).)++)!<", re.DOTALL)
_LINE_MARK = re.compile(  # A pattern that opens with its sign is searched for far more quickly.
    r">(?<=^>)>*+ |#(?<=^#)#{0,5} |```(?:(?<=^```)(?:[a-z]{1,2}$)?|$)", re.MULTILINE
)
_STARS = re.compile(r"\*+")
_OPENS = re.compile(r"[^\s-]")  # Not the face `*-*`.
_BOLD = re.compile(r"\*\*[^\W_]++\*\*")
_BOLD_PIECE = re.compile(r"(?<![\w*])([^\W_]*+)\*\*([^\W_]++)\*\*([^\W_]*+)(?![\w*])")
_ESCAPE = re.compile(r"\\(?=[*_])")
_VOWEL = re.compile("[aeiouаеиоу]", re.IGNORECASE)
_HANGUL = re.compile("[ㄱ-ㅣ가-힣]")  # Korean draws out a word with tildes.


def links(text: str) -> Iterator[Edit]:
    for link in _LINK.finditer(text):
        yield Edit(*link.span(1), " ") if link[1] == "![" else gap(text, *link.span(1))
        if link[3]:
            yield from (Edit(link.start(2), link.start(3), " "), Edit(link.end(3), link.end(), " "))
        else:
            yield gap(text, link.start(2), link.end())


def line_marks(text: str) -> Iterator[Edit]:
    return (Edit(*mark.span()) for mark in _LINE_MARK.finditer(text))


def spoilers(text: str) -> Iterator[Edit]:
    for pair in _SPOILER.finditer(text):
        yield from _unwrapped(pair)


def pairs(text: str) -> Iterator[Edit]:
    """Only a piece of one word may be marked inside a word: `f__k you f__k` has no pair."""
    at = 0
    while pair := _PAIR.search(text, at):
        start, end = pair.span()
        inside = _in_word(text, start - 1) or _in_word(text, end)
        handle = text.endswith(("@", "_"), 0, start)
        if handle or (inside and (not pair[2].isalnum() or _HANGUL.match(pair[2]))):
            at = pair.end(2)
        else:
            yield from _unwrapped(pair)
            at = end


def emphasis(text: str) -> Iterator[Edit]:
    for pair in _EMPHASIS.finditer(text):
        yield from _unwrapped(pair)


def stars(text: str) -> list[Edit]:
    """Those that open before a word and close after one."""
    edits: list[Edit] = []
    opened: list[Edit] = []
    for run in _STARS.finditer(text):
        start, end = run.span()
        if opened and not text[start - 1].isspace() and not _in_word(text, end):
            sizes = [each.end - each.start for each in opened[-2:]]
            if count := 1 if sizes[-1] == end - start else 2 * (sum(sizes) == end - start):
                edits += [*opened[-count:], Edit(start, end)]
                del opened[-count:]
                continue
        if end - start <= 3 and not _in_word(text, start - 1) and _OPENS.match(text, end):
            opened.append(Edit(start, end))
    return sorted(edits)


def bold_pieces(text: str) -> Iterator[Edit]:
    """As in `id**io**t`. Masks hide vowels, from the second letter on: `bu**sh**`, `m**herf**r`."""
    for word in _BOLD_PIECE.finditer(text) if _BOLD.search(text) else ():
        before, piece = word[1], word[2]
        if len(before) == 1:
            bold = bool(_VOWEL.match(piece))
        else:
            bold = not before or len(piece) == 1 or bool(_VOWEL.search(piece))
        if bold:
            yield from (Edit(word.end(1), word.start(2)), Edit(word.end(2), word.start(3)))


def escapes(text: str) -> Iterator[Edit]:
    return (Edit(*mark.span()) for mark in _ESCAPE.finditer(text))


def _unwrapped(pair: re.Match[str]) -> tuple[Edit, Edit]:
    return Edit(pair.start(), pair.start(2)), Edit(pair.end(2), pair.end())


def _in_word(text: str, at: int) -> bool:
    return 0 <= at < len(text) and (unicodedata.category(text[at])[0] in "LNM" or text[at] == "\\")
