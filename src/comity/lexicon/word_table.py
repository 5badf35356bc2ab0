"""The words of texts as a frame, a batch at a time."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import polars as pl

from comity.lexicon.matching.distinct import as_written, distinct
from comity.text import masking
from comity.text.normalise import normalise
from comity.text.words import LINK, MENTION

HASHTAG = r"\B#\w*\p{L}\w*"
_NOT_WORDS = [*'.,?!"', LINK, MENTION]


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


def hashtags_in(text: pl.Expr) -> pl.Expr:
    """A list for each text, in lower case. Links and entities such as `&#x27;` hold none."""
    bare = text.str.replace_all(rf"{masking.LINK}\S*|&(?:amp;)?#\w+;", " ")
    return bare.str.to_lowercase().str.extract_all(HASHTAG)


def batches(texts: Iterable[str | None], characters: int = 2_000_000) -> Iterator[list[str]]:
    """At least one batch. A missing text is an empty one."""
    batch: list[str] = []
    size = 0
    for text in texts:
        if size > characters:
            yield batch
            batch, size = [], 0
        batch.append(text or "")
        size += len(batch[-1]) + 1
    yield batch
