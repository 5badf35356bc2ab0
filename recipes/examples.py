"""From a frame of rows to what a trainer takes."""

import numpy as np
import polars as pl

from comity.train.compact.examples import Examples
from comity.types import LABELS, UNKNOWN_LANGUAGE
from recipes.corpora import TABLE

# The corpora whose own guidelines an offset absorbs. What has none follows the labelling guide.
SOURCES = [
    name
    for name, rules in sorted(TABLE.items())
    if rules.get("offset", True) and not rules.get("everyday")
]
_RARE_LANGUAGE = 200


def to_examples(rows: pl.DataFrame) -> tuple[Examples, list[str]]:
    """The outputs are the labels, then `router` if the rows have it. Also gives the languages."""
    counts = rows["language"].drop_nulls().value_counts().filter(pl.col("count") >= _RARE_LANGUAGE)
    languages = [UNKNOWN_LANGUAGE, *sorted(set(counts["language"]) - {UNKNOWN_LANGUAGE})]
    wordless = ~pl.col("text").str.replace_all(r"@\w+", "").str.contains(r"\p{L}")
    language = pl.col("language").replace_strict(languages, range(len(languages)), default=-1)
    columns = rows.select(
        language=pl.when(wordless).then(0).otherwise(language.fill_null(-1)).cast(pl.Int32),
        source=pl.col("corpus").replace_strict(SOURCES, range(1, len(SOURCES) + 1), default=0),
    )
    targets = rows.select(*LABELS, "^router$").cast(pl.Float32).to_numpy(order="c")
    examples = Examples(
        rows["text"].to_list(),
        targets,
        abusive=targets[:, 0],
        languages=columns["language"].to_numpy(),
        weights=rows["weight"].to_numpy().astype(np.float32),
        sources=columns["source"].to_numpy().astype(np.int32),
        spans=rows["spans"].to_list(),
    )
    return examples, languages
