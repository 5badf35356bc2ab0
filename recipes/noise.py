"""Disguised copies of rows, clean ones too, so that a disguise alone is no sign of abuse."""

import random

import polars as pl

from comity.text.disguise import disguise
from comity.text.normalise import normalise
from comity.train.augment import NOISE


def telling_words(rows: pl.DataFrame) -> set[str]:
    """Normalised words that make a row of their language abusive nearly every time."""
    words = rows.drop_nulls("abusive").select(
        "language", "abusive", word=pl.col("key").str.split(" ").list.unique()
    )
    rates = (
        words.explode("word")
        .group_by("language", "word")
        .agg(rate=pl.col("abusive").sum() / (pl.len() + 1))
    )
    return set(rates.filter(pl.col("rate") > 0.83)["word"])


def disguised(rows: pl.DataFrame, seed: int, telling: set[str] | None = None) -> pl.DataFrame:
    """Where a row holds any of the `telling` words, those are the ones disguised."""
    rng, texts = random.Random(seed), rows["text"].to_list()
    words = normalise(texts)
    for index, text in enumerate(texts):
        chosen = [
            text[words.starts[at] : words.ends[at]]
            for at, word in enumerate(words.of_text(index), words.firsts[index])
            if word in (telling or ())
        ]
        texts[index] = disguise(text, rng.choice(NOISE), rng, chosen or None)
    return rows.with_columns(pl.Series("text", texts)).drop("spans", strict=False)
