"""Draw the rows for one stage of the encoder's training."""

from pathlib import Path

import numpy as np
import polars as pl

from comity.models.passages import LONGEST_PASSAGE
from comity.types import LABELS
from recipes.corpora import FIRST_LANGUAGES, LANGUAGES, keys
from recipes.encoder.training import Stage
from recipes.noise import (
    among_kind_words,
    among_others,
    disguised,
    fragments,
    in_own_script,
    romanised,
)
from recipes.rows import telling_words

LANGUAGE_WEIGHTS = dict.fromkeys(LANGUAGES, 1.0) | dict.fromkeys(FIRST_LANGUAGES, 1.2)
OTHER_LANGUAGE = 0.25
# A corpus's share of a language grows as the root of its size. These are drawn more, or less.
CORPUS_WEIGHTS = {
    **{"macd": 3.5, "dynahate": 4.0, "jigsaw-toxic": 2.5, "olid": 2.5, "stop-sr": 2.5},
    **{"gahd": 2.0, "civil-comments": 1.5, "toxic-spans": 1.5, "patterns": 0.9},
    **{"par-tatoeba": 0.35, "par-massive": 0.08, "par-cocoa": 0.2, "par-ntrex": 0.1},
}
MOST_REPEATS = 1.6
_PASSAGE = r"(?:\S+\s+){8,36}\S*[.!?।]|(?:\S+\s*){1,36}"
ROMANISED, IN_OWN_SCRIPT, DILUTED, SWEETENED = 0.1, 0.5, 0.03, 0.06


def stage_rows(
    rows: pl.DataFrame, stage: Stage, tables: dict[str, dict[str, str]], corpora: Path, seed: int
) -> pl.DataFrame:
    """`original` is a row's text, where that was not changed."""
    rng = np.random.default_rng(seed)
    rows = rows.filter(pl.any_horizontal(pl.col(LABELS).is_not_null()), split="train")
    fits = pl.col("key").str.count_matches(" ") < LONGEST_PASSAGE - 6
    telling = set(telling_words(rows, 0.7)["word"])
    cut = [_telling_passages(rows.filter(~fits), telling)] if stage.long_rows else []
    rows = everything = pl.concat([rows.filter(fits), *cut], how="diagonal_relaxed")
    repeats = np.floor(_repeats(rows, stage) + rng.random(len(rows))).astype(int)
    rows = rows[rng.permutation(np.repeat(np.arange(len(rows)), repeats))]
    rows = rows.with_columns(weight=pl.col("weight").clip(0, 1), original="text")

    def part(rows: pl.DataFrame, share: float, *conditions: pl.Expr) -> tuple[pl.DataFrame, ...]:
        chosen = pl.all_horizontal(pl.Series(rng.random(len(rows)) < share), *conditions)
        return rows.filter(chosen).drop("original"), rows.filter(~chosen)

    written = rows.filter(corpus="written")
    own, rows = part(rows, IN_OWN_SCRIPT, pl.col("language").is_in(list(tables)))
    noisy, rows = part(rows, stage.disguised)
    short, rows = part(rows, 2 * DILUTED, pl.col("text").str.len_chars() < 70)
    sweetened, rows = part(rows, SWEETENED, pl.col("corpus") == "written")
    terse = everything.filter(pl.col("abusive") > 0.9, pl.col("key").str.count_matches(" ") < 3)
    parts = [
        rows,
        among_kind_words(sweetened, everything, seed),
        in_own_script(own, tables),
        romanised(pl.concat([part(rows, ROMANISED)[0], part(written, 0.15)[0]]), corpora, seed),
        disguised(noisy, seed, telling),
        fragments(everything, telling, stage.fragments, seed),
        terse.sample(min(len(terse), stage.fragments // 5), seed=seed),
        among_others(
            short, rows.filter(pl.col("everyday") | (pl.col("corpus") == "written")), 2, seed
        ),
    ]
    return pl.concat(parts, how="diagonal_relaxed")


def _telling_passages(long: pl.DataFrame, words: set[str]) -> pl.DataFrame:
    """From each long row, the passage with the most words that tell of abuse. An abusive row that
    has no such word is left out, as its abuse could be anywhere."""
    telling = pl.element().is_in(words)
    parts = long.drop("spans").with_columns(pl.col("text").str.extract_all(_PASSAGE))
    parts = parts.with_row_index("row").explode("text").drop_nulls("text")
    parts = parts.with_columns(keys(parts["text"].to_list())).with_columns(
        telling=pl.col("key").str.split(" ").list.eval(telling).list.sum()
    )
    best = parts.sort("telling", pl.col("key").hash(0)).unique("row", keep="last").sort("row")
    return best.filter((pl.col("abusive") < 0.2) | (pl.col("telling") > 0)).drop("row", "telling")


def _repeats(rows: pl.DataFrame, stage: Stage) -> np.ndarray:
    """How often each row is expected to come up. The rarer class of a corpus counts for more, as
    does a row that has every label or names a group in peace, and a long row for less."""
    source, abusive = ("corpus", "language"), (pl.col("abusive") >= 0.5).fill_null(False)
    interest = (
        (pl.len().over(source) / pl.len().over(*source, abusive)).clip(1, 9).sqrt()
        * pl.when("labelled").then(3).otherwise(1)
        * pl.when(pl.col("group") & ~abusive).then(1.5).otherwise(1)
        / (pl.col("text").str.len_chars() + 60).sqrt()
    )
    share = (
        pl.len().over(source).sqrt()
        * pl.col("weight").clip(0, 1)
        * pl.col("corpus").replace_strict(CORPUS_WEIGHTS, default=1.0)
        * pl.col("corpus").replace_strict(stage.factors, default=1.0, return_dtype=pl.Float64)
        * pl.col("language").replace_strict(stage.factors, default=1.0, return_dtype=pl.Float64)
        * pl.col("language").replace_strict(LANGUAGE_WEIGHTS, default=OTHER_LANGUAGE)
    )
    rows = rows.with_columns(interest=interest, share=share)
    chances = rows.select(
        pl.col("share") * pl.col("interest") / pl.col("interest").sum().over(source)
    )
    written = (rows["corpus"] == "written").to_numpy()
    chances = np.where(written, 0, chances.to_series().to_numpy())
    for _ in range(10):
        chances = np.minimum(chances * stage.rows / chances.sum(), MOST_REPEATS)
    usual, latest = stage.written_repeats
    own = np.where(rows["from_end"].fill_null(1) <= stage.latest, latest, usual)
    return np.where(written, own, chances)
