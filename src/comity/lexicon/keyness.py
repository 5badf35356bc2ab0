"""Word counts, and how much commoner each word is in one set of texts than in another."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import polars as pl

from comity.lexicon.matching.distinct import as_written, distinct
from comity.text.normalise import LINK, MENTION, normalise

_NOT_WORDS = [*'.,?!"', LINK, MENTION]
_BATCH_CHARACTERS = 2_000_000


def word_table(texts: Sequence[str]) -> pl.DataFrame:
    """A row for each word: `row`, `word` (normalised), `written` (lower case), `start` and `end`.

    `follows` says whether it comes straight after another word, as in a phrase.
    """
    words = normalise(texts, placeholders=True)
    rows = np.repeat(np.arange(len(texts)), np.diff(words.firsts))
    kinds, keys = distinct(words.codes, words.bounds[:-1], words.bounds[1:])
    spelt, spellings = as_written(texts, words, np.arange(len(rows)))
    columns = {
        "row": rows,
        "word": pl.Series(keys, dtype=pl.String).gather(kinds),
        "written": pl.Series(spellings, dtype=pl.String).str.to_lowercase().gather(spelt),
        "start": words.starts,
        "end": words.ends,
    }
    is_word = ~pl.col("word").is_in(_NOT_WORDS)
    follows = (is_word.shift() & (pl.col("row").diff() == 0)).fill_null(False)
    return pl.DataFrame(columns).with_columns(follows=follows).filter(is_word)


def batches(texts: Iterable[str | None]) -> Iterator[list[str]]:
    """At least one batch. A missing text is an empty one."""
    batch: list[str] = []
    size = 0
    for text in texts:
        if size > _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
        batch.append(text or "")
        size += len(batch[-1]) + 1
    yield batch


def word_counts(texts: Iterable[str | None]) -> pl.DataFrame:
    """`word`, its commonest spelling as `written`, its `count`, and how many `texts` hold it."""
    first_in_text = pl.struct("row", "word").is_first_distinct()
    parts = [
        word_table(batch)
        .with_columns(texts=first_in_text.cast(pl.Int64))
        .group_by("word", "written")
        .agg(pl.len().cast(pl.Int64).alias("count"), pl.sum("texts"))
        for batch in batches(texts)
    ]
    spellings = pl.concat(parts).group_by("word", "written").sum()
    return (
        spellings.sort("count", "written", descending=True)
        .group_by("word")
        .agg(pl.first("written"), pl.sum("count", "texts"))
        .sort("count", "word", descending=[True, False])
    )


def keyness(
    focus: Iterable[str | None], reference: Iterable[str | None], smoothing: float = 1
) -> pl.DataFrame:
    """Every word of either set of texts, those most typical of `focus` first."""
    return compare(word_counts(focus), word_counts(reference), smoothing)


def compare(focus: pl.DataFrame, reference: pl.DataFrame, smoothing: float = 1) -> pl.DataFrame:
    """The keyness of two frames of `word_counts`."""
    other = reference.rename({name: f"reference_{name}" for name in reference.columns[1:]})
    both = focus.join(other, on="word", how="full", coalesce=True).select(
        "word",
        pl.coalesce("written", "reference_written"),
        pl.col("count", "texts", "reference_count", "reference_texts").fill_null(0),
    )
    sizes = int(focus["count"].sum()), int(reference["count"].sum())
    return both.with_columns(**measures(*sizes, smoothing)).sort(
        "log_likelihood", "word", descending=[True, False]
    )


def measures(size: int, reference_size: int, smoothing: float = 1) -> dict[str, pl.Expr]:
    """Kilgarriff's simple maths and a signed G², from `count` and `reference_count`."""
    here, there = pl.col("count"), pl.col("reference_count")
    rate, reference_rate = 1e6 * here / max(size, 1), 1e6 * there / max(reference_size, 1)
    pooled = (here + there) / max(size + reference_size, 1)

    def term(count: pl.Expr, tokens: int) -> pl.Expr:
        return pl.when(count > 0).then(count * (count / (tokens * pooled)).log()).otherwise(0)

    g2 = 2 * (term(here, size) + term(there, reference_size))
    return {
        "per_million": rate,
        "reference_per_million": reference_rate,
        "simple_maths": (rate + smoothing) / (reference_rate + smoothing),
        "log_likelihood": g2 * (rate - reference_rate).sign(),
    }
