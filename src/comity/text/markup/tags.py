"""HTML and BBCode. Only a known name makes a tag, so `<you are an idiot>` hides nothing."""

import html
import re
from collections.abc import Iterator
from html.entities import html5

from comity.text.markup.visible import STOP, Edit, gap

_BLOCKS = frozenset(
    """address article aside blockquote body caption center dd details div dl dt figcaption figure
    footer h1 h2 h3 h4 h5 h6 head header hr html li main mx-reply nav ol p pre section summary table
    tbody td tfoot th thead title tr ul""".split()
)
_SPACES = frozenset("audio br embed iframe img input meta object picture source video".split())
_INLINE = frozenset(
    """a abbr acronym b bdi bdo big blink button cite code del dfn em font i ins kbd label mark
    marquee nobr o:p q rp rt ruby s samp small span spoiler strike strong sub sup tg-emoji
    tg-spoiler time tt u var wbr color size""".split()
)
_VALUE = r"""(?:"([^"]{0,4000}+)"|'([^']{0,4000}+)'|([^\s"'<>]++))"""
_ATTRIBUTE = re.compile(rf"\s*+([\w:.-]++)\s*+=\s*+{_VALUE}")
_FLAG = r"\s++(?:allowfullscreen|autoplay|checked|controls|disabled|hidden|loop|open|data-[\w-]++)"
_TAG = re.compile(
    r"<!--\s*+(?:SC_O(?:N|FF)|more|/?wp:[\w/-]++(?: \{[^<>]*\})?)\s*+/?-->|<!--|<!doctype html>"
    rf"|</?(?P<name>{'|'.join(sorted(_BLOCKS | _SPACES | _INLINE))})(?![\w:-])"
    rf"""(?:="?#?\w++%?"?)?(?P<attributes>(?:{_ATTRIBUTE.pattern}|{_FLAG}){{0,40}}+)\s*+/?>""",
    re.IGNORECASE | re.ASCII,
)
_SHOWN = ("alt", "title", "aria-label")
_TECHNICAL = ("class", "style", "rel", "srcset", "sizes", "face", "allow", "datetime", "data-")
_ENTITY = re.compile(r"&(?:amp;)*+(#[0-9]{1,8};|#[xX][0-9a-fA-F]{1,8};|nbsp;?|\w{2,32};)?")

_BB_BLOCKS = frozenset("* center h1 h2 h3 left li list right quote table td th tr".split())
_BB_SPACES = frozenset("attach img media video youtube".split())
_BB_INLINE = frozenset(
    "b code color colour email font i s size spoiler strike sub sup u url".split()
)
_BB_TAG = re.compile(r"\[(/?)([a-zA-Z][a-zA-Z0-9]*+|\*)(?:(?:=| \w++=)([^\[\]\n]*+))?\]")
_PROSE = re.compile(r"(?<![^\s\"])[^\W\d]++ [^\W\d]")


def html_tags(text: str) -> Iterator[Edit]:
    for tag in _TAG.finditer(text):
        name, (start, end) = (tag["name"] or "").lower(), tag.span()
        if values := list(_values(text, tag, name)):
            edge = " " if name in _SPACES else STOP
            for first, last in values:
                yield Edit(start, first, edge)
                start = last
            yield Edit(start, end, edge)
        elif name in _BLOCKS:
            yield Edit(start, end, STOP)
        elif name in _SPACES:
            yield Edit(start, end, " ")
        else:
            yield gap(text, start, end) if name == "a" else Edit(start, end)


def _values(text: str, tag: re.Match[str], name: str) -> Iterator[tuple[int, int]]:
    """The attributes that a reader may be shown, and any other that holds prose."""
    start, end = tag.span()
    inside_word = text[start - 1 : start].isalpha() and text[end : end + 1].isalpha()
    if not tag["attributes"] or (inside_word and name in _INLINE):
        return
    seen = set()
    for found in _ATTRIBUTE.finditer(text, *tag.span("attributes")):
        group = found.lastindex or 0
        key, value = found[1].lower(), found[group]
        shown = key in _SHOWN or (not key.startswith(_TECHNICAL) and _PROSE.search(value))
        if shown and value and value not in seen:
            seen.add(value)
            yield found.span(group)


def entities(text: str) -> Iterator[Edit]:
    """Exports often escape twice, so `&amp;lt;` is `<` too."""
    for found in _ENTITY.finditer(text):
        name = found[1] or ""
        if name.startswith(("#", "nbsp")) or name in html5:
            yield Edit(*found.span(), html.unescape(f"&{name}"), written=True)
        elif (end := found.end() - len(name)) > found.start() + 1:
            yield Edit(found.start(), end, "&", written=True)


def bbcode(text: str) -> Iterator[Edit]:
    """A tag counts only in a text that closes it, which `a[i]` is not."""
    tags = list(_BB_TAG.finditer(text))
    closed = {tag[2].lower() for tag in tags if tag[1]} & (_BB_BLOCKS | _BB_SPACES | _BB_INLINE)
    for tag in tags:
        name, value, (start, end) = tag[2].lower(), tag[3] or "", tag.span()
        if name not in closed and not (name == "*" and "list" in closed):
            continue
        if value and (name == "spoiler" or (name != "font" and len(_PROSE.findall(value)) > 1)):
            yield from (Edit(start, tag.start(3), STOP), Edit(tag.end(3), end, STOP))
        elif name in _BB_INLINE:
            yield gap(text, start, end) if name in ("url", "email") else Edit(start, end)
        else:
            yield Edit(start, end, STOP if name in _BB_BLOCKS else " ")
