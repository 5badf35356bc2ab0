"""Everything that a bundled model may learn from, with the gaps in its labels filled."""

from pathlib import Path

import polars as pl

from comity.types import LABELS
from recipes.corpora import INDIC, LANGUAGES, allowed, holds_any, keys, read_corpora, stable_tenth
from recipes.patterns import names_group, pattern_rows
from recipes.teacher import screen, suspect_words
from recipes.written import with_model_labels, written_rows

PARALLEL = {"par-tatoeba": 3000, "par-massive": 1500, "par-cocoa": 600, "par-ntrex": 600}
UNASKED = 0.1  # For `abusive`, of a row with no rude word that was only found not to be hate.


def corpus_rows(corpora: Path, work: Path) -> pl.DataFrame:
    kept = work / "corpora.parquet"
    if not kept.exists():
        rows = read_corpora(corpora)
        rows = pl.concat([rows, _parallel_rows(corpora, rows)], how="diagonal_relaxed")
        rows.with_columns(names_group(rows)).write_parquet(kept)
    return pl.read_parquet(kept)


def model_rows(model: str, corpora: Path, work: Path) -> pl.DataFrame:
    """`screened` rows have their `abusive` from a word list or a teacher, and not from a reader."""
    rows = corpus_rows(corpora, work)
    held_out = rows.filter(pl.col("split") != "train")["key"]
    written = pl.concat(
        written_rows(held_out, folder).with_columns(correction=folder == "corrections")
        for folder in ("written", "corrections")
    )
    parts = [
        screen(with_model_labels(allowed(rows, model)), work),
        written.with_columns(names_group(written)),
        pattern_rows(held_out, 20, seed=0),
    ]
    rows = pl.concat(parts, how="diagonal_relaxed")
    rows = rows.with_columns(pl.col("screened", "labelled", "group", "correction").fill_null(False))
    return _imply_clean_labels(_screen_by_words(rows))


def telling_words(rows: pl.DataFrame, rate: float) -> pl.DataFrame:
    """Each `language` and normalised `word` whose training rows are abusive that often."""
    rows = rows.filter(pl.col("corpus") != "patterns", split="train").drop_nulls("abusive")
    words = rows.select("language", "abusive", word=pl.col("key").str.split(" ").list.unique())
    rates = (
        words.explode("word")
        .group_by("language", "word")
        .agg(rate=pl.col("abusive").sum() / (pl.len() + 1))
    )
    return rates.filter(pl.col("rate") > rate).drop("rate")


def _screen_by_words(rows: pl.DataFrame) -> pl.DataFrame:
    """Outside English there is no teacher. Were only the hateful rows of a hate corpus given a
    verdict, a group's name would be learnt as abuse."""
    rows = rows.with_row_index("row")
    unknown = pl.col("abusive").is_null() & pl.col("split").is_in(["train", "val"])
    unknown &= pl.col("language") != "en"
    words = rows.filter(unknown).select("row", "language", word=pl.col("key").str.split(" "))
    telling = telling_words(rows.filter((pl.col("abusive") < 0.5).any().over("corpus")), 0.74)
    suspects = words.explode("word").join(telling, ["language", "word"])["row"]
    clean = unknown & ~pl.col("row").is_in(suspects.implode())
    floor = pl.max_horizontal(pl.when("everyday").then(0).otherwise(UNASKED), *LABELS[1:])
    return rows.with_columns(
        pl.col("abusive").fill_null(pl.when(clean).then(floor)).cast(pl.Float32),
        screened=pl.col("screened") | clean,
    ).drop("row")


def _imply_clean_labels(rows: pl.DataFrame) -> pl.DataFrame:
    """A clean row has no other label either. Said of every such row, that would teach that a
    language never holds an insult; so say it as often as the abusive rows beside it are asked."""
    chance = pl.col("key").hash(0) % 1000 / 1000

    def implied(label: str) -> pl.Expr:
        asked = pl.col(label).filter(pl.col("abusive") >= 0.5).is_not_null().mean()
        share = asked.over("corpus", "language").fill_null(0.5).clip(0.05)
        return pl.when(pl.col("abusive") == 0, chance < share).then(0)

    return rows.with_columns(pl.col(label).fill_null(implied(label)) for label in LABELS[1:])


def _parallel_rows(corpora: Path, rows: pl.DataFrame) -> pl.DataFrame:
    """Everyday sentences in many languages, whose English holds nothing suspect."""
    suspect = suspect_words(rows)
    parts = []
    for name, most in PARALLEL.items():
        own = pl.read_parquet(corpora / name / "all.parquet", columns=["text", "lang", "english"])
        own = own.filter(pl.col("lang").is_in(LANGUAGES)).sample(fraction=1, shuffle=True, seed=0)
        more = pl.when(pl.col("lang").is_in(INDIC)).then(3).otherwise(1)  # For their word tables.
        own = own.filter(pl.row_index().over("lang") < most * more)
        own = own.filter(~holds_any(suspect, keys(own["english"].to_list())))
        tenths = pl.Series([stable_tenth(english) for english in own["english"]])
        split = pl.when(tenths == 0).then(pl.lit("val")).otherwise(pl.lit("train"))
        parts.append(own.select("text", language="lang", split=split, corpus=pl.lit(name)))
    found = pl.concat(parts)
    found = found.with_columns(
        keys(found["text"].to_list()), abusive=0.0, everyday=True, weight=0.7
    )
    return found.filter(~pl.col("key").is_in(rows["key"].implode()), pl.col("key") != "").cast(
        dict.fromkeys(["abusive", "weight"], pl.Float32)
    )
