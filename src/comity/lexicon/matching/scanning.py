"""Match a lexicon against a table, batch by batch."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from comity.lexicon.matcher import WAYS, Matcher
from comity.lexicon.senses import ABUSIVE_FROM, Checker, sense_scores
from comity.tables import Batch, TableReader, TableWriter
from comity.types import OpenReport


class Tally(NamedTuple):
    rows: int
    matched: int
    matches: int

    def __str__(self) -> str:
        return f"Matches: {self.matches:,}, in {self.matched:,} of {self.rows:,} rows"


class Finder:
    """A matcher's results as frames. With `model`, each match also has its sense."""

    def __init__(self, matcher: Matcher, model: Checker | None = None) -> None:
        self._matcher, self._model, entries = matcher, model, matcher.entries
        self._entries = pl.DataFrame(
            {
                "lemma": [entry.lemma for entry in entries],
                "severity": [entry.severity for entry in entries],
                "categories": [" | ".join(entry.categories) for entry in entries],
            },
            {"lemma": pl.String, "severity": pl.Float64, "categories": pl.String},
        )

    def matches(self, texts: Sequence[str]) -> pl.DataFrame:
        """A row for each match. `row` counts from 0, and `form` is `texts[row][start:end]`."""
        found = self._matcher.find(texts)
        places = zip(found.texts.tolist(), found.starts.tolist(), found.ends.tolist(), strict=True)
        columns = {
            "row": found.texts,
            "start": found.starts,
            "end": found.ends,
            "form": pl.Series([texts[row][a:b] for row, a, b in places], dtype=pl.String),
            "way": pl.Series(WAYS).gather(found.ways),
        }
        matches = pl.DataFrame(columns).hstack(self._entries[found.entries])
        if self._model is None:
            return matches
        scores = pl.Series(sense_scores(texts, found, self._model), nan_to_null=True)
        names = {True: "abusive", False: "innocent"}
        return matches.with_columns(
            sense=(scores >= ABUSIVE_FROM).replace_strict(names, return_dtype=pl.String),
            sense_score=scores.cast(pl.Float64).round(3),
        )


def match_table(
    reader: TableReader,
    writer: TableWriter,
    matcher_for: Callable[[list[str]], Matcher],
    every_row: bool = False,
    report: OpenReport = lambda done, total: None,
    model: Checker | None = None,
) -> Tally:
    """Write each match beside its row, or else every row with a summary of its matches.

    `matcher_for` is given the first texts.
    """
    finder, rows, matched, matches = None, 0, 0, 0
    for batch in reader:
        texts = reader.texts(batch).fill_null("").to_list()
        finder = finder or Finder(matcher_for(texts), model)
        found = finder.matches(texts)
        if every_row:
            writer.add(batch, _summary(found, len(texts)))
        else:
            records = None if batch.records is None else batch.records.gather(found["row"])
            chosen = Batch(batch.frame[found["row"]], batch.headings, records)
            writer.add(chosen, found.with_columns(pl.col("row") + rows + 1))
        rows, matches = rows + len(texts), matches + found.height
        matched += found["row"].n_unique()
        report(reader.fraction_read, 1)
    writer.finish()
    return Tally(rows, matched, matches)


def _summary(found: pl.DataFrame, size: int) -> pl.DataFrame:
    counts = {"matches": pl.len()}
    if "sense" in found.columns:
        counts["abusive_matches"] = (pl.col("sense") == "abusive").sum()
    summaries = found.group_by("row").agg(
        **counts,
        lemmas=pl.col("lemma").unique(maintain_order=True).str.join(" | "),
        severity=pl.max("severity"),
    )
    rows = pl.DataFrame({"row": np.arange(size)})
    joined = rows.join(summaries, on="row", how="left", maintain_order="left")
    return joined.drop("row").with_columns(pl.col(*counts).fill_null(0))
