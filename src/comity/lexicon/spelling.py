"""Two readings of a word: its spelling, with diacritics, and its key, as the normaliser has it."""

import unicodedata
from collections.abc import Sequence
from itertools import pairwise

from comity.text.normalise import normalise

_TO_LATIN = str.maketrans(
    dict(zip("абвгдђежзијклмнопрстћуфхцчш", "abvgdđežzijklmnoprstćufhcčš", strict=True))
    | {"љ": "lj", "њ": "nj", "џ": "dž"}
)


def lower(word: str) -> str:
    return word.lower() if word.isascii() else unicodedata.normalize("NFC", word.lower())


def in_latin(word: str) -> str:
    """Lower case, with Serbian Cyrillic in Latin letters."""
    return word.lower() if word.isascii() else lower(word).translate(_TO_LATIN)


def keys_of(terms: Sequence[str]) -> list[str]:
    """Each term's normalised words, with a space between them."""
    words = normalise(terms, placeholders=True)
    strings = words.strings(0, len(words.starts))
    return [" ".join(strings[first:last]) for first, last in pairwise(words.firsts.tolist())]
