"""Texts from the folder of corpora."""

from pathlib import Path

import polars as pl

WORK = Path("build/recipe")  # Where the recipe keeps the corpora as one table.
NEEDS_ENCODER = "Muslims do not belong here"  # At either effort, so checking it loads the encoder.
KINDS = {  # No bundled model learnt from these.
    "tweets": "tweeteval-emoji/test",
    "long comments": "wiki-context/test",
    "game chat": "gametox/all",
    "Indic comments": "macd/test",
}


def read(corpora: Path, name: str) -> pl.DataFrame:
    return pl.read_parquet(corpora / f"{name}.parquet").drop_nulls("text")


def texts_of(corpora: Path, *names: str) -> pl.Series:
    return pl.concat(read(corpora, name)["text"] for name in names)


def shuffled(corpora: Path, *kinds: str) -> pl.Series:
    """Each text comes once, so that nothing gains from repeats."""
    texts = texts_of(corpora, *(KINDS[kind] for kind in kinds))
    return texts.unique(maintain_order=True).shuffle(0)


def numbered(texts: pl.Series, count: int) -> pl.Series:
    """Any number of texts, drawn at random, and made distinct by a number at the end."""
    drawn = pl.lit(texts.sample(count, with_replacement=True, seed=0))
    return pl.select(text=pl.format("{} {}", drawn, pl.int_range(count) % 9973))["text"]


def evenly_by_length(texts: pl.Series, count: int) -> list[str]:
    """A sample in the same order, whose lengths are spread as those of all the texts are."""
    step = max(len(texts) // count, 1)
    chosen = texts.str.len_chars().arg_sort().gather_every(step, step // 2)
    return texts.gather(chosen.sort()).to_list()
