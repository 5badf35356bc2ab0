"""What chats and games add: Discord's and Slack's brackets, shortcodes and colour codes."""

import re
from collections.abc import Iterator
from functools import lru_cache

from comity.text.markup.visible import SOMEONE, Edit, gap

_BRACKETS = re.compile(
    r"<(?:(?P<mention>(?:[@#][!&]?(?:\d{3,}+|[A-Z][A-Z0-9]{2,}+)|!(?:here|channel|everyone)"
    r"|!subteam\^\w++)(?:\|@?[\w.-]*+)?)"
    r"|(?P<picture>a?:\w++:\d++|t:\d++(?::\w)?)"
    r"|(?P<address>(?:https?://|mailto:)[^\s<>|]++)(?:\|(?P<label>[^<>]++))?)>"
)
_SHORTCODE = re.compile(r":([a-z][a-z0-9_-]{1,50}+|[+-]1|100):")
_COMMON_NAMES = {  # Those that Rich knows by another name.
    "fu": "middle_finger",
    "clown": "clown_face",
    "rofl": "rolling_on_the_floor_laughing",
    "thinking": "thinking_face",
    "slight_smile": "slightly_smiling_face",
    "facepalm": "person_facepalming",
}
_CUSTOM = re.compile(  # The families that many servers install.
    r"skin-tone-[1-6]|(?:a?blob|neocat|neofox|meow|party|pepe|peepo|kek|pog|monka)[_-]?[a-z0-9]*"
    r"|a?blob(?:cat|fox)_[a-z]+"
)
_LETTER = r"[^\W\d_]"
_COLOUR = re.compile(
    r"§x(?:§[0-9a-fA-F]){6}|§[a-fk-orA-FK-OR]"
    rf"|[§^][0-9](?=§|{_LETTER}{{2}}|[AI] )|(?<={_LETTER})§[0-9](?![0-9])"  # Not `§4a` or `x^2`.
    r"|&#[0-9a-fA-F]{6}(?!;)|\{[0-9A-F]{6}\}|<#[0-9a-fA-F]{6}>"
    r"|\x1b\[[0-9;]*+m|\x03[0-9]{1,2}(?:,[0-9]{1,2})?"
)
_AMPERSAND = re.compile("&[0-9a-fk-or]")
_SURE_AMPERSAND = re.compile(  # Not `mom&dad`, `R&b` or `1&2nd`.
    rf"&(?:(?<!\S.)[0-9]{_LETTER}{{3}}|(?<!\w.)[0-9a-fk-or](?:[A-Z]|&[0-9a-fk-or])|(?<=^.)[b-fk-or]\w)"
)


def brackets(text: str) -> Iterator[Edit]:
    for found in _BRACKETS.finditer(text):
        start, end = found.span()
        if found["mention"]:
            yield Edit(start, end, f" {SOMEONE} ")
        elif found["picture"]:
            yield gap(text, start, end, whole=3)
        elif found["label"]:
            yield from (gap(text, start, found.start("label")), gap(text, end - 1, end))
        else:
            yield from (Edit(start, start + 1, " "), Edit(end - 1, end, " "))


def shortcodes(text: str) -> Iterator[Edit]:
    """A name that is no emoji's stays, as it does on the screen."""
    for code in _SHORTCODE.finditer(text):
        start, end = code.span()
        inside = text[start - 1 : start].isalnum() and text[end : end + 1].isalnum()
        if not inside and (emoji := _emoji(code[1])) is not None:
            yield Edit(start, end, emoji, written=True)


@lru_cache(4096)
def _emoji(name: str) -> str | None:
    from rich.emoji import Emoji, NoEmoji

    try:
        return str(Emoji(_COMMON_NAMES.get(name, name)))
    except NoEmoji:
        return "" if _CUSTOM.fullmatch(name) else None


def colours(text: str) -> Iterator[Edit]:
    return (Edit(*code.span()) for code in _COLOUR.finditer(text))


def ampersand_colours(text: str) -> Iterator[Edit]:
    """Minecraft's `&c`, in a text where at least one can be nothing else."""
    codes = _AMPERSAND.finditer(text) if _SURE_AMPERSAND.search(text) else ()
    return (Edit(*code.span()) for code in codes)
