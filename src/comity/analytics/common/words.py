"""The words of posts, without handles and links."""

from functools import cache

import polars as pl

HANDLE = r"(?:\B@|\bu/)\w(?:[\w.-]*\w)?"
YOU = r"(?i)\b(?:you|your|youre|yours|yourself|u|ur|ya|yall)\b"
OTHERS = r"(?i)\b(?:he|she|they|him|her|them|his|their|women|men|girls|guys|people)\b"
URL = r"(?:https?://|\bwww\.)[^\s<>]+|<url>"
_STAND_INS = r"<\w+>|&(?:amp;)?#?\w+;|\[[A-Z]+\]|u_[0-9a-f]{16}"
_CHATTY_STOP_WORDS = (
    "just like don't dont i'm im it's that's you're didn't doesn't can't i've isn't "
    "they're he's she's i'll i'd there's did does got really let's what's gt amp"
)


@cache
def stop_words(*but: str) -> list[str]:
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS  # Slow, and often not needed.

    return sorted({*ENGLISH_STOP_WORDS, *_CHATTY_STOP_WORDS.split()} - {*but})


def words_of(text: pl.Expr, most: int = 200) -> pl.Expr:
    """A list of each text's first words, in lower case. Chinese and Japanese go by character."""
    bare = text.str.head(12 * most).str.replace_all(rf"{URL}|{HANDLE}|{_STAND_INS}", " ")
    word = r"[\p{Han}\p{Hiragana}]|[\w--\p{Han}\p{Hiragana}]+(?:'\p{L}+)?"
    return bare.str.to_lowercase().str.replace_all("’", "'").str.extract_all(word).list.head(most)


def is_content_word(word: pl.Expr) -> pl.Expr:
    spelled = word.str.contains(r"\p{L}") & ~word.str.contains(r"[0-9a-f]{16}")
    return spelled & ~word.is_in(stop_words()) & (word.str.len_bytes() > 1)
