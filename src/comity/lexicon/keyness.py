"""Word counts, and how much commoner each word is in one set of texts than in another."""

from collections.abc import Iterable

import polars as pl

from comity.lexicon.word_table import batches, word_table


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


def compare(focus: pl.DataFrame, reference: pl.DataFrame) -> pl.DataFrame:
    """Every word of two frames of `word_counts`, those most typical of `focus` first."""
    other = reference.rename({name: f"reference_{name}" for name in reference.columns[1:]})
    both = focus.join(other, on="word", how="full", coalesce=True).select(
        "word",
        pl.coalesce("written", "reference_written"),
        pl.col("count", "texts", "reference_count", "reference_texts").fill_null(0),
    )
    sizes = int(focus["count"].sum()), int(reference["count"].sum())
    return both.with_columns(**measures(*sizes)).sort(
        "log_likelihood", "word", descending=[True, False]
    )


def measures(size: int, reference_size: int) -> dict[str, pl.Expr]:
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
        "simple_maths": (rate + 1) / (reference_rate + 1),
        "log_likelihood": g2 * (rate - reference_rate).sign(),
    }
