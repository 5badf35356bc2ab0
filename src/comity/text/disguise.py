"""Disguise words as people do to slip past a filter. Used by the audit and as training noise."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from random import Random

from comity.text.letters import INVISIBLES

RUN_TOGETHER = "run together"

_LOOK_ALIKES = {
    "a": "аαɑáä", "b": "Ьḃ", "c": "сϲç", "d": "ԁḋ", "e": "еεéë", "g": "ɡġ", "h": "һḣ",
    "i": "іιıíï", "j": "ј", "k": "кκ", "l": "ӏł", "m": "м", "n": "ոñ", "o": "оοöø", "p": "рρ",
    "r": "гŕ", "s": "ѕś", "t": "тτ", "u": "υսüú", "v": "ν", "w": "ԝω", "x": "хχ", "y": "уý",
    "а": "aα", "е": "eé", "ј": "j", "к": "kκ", "м": "m", "о": "oο", "р": "pρ", "с": "c",
    "т": "tτ", "у": "y", "х": "xχ",
}  # fmt: skip
_LEET = {
    "a": "4@", "b": "8", "e": "3", "g": "9", "i": "1!", "l": "1", "o": "0", "s": "5$", "t": "7",
    "а": "4@", "б": "6", "е": "3", "з": "3", "о": "0", "т": "7", "ч": "4",
}  # fmt: skip
_FANCY_ALPHABETS = "ａ𝐚𝗮𝚊𝓪ⓐ"
_VOWELS = frozenset("aeiouyáéíóúаеиоу")
_INDIC = "\u0900-\u0963\u0970-\u0dff"
_LETTER = rf"(?:[^\W\d_]|[\u0300-\u036f{_INDIC}])"
_WORD = re.compile(rf"{_LETTER}+")
_SHARE_DISGUISED = 0.35


def _letters(word: str) -> list[str]:
    """Split a word into letters, each with its accents or vowel signs."""
    letters: list[str] = []
    for char in word:
        if letters and unicodedata.category(char).startswith("M"):
            letters[-1] += char
        else:
            letters.append(char)
    return letters


def _some(places: Iterable[int], rng: Random, most: int) -> list[int]:
    choices = list(places)
    return rng.sample(choices, min(len(choices), rng.randint(1, most)))


def _inner(letters: list[str]) -> range:
    return range(1, len(letters) - 1)


def _substitute(word: str, table: Mapping[str, str], rng: Random) -> str:
    letters = list(word)
    known = (i for i, letter in enumerate(letters) if letter.lower() in table)
    for i in _some(known, rng, max(1, len(word) // 2)):
        stand_in = rng.choice(table[letters[i].lower()])
        letters[i] = stand_in.upper() if letters[i].isupper() else stand_in
    return "".join(letters)


def look_alike(word: str, rng: Random) -> str:
    if word.isascii() and rng.random() < 0.2:
        shift = ord(rng.choice(_FANCY_ALPHABETS)) - ord("a")
        return "".join(chr(ord(c.lower()) + shift) if c.isalpha() else c for c in word)
    return _substitute(word, _LOOK_ALIKES, rng)


def leetspeak(word: str, rng: Random) -> str:
    return _substitute(word, _LEET, rng)


def invisible(word: str, rng: Random) -> str:
    letters, mark = _letters(word), rng.choice(INVISIBLES)
    for i in _some(range(1, len(letters)), rng, max(1, len(letters))):
        letters[i] = mark + letters[i]
    return "".join(letters)


def stars(word: str, rng: Random) -> str:
    letters = _letters(word)
    vowels = [i for i in _inner(letters) if letters[i].lower() in _VOWELS]
    places = vowels if vowels and rng.random() < 0.7 else _inner(letters)
    for i in _some(places, rng, 1 if len(letters) < 4 else 2):
        letters[i] = "*"
    return "".join(letters)


def stretch(word: str, rng: Random) -> str:
    chars = list(word)
    sounded = [
        i for i, c in enumerate(chars) if c.lower() in _VOWELS or unicodedata.category(c) == "Mc"
    ]
    last = [len(chars) - 1] if chars and chars[-1].isalpha() else []
    for i in _some(dict.fromkeys(sounded + last), rng, 2):
        chars[i] *= rng.randint(3, 7)
    return "".join(chars)


def space_out(word: str, rng: Random) -> str:
    letters, gap = _letters(word), rng.choice("   ..--_")
    if len(letters) > 3 and rng.random() < 0.2:
        cut = rng.randrange(1, len(letters))
        return "".join([*letters[:cut], gap, *letters[cut:]])
    return gap.join(letters)


def misspell(word: str, rng: Random) -> str:
    """Swap, drop or double an inner letter, so that the word can still be read."""
    chars = list(word)
    if len(chars) < 4:
        return word
    i = rng.choice(_inner(chars))
    slip = rng.choice(("swap", "drop", "double"))
    if slip == "swap" and chars[i].isalpha() and chars[i + 1].isalpha():
        chars[i], chars[i + 1] = chars[i + 1], chars[i]
    elif slip == "drop":
        del chars[i]
    else:
        chars[i] *= 2
    return "".join(chars)


DISGUISES: dict[str, Callable[[str, Random], str]] = {
    "look-alike letters": look_alike,
    "invisible characters": invisible,
    "stars": stars,
    "stretching": stretch,
    "spacing": space_out,
    "leetspeak": leetspeak,
    "misspelling": misspell,
}
KINDS = (*DISGUISES, RUN_TOGETHER)


def disguise(text: str, kind: str, rng: Random, words: Iterable[str] | None = None) -> str:
    """Disguise `words` in a text, or else some of its longer words. `kind` is one of `KINDS`.

    The text comes back unchanged where the disguise does not suit its script.
    """
    if kind not in KINDS:
        raise ValueError(f"Unknown disguise {kind!r}; choose from: {', '.join(KINDS)}")
    found = list(_WORD.finditer(text))
    if words is None:
        longer = [match for match in found if len(match[0]) > 3]
        places = _some(range(len(longer)), rng, max(1, round(len(longer) * _SHARE_DISGUISED)))
        chosen = [longer[i] for i in sorted(places)]
    else:
        wanted = {part.casefold() for word in words for part in _WORD.findall(word)}
        chosen = [match for match in found if match[0].casefold() in wanted]
    for match in reversed(chosen):
        before, word, after = text[: match.start()], match[0], text[match.end() :]
        if kind == RUN_TOGETHER:
            text = _run_together(before, word, after, rng)
        else:
            text = before + DISGUISES[kind](word, rng) + after
    return text


def _run_together(before: str, word: str, after: str, rng: Random) -> str:
    left, right = before.removesuffix(" "), after.removeprefix(" ")
    joins = [left + word + after, before + word + right, left + word + right]
    text = before + word + after
    return rng.choice([joined for joined in joins if joined != text] or [text])
