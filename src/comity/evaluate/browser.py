"""The error browser: where models go wrong, and where they disagree. `errors.html` shows it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np
import polars as pl

from comity.arrays import Flags
from comity.evaluate.audit.groups import load_groups
from comity.evaluate.measure import summarise
from comity.evaluate.predictions import Predictions

_SHOWN_ROWS, _SHOWN_CHARACTERS, _MOST_KINDS, _MOST_SLICES = 15, 400, 6, 30
_LENGTHS = {"1 to 5": 0, "6 to 15": 6, "16 to 40": 16, "41 to 100": 41, "over 100": 101}


class Listing(NamedTuple):
    """The first of `total` rows, which have the columns of `Predictions.frame`."""

    title: str
    total: int
    rows: list[dict[str, object]]


class Errors(NamedTuple):
    """A model on a slice. The last two are shares of its abusive rows, and of its others."""

    wrong: float
    macro_f1: float | None
    missed: float | None
    false_alarms: float | None


class Slice(NamedTuple):
    name: str
    rows: int
    models: list[Errors]


@dataclass(frozen=True)
class Browser:
    slices: dict[str, list[Slice]]
    mistakes: dict[str, list[Listing]]
    disagreements: dict[tuple[str, str], list[Listing]]


def mentions_in(texts: pl.Series) -> dict[str, set[str]]:
    """The texts that name each of the audit's groups."""
    texts = texts.unique()
    return {
        each.name: set(texts.filter(texts.str.contains(each.pattern))) for each in load_groups()
    }


def browse(models: Mapping[str, Predictions], mentions: Mapping[str, set[str]]) -> Browser:
    """The models have answered the same rows."""
    frames = {name: own.frame() for name, own in models.items()}
    slices: dict[str, list[Slice]] = {}
    for title, name, kept in _slices(next(iter(models.values())).about, mentions):
        if kept.any():
            errors = [_errors(own, kept) for own in models.values()]
            slices.setdefault(title, []).append(Slice(name, int(kept.sum()), errors))
    return Browser(
        slices,
        {name: _mistakes(frame) for name, frame in frames.items()},
        {(a, b): _disagreements(a, b, frames[a], frames[b]) for a, b in combinations(frames, 2)},
    )


def _slices(
    about: pl.DataFrame, mentions: Mapping[str, set[str]]
) -> Iterator[tuple[str, str, Flags]]:
    yield "All", "rows", np.ones(about.height, bool)
    for column in ("language", "group"):
        values = about.get_column(column, default=pl.Series(dtype=pl.String)).fill_null("")
        counts = values.alias("value").value_counts().sort(-pl.col("count").cast(int), "value")
        for value in counts["value"].head(_MOST_SLICES):
            yield column.title(), value or "(blank)", (values == value).to_numpy()
    words = about["text"].str.count_matches(r"[\p{Han}\p{Hiragana}\p{Katakana}]|\S+").to_numpy()
    bands = np.digitize(words, list(_LENGTHS.values())) - 1
    for band, name in enumerate(_LENGTHS):
        yield "Length", f"{name} words", bands == band
    for name, texts in mentions.items():
        if texts:
            yield "Group named", name, about["text"].is_in(texts).to_numpy()


def _errors(model: Predictions, kept: Flags) -> Errors:
    rows = model.rows.only(kept)
    missed = alarms = None
    if model.target == "binary":
        alarms, missed = (None if f.recall is None else 1 - f.recall for f in rows.figures())
    return Errors(1 - rows.right.mean(), summarise(rows, model.target).macro_f1, missed, alarms)


def _mistakes(frame: pl.DataFrame) -> list[Listing]:
    """The commonest kinds of mistake, and then all the rest as one."""
    kinds = frame.filter(~pl.col("correct")).partition_by("true", "predicted")
    kinds.sort(key=len, reverse=True)
    listings = [
        _listing(f"{own['true'][0] or 'none'}, taken for {own['predicted'][0] or 'none'}", own)
        for own in kinds[:_MOST_KINDS]
    ]
    if rest := kinds[_MOST_KINDS:]:
        listings.append(_listing("Other mistakes", pl.concat(rest)))
    return listings


def _disagreements(a: str, b: str, first: pl.DataFrame, second: pl.DataFrame) -> list[Listing]:
    both = first.with_columns(
        other=second["predicted"], other_confidence=second["confidence"], also=second["correct"]
    ).filter(pl.col("predicted") != pl.col("other"))
    cases = {
        f"Only {a} is right": both.filter(correct=True, also=False),
        f"Only {b} is right": both.filter(correct=False, also=True),
        "Both are wrong, in different ways": both.filter(correct=False, also=False),
    }
    surer = pl.col("confidence") + pl.col("other_confidence")
    return [_listing(title, own, surer) for title, own in cases.items() if own.height]


def _listing(title: str, rows: pl.DataFrame, by: pl.Expr | str = "confidence") -> Listing:
    first = rows.sort(by, descending=True, maintain_order=True).head(_SHOWN_ROWS)
    text = pl.col("text")
    cut = pl.when(text.str.len_chars() > _SHOWN_CHARACTERS).then(pl.lit("…")).otherwise(pl.lit(""))
    shown = first.with_columns(text.str.head(_SHOWN_CHARACTERS) + cut)
    return Listing(title, rows.height, shown.to_dicts())
