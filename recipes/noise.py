"""Disguised copies of rows, clean ones too, so that a disguise alone is no sign of abuse."""

import random

import polars as pl

from comity.text.disguise import DISGUISES, disguise

# The normaliser undoes the other disguises, so the network needs fewer examples of them.
_KINDS = [*DISGUISES, *["stars", "misspelling", "run together"] * 2, "stretching", "spacing"]


def disguised(rows: pl.DataFrame, seed: int, telling: set[str] | None = None) -> pl.DataFrame:
    """Where a row holds any of the `telling` words, those are the ones disguised."""
    rng = random.Random(seed)

    def hide(text: str) -> str:
        words = [word for word in text.split() if word.lower().strip(".,!?") in (telling or ())]
        return disguise(text, rng.choice(_KINDS), rng, [w.strip(".,!?") for w in words] or None)

    texts = pl.Series("text", [hide(text) for text in rows["text"]])
    return rows.with_columns(texts).drop("spans", strict=False)
