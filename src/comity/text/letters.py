"""How each character is read. A table for the normaliser's kernels, filled as characters appear."""

import re
import sys
import threading
import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from comity.arrays import Flags

# The kinds of character. Those up to DIGIT make words; FOREIGN alphabets have Latin look-alikes.
LATIN, FOREIGN, LETTER, MARK, DIGIT, SIGN, STOP, SPACE, SYLLABLE, SYMBOL = range(10)
# A kind, one or two characters, and the letter that it may stand in for. `plain` counts the letters
# from here on that are spelt as they are written, so that a kernel can pass over them at once.
_FIELDS = [("first", "i4"), ("kind", "i1"), ("second", "i1"), ("twin", "i1"), ("plain", "i1")]
READING = np.dtype((np.record, np.dtype(_FIELDS, align=True)))
Readings = NDArray[Any]  # Of that type.
INVISIBLES = "\u200b\u200c\u200d\u2060\u00ad\ufeff"  # Those that people hide in words.

_SERBIAN = dict(zip("абвгдежзијклмнопрстћуфхцчш", "abvgdezzijklmnoprstcufhccs", strict=True))
_SPELLED = _SERBIAN | {"ђ": "dj", "љ": "lj", "њ": "nj", "џ": "dz", "đ": "dj", "ð": "dj"}
_TWINS = dict(
    pair
    for characters, twins in [
        ("авекмнорстухьіјѕԁԛԝһӏүѵ", "abekmhopctyxbijsdqwhlyv"),
        ("αβεζηικμνορτυχωϲϳΗΜΝΥ", "abeznikuvoptuxwcjhmny"),
        ("օսոհցզ", "ounhgq"),
        ("pcyxHB", "rsuhnv"),  # In a Cyrillic word these stand for the letters that sound so.
        ("0134578@$!|€¢", "oieastbasiiec"),
    ]
    for pair in zip(characters, twins, strict=True)
)
_PUNCTUATION = {
    character: usual
    for usual, characters in {
        '"': '"“”„«»「」',
        "'": "'‘’`ʼ´",
        ".": ".।॥。۔",
        ",": ",،、",
        "?": "?؟",
    }.items()
    for character in characters
}
_LATIN_FORM = re.compile(
    r"LATIN (?:SMALL |CAPITAL )?LETTER (?:SMALL CAPITAL |SCRIPT |OPEN )?([A-Z])(?:LPHA|OTA)?\b"
)
_UNSPACED = ("CJK", "HIRAGANA", "KATAKANA", "THAI", "LAO", "KHMER", "MYANMAR", "TIBETAN")
_ACCENTED = ("COMBINING", "VARIATION", "ARABIC", "HEBREW", "MONGOLIAN FREE")
_KEPT_MARKS = (
    "\u0303\u3099\u309a"  # The tilde tells "cono" from a swear word; the others voice kana.
)
_BLANK = re.compile("FILLER|FITZPATRICK|TATWEEL|NUKTA|BRAILLE PATTERN BLANK")

# Zeroed memory costs nothing until it is written. A place is (first row of READINGS << 5 | rows).
PLACES = np.zeros(sys.maxunicode + 1, np.int32)
READINGS = np.zeros(sys.maxunicode + (1 << 16), READING)
_rows_used = 1
_lock = threading.Lock()


def among(characters: str) -> Flags:
    """A table of ASCII, for a kernel."""
    return np.array([chr(code) in characters for code in range(128)])


def learn(code_points: Iterable[int]) -> None:
    global _rows_used
    with _lock:
        for code_point in code_points:
            if not PLACES[code_point]:
                rows = _readings(chr(code_point))
                if rows:
                    READINGS[_rows_used : _rows_used + len(rows)] = rows
                PLACES[code_point] = _rows_used << 5 | len(rows)
                _rows_used += len(rows)


def _readings(character: str) -> list[tuple[int, ...]]:
    rows: list[tuple[int, ...]] = []
    for part in _decompose(character):
        folded = _PUNCTUATION.get(part) or part.casefold()
        for letter in folded:
            kind = _kind(letter)
            if kind is not None:
                read = str(unicodedata.decimal(letter)) if kind == DIGIT else letter
                first, second = map(ord, _SPELLED.get(read, read).ljust(2, "\0"))
                twin = _TWINS.get(part) or _TWINS.get(letter, "\0")
                plain = kind in (LATIN, LETTER, MARK) and not second
                rows.append((first, kind, second, ord(twin), plain))
    return rows


def _decompose(character: str) -> str:
    if character.isascii() or character in _PUNCTUATION or character.lower() in _SPELLED:
        return character
    name = unicodedata.name(character, "")
    if (form := _LATIN_FORM.search(name)) and "TILDE" not in name:
        return form[1].lower()
    if unicodedata.category(character) == "So" or character in _TWINS:
        return character
    parts = unicodedata.normalize("NFKD", character)
    return parts if len(parts) <= 4 else character  # A few ligatures hold whole phrases.


def _kind(character: str) -> int | None:
    """None for a character that is invisible, or an accent that people often leave out."""
    category, name = unicodedata.category(character), unicodedata.name(character, "")
    if character.isspace():
        return SPACE
    if category in ("Cf", "Cc", "Cs") or _BLANK.search(name):
        return None
    if category[0] == "M":
        return None if name.startswith(_ACCENTED) and character not in _KEPT_MARKS else MARK
    if category == "Nd":
        return DIGIT
    if category[0] == "L":
        if name.startswith(_UNSPACED):
            return SYLLABLE
        if name.startswith(("CYRILLIC", "GREEK", "ARMENIAN")):
            return FOREIGN
        return LATIN if name.startswith("LATIN") else LETTER
    if character in '.,?!"':
        return STOP
    return SYMBOL if category in ("So", "Cn") else SIGN


IN_ADDRESS = among("._-+@")
learn([ord(" ")])  # Texts are padded with it.
