"""Text that no abuse corpus holds: other languages and scripts, rare words, numbers and ids.

Without it the network would take any language for one that it knows, and guess at new words.
"""

import random
import unicodedata
import uuid
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path

import polars as pl
from wordfreq import get_frequency_dict, zipf_frequency

from comity.types import LABELS, UNKNOWN_LANGUAGE

KNOWN = "ar bn da de el en es fr hi id it ja ko nl pl pt ru sr ta tr ur vi zh".split()
OTHERS = "bg ca cs fa fi fil he hu is lt lv mk nb ro sk sl sv uk".split()
_FEW_ROWS = "fr ja nl pl".split()  # These need their false friends and word lists as much.
_SPELLED = {"sr": "sh", "nb": "no"}  # As the word frequencies or the word lists name them.
_SCRIPTS = (0x531, 0x780, 0xA00, 0xA80, 0xB00, 0xD80, 0xE00, 0xE80, 0xF00, 0x1000, 0x1080, 0x1200)
_ROWS = 2000


def background_rows(corpora: Path, rude_english: set[str], seed: int) -> pl.DataFrame:
    """Clean, unless the row holds a word from its language's LDNOOBW list."""
    rng = random.Random(seed)
    rows = [
        row
        for language in KNOWN + OTHERS
        for row in _word_salad(language, corpora, rude_english, rng)
    ]
    rows += [(_gibberish(rng), UNKNOWN_LANGUAGE, 0.0) for _ in range(3 * _ROWS)]
    rows += [(_code(rng), None, 0.0) for _ in range(2 * _ROWS)]
    frame = pl.DataFrame(rows, ["text", "language", "abusive"], orient="row")
    rude = pl.col("abusive").cast(pl.Float32)
    return frame.with_columns(
        *(pl.when(rude == 0).then(rude).alias(label) for label in LABELS[2:]),
        abusive=rude,
        profanity=rude,
        corpus=pl.lit("background"),
        weight=pl.lit(0.5, pl.Float32),
    )


def _word_salad(
    language: str, corpora: Path, rude_english: set[str], rng: random.Random
) -> Iterator[tuple]:
    listed = corpora / "lexicons/ldnoobw" / _SPELLED.get(language, language)
    rude = listed.read_text("utf-8").lower().split("\n")[:-1] if listed.exists() else []
    frequencies = get_frequency_dict(_SPELLED["sr"] if language == "sr" else language, "small")
    words = sorted(frequencies.keys() - rude)
    weights = list(accumulate(frequencies[word] ** 0.9 for word in words))
    gap = "" if language in ("ja", "zh") else " "
    for _ in range(_ROWS):
        salad = rng.choices(words, cum_weights=weights, k=rng.randint(3, 16))
        yield gap.join(salad), language, 0.0
    if language == "en":  # Short English is common in every corpus, whatever its tag.
        yield from (
            (word, language, 0.0)
            for word in words
            if frequencies[word] > 1e-5 and word not in rude_english
        )
    false_friends = [
        word
        for word in sorted(rude_english.intersection(words))
        if frequencies[word] > 10 ** (zipf_frequency(word, "en") - 8.3)
    ]
    planted = [(word, 0.0) for word in false_friends * 100]
    planted += [(word, 0.8) for word in rude * 2]
    for word, label in planted if language in (*OTHERS, *_FEW_ROWS) else ():
        salad = [word, *rng.choices(words, cum_weights=weights, k=rng.randint(3, 9))]
        yield gap.join(rng.sample(salad, len(salad))), language, label


def _gibberish(rng: random.Random) -> str:
    first = rng.choice(_SCRIPTS)
    letters = [c for c in map(chr, range(first, first + 128)) if unicodedata.category(c)[0] in "LM"]
    return " ".join(
        "".join(rng.choices(letters, k=rng.randint(2, 8))) for _ in range(rng.randint(1, 14))
    )


def _code(rng: random.Random) -> str:
    def one() -> str:
        return rng.choice(
            [
                str(uuid.UUID(int=rng.getrandbits(128))),
                f"{rng.getrandbits(rng.choice([24, 32, 64])):x}",
                str(rng.randrange(10 ** rng.randint(1, 9))),
                rng.choice("ABCDEFGHKMNPRSTVXZ") + str(rng.randrange(999)),
                "".join(rng.choices("ABCDEFGHKLMNPQRSTVWXYZ0123456789", k=rng.randint(5, 12))),
            ]
        )

    return " ".join(one() for _ in range(rng.randint(1, 3)))
