"""The rows that the encoders learn from: how often each comes up, and its rewritten copies."""

from pathlib import Path

import numpy as np
import polars as pl

from comity.types import LABELS
from recipes.corpora import LANGUAGES
from recipes.noise import (
    among_kind_words,
    among_others,
    disguised,
    fragments,
    in_own_script,
    romanised,
    run_on,
)
from recipes.rows import telling_words
from recipes.transliteration import Tables

# Well labelled corpora come up more often, and those of plain sentences less.
CORPUS_REPEATS = {
    **{"written": 2.8, "patterns": 0.7, "macd": 1.9, "dynahate": 2.6, "olid": 2.2, "stop-sr": 2.4},
    **{"gahd": 2.0, "toxic-spans": 2.2, "hatemoji-build": 1.3, "civil-comments": 1.5},
    **{"jigsaw-toxic": 1.3, "par-massive": 0.35, "par-ntrex": 0.5, "par-tatoeba": 0.8},
}
OTHER_LANGUAGE, COPY = 0.45, 0.55
CORRECTION = 3  # It was written against the errors of an earlier model.
FRAGMENTS = 0.06  # For each row.
_LONG = 250  # Characters. A longer row comes up less often, and has no copies.


def lesson_rows(
    own: pl.DataFrame, rows: pl.DataFrame, tables: Tables, corpora: Path
) -> pl.DataFrame:
    """The `own` rows and their copies, whose `original` is null. They draw on all the `rows`."""
    rng, rows = np.random.default_rng(0), rows.filter(split="train")
    own = own.filter(pl.any_horizontal(pl.col(LABELS).is_not_null()), split="train")
    own = own.with_columns(weight=pl.col("weight").clip(0, 1)).with_columns(repeats=_repeats())
    telling, short = set(telling_words(rows, 0.7)["word"]), pl.col("text").str.len_chars() < 80
    copied = own.filter(pl.col("text").str.len_chars() < _LONG)
    copied = copied.with_columns(pl.col("repeats") * COPY)

    def some(real: float, written: float, *conditions: pl.Expr) -> pl.DataFrame:
        share = pl.col("corpus").replace_strict(
            {"written": written, "patterns": written / 2}, default=real
        )
        return copied.filter(pl.Series(rng.random(len(copied))) < share, *conditions)

    calm = rows.filter(pl.col("everyday") | (pl.col("corpus") == "written"))
    lone = fragments(rows, telling, int(FRAGMENTS * len(own)), seed=len(own))
    parts = [
        own.with_columns(original="text"),
        in_own_script(copied, tables),
        romanised(some(0.2, 1.0), corpora, seed=0),
        disguised(some(0.06, 0.6), 0, telling),
        disguised(some(0.15, 0.3, short), 1, telling),
        among_kind_words(some(0.015, 0.15, short), rows, seed=0),
        among_others(some(0.03, 0.08, short), calm, 2, seed=0),
        run_on(some(0.03, 0.3, short), calm, seed=0),
        lone.with_columns(repeats=1.0).drop("key"),
    ]
    return pl.concat(parts, how="diagonal_relaxed")


def _repeats() -> pl.Expr:
    """A row that has every label counts for more, as does one that names a group in peace."""
    return (
        pl.col("weight").sqrt()
        * pl.col("corpus").replace_strict(CORPUS_REPEATS, default=1.0)
        * pl.when(pl.col("language").is_in(LANGUAGES)).then(1).otherwise(OTHER_LANGUAGE)
        * pl.when("correction").then(CORRECTION).otherwise(1)
        * pl.when("labelled").then(1.5).otherwise(1)
        * pl.when(pl.col("group") & (pl.col("abusive") < 0.5)).then(1.3).otherwise(1)
        * (_LONG / pl.col("text").str.len_chars()).clip(0, 1).sqrt()
    )
