"""A model's answer for each labelled row."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
import polars as pl

from comity.arrays import Flags, Floats
from comity.data.roles import GROUP
from comity.evaluate.measure import Rows
from comity.tables.cells import text_of
from comity.types import Target


@dataclass(frozen=True)
class Predictions:
    """`about` describes each of the `rows`: its `row` in its file, `text`, `language` and any
    `group`. `classes` names their columns."""

    about: pl.DataFrame
    rows: Rows
    classes: list[str]
    target: Target

    @classmethod
    def joined(cls, parts: Sequence["Predictions"]) -> "Predictions":
        rows = Rows(*map(np.concatenate, zip(*(part.rows for part in parts), strict=True)))
        return replace(parts[0], about=pl.concat(part.about for part in parts), rows=rows)

    def only(self, kept: Flags) -> "Predictions":
        return replace(self, about=self.about.filter(pl.Series(kept)), rows=self.rows.only(kept))

    def frame(self) -> pl.DataFrame:
        """`confidence` is the chance that the model gave to its answer. Of several labels, that
        is its surest mistake, or else its least sure answer."""
        truth, predicted, scores = self.rows
        first = int(self.target == "binary")  # Its other column only mirrors this one.
        if self.target == "multi-class":
            confidence = scores.max(axis=1)
        else:
            sure = np.nan_to_num(np.where(predicted, scores, 1 - scores)[:, first:], nan=1)
            mistaken = (sure * self.rows.wrong[:, first:]).max(axis=1)
            confidence = np.where(self.rows.right, sure.min(axis=1), mistaken)
        named = zip(self.classes[first:], scores.T[first:], strict=True)
        return self.about.with_columns(
            self._names("true", truth == 1),
            self._names("predicted", predicted),
            pl.Series("correct", self.rows.right),
            pl.Series("confidence", confidence, pl.Float32),
            *(pl.Series(f"score_{name}", own, nan_to_null=True) for name, own in named),
        )

    def _names(self, title: str, chosen: Flags) -> pl.Series:
        names = [" | ".join(compress(self.classes, row)) for row in chosen.tolist()]
        return pl.Series(title, names, pl.String)


def places_of(table: pl.DataFrame, targets: Floats, group_column: str | None) -> pl.DataFrame:
    """The number, from 1, and any group of each row of a table that has a label."""
    places = pl.DataFrame({"row": np.arange(table.height) + 1})
    if group_column is not None:
        groups = table.to_dict()[GROUP.require(table.columns, group_column)]
        places = places.with_columns(group=text_of(groups).str.strip_chars())
    return places.filter(pl.Series(np.isfinite(targets).sum(axis=1) > 0))
