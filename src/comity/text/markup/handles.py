"""Which handles are only names, and which are words of the sentence."""

import re
from collections.abc import Iterator

from comity.text.markup.visible import SOMEONE, Edit

# What comes before a handle that is used as a noun. An article alone is no sign of that, since
# `a` and `an` mean "to" in other languages, and nor is the `you` of `thank you @name`.
_CUES = (
    r"(?:are|is|be|being|[’']re|[’']s|youre|ur|r|such|what|like) an?|(?:piece|bunch|sack) of"
    r"|fucking|fuckin|stupid|dumb|filthy|useless|worthless|pathetic"
    r"|(?:eres|es|est|é|sei) u(?:n|na|ne|m|ma)|(?:bist|ist) eine?|bent een"
    r"|(?:^|(?<=[.,!?] )|(?<=\bup )|(?<=\boff ))(?:you are|you[’']re|ti si|you|du|tu)"
)
LAST_CUES = (
    "a an of fucking fuckin stupid dumb filthy useless worthless pathetic un una une um uma ein "
    "eine een are re si you du tu"
).split()
_SENTENCE = re.compile(
    r"\b(?:you|your|youre|yourself|(?<=\w )(?<!\bwe )(?:are|should|must)|kill all|fuck off)\b", re.I
)
SENTENCE_WORDS = "you your youre yourself are should must kill fuck".split()
_CUE = re.compile(rf"(?<![\w@])(?:{_CUES}) \Z", re.IGNORECASE)
_LONGEST_CUE = 24
_HANDLE = re.compile(
    r"@(?<![\w/.]@)(?P<name>[A-Za-z0-9_]{3,}+)"
    r"(?P<rest>(?:[.-][a-z0-9][a-z0-9_]*+(?![^\W\d]))*+(?:[@:][a-z0-9-]++(?:\.[a-z0-9-]++)++)?)"
    r"|u(?<![\w/]u)/[\w-]{3,}+|/(?<![\w/.]/)u/[\w-]{3,}+"
    r"|@(?<=^@)[\u0370-\u0dff가-힣]{2,}+\w*+(?=[,:]? ++\S)"
)


def handles(text: str) -> Iterator[Edit]:
    """The normaliser knows a plain `@name`. The longer kinds become one."""
    for handle in _HANDLE.finditer(text):
        name, (start, end) = handle["name"] or "", handle.span()
        if name.lower() == "user" and not handle["rest"].startswith(("-", "@")):
            continue
        if not name or handle["rest"]:
            yield Edit(start, end, SOMEONE)
        elif _is_sentence(name) or _is_noun(text, start, name):
            yield Edit(start, start + 1)
            marks = (at for at in range(start, end) if text[at] == "_")
            yield from (Edit(at, at + 1, " ", written=True) for at in marks)


def _is_sentence(name: str) -> bool:
    """`@you_are_an_idiot`, but not `@dick_smith`, nor `@village_idiot`, who chose that name."""
    words = name.strip("_").split("_")
    clear = len(words) > 1 and all(map(str.isalpha, words))
    return clear and bool(_SENTENCE.search(" ".join(words)))


def _is_noun(text: str, start: int, name: str) -> bool:
    plain = (name.islower() or name.isupper()) and name[-1].isalpha()
    return plain and bool(_CUE.search(text, max(start - _LONGEST_CUE, 0), start))
