"""Cut a corpus into files for training, validating and testing."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import polars as pl

from comity.data import splits
from comity.data.copies import group_copies
from comity.data.ids import accounts
from comity.data.roles import AUTHOR, LABEL, TIME
from comity.data.scheme import choose_scheme
from comity.data.values import read_values
from comity.errors import InputError, within
from comity.report.folder import claim
from comity.tables import Output, read_table, write_table
from comity.tables.formats import input_format
from comity.tables.times import parse_times
from comity.wording import counted, setting

Method = Literal["random", "chronological", "unbalanced", "author"]
_LEFT_OUT = {
    "chronological": "with no time, or with the text of an earlier part",
    "unbalanced": "to reach the ratio, or with no label",
    "author": "with a text that is in another part",
}
_SUFFIXES = {"lines": "csv", "json": "jsonl", "archive": "jsonl", "wordpress": "csv"}


@dataclass(frozen=True)
class Plan:
    """Each field is the option of `comity corpus split` of the same name."""

    by: Method = "random"
    shares: str | None = None
    ratio: float = 5
    seed: int = 0
    text_column: str | None = None
    label_column: Sequence[str] = ()
    positive: Sequence[str] = ()
    clean: str | None = None
    author_column: str | None = None
    time_column: str | None = None
    day_first: bool | None = None
    encoding: str | None = None


def split(data: Path, folder: Path, plan: Plan) -> tuple[dict[Path, int], list[str]]:
    """Write each part in the format of `data`. Gives the rows of each file, and notes."""
    table = read_table(data, text_column=plan.text_column, encoding=plan.encoding)
    usual = splits.CHRONOLOGICAL_SHARES if plan.by == "chronological" else splits.USUAL_SHARES
    shares = usual if plan.shares is None else _shares(plan.shares)
    with within(data):
        parts = _parts(table.frame, table.text_column, plan, shares)
        wanted = [part for part, share in zip(splits.PARTS, shares, strict=True) if share]
        if empty := [part for part in wanted if part not in parts]:
            raise InputError(
                f"too few distinct texts, authors or times to fill {empty[0]!r}: "
                f"add rows, split {setting('by')} another method, "
                f"or give it none of the {setting('shares')}"
            )
    named = "csv" if data.is_dir() else input_format(data)
    suffix, rows = _SUFFIXES.get(named, named), table.frame
    if named in ("jsonl", "parquet"):  # Their objects stay whole.
        rows = read_table(
            data, text_column=plan.text_column, encoding=plan.encoding, verbatim=True
        ).frame
    paths = {part: folder / f"{part}.{suffix}" for part in splits.PARTS}
    for part in paths.keys() - wanted:
        if paths[part].exists():
            raise InputError(
                f"{paths[part]} is of another split: remove it, or name another {setting('output')}"
            )
    for part in wanted:
        if paths[part].exists():
            Output(paths[part], [data])  # Refuses to replace the corpus itself.
    claim(folder, [paths[part].name for part in wanted])
    for part in wanted:
        write_table(rows.filter(parts == part), paths[part])
    notes = [f"{data}: {note}" for note in table.notes]
    for column, method in ((plan.author_column, "author"), (plan.time_column, "chronological")):
        if column and plan.by != method:
            notes.append(f"did not use the column {column!r}, which is for {setting('by', method)}")
    if left_out := int((parts == splits.LEFT_OUT).sum()):
        notes.append(f"left out {counted(left_out, 'row')} {_LEFT_OUT[plan.by]}")
    return {paths[part]: int((parts == part).sum()) for part in wanted}, notes


def _shares(written: str) -> list[float]:
    try:
        return [float(share) for share in re.split("[:,/]", written)]
    except ValueError:
        raise InputError(
            f"cannot read {setting('shares')} {written!r}: write them as 80:10:10"
        ) from None


def _parts(frame: pl.DataFrame, text: str, plan: Plan, shares: splits.Shares) -> splits.Parts:
    cells = frame.to_dict()
    copies = group_copies(cells[text].fill_null("").to_list())
    if plan.by == "chronological":
        times = parse_times(cells[TIME.require(cells, plan.time_column)], plan.day_first)
        return splits.chronological_split(copies, times.values.to_numpy(), shares=shares)
    if plan.by == "author":
        authors = accounts(cells[AUTHOR.require(cells, plan.author_column)])
        numbers = authors.rank("dense").cast(pl.Int64).fill_null(pl.Series(-copies)).to_numpy()
        return splits.author_split(copies, numbers, shares=shares, seed=plan.seed)
    if plan.by == "random" and not (plan.label_column or LABEL.among(cells)):
        return splits.random_split(copies, shares=shares, seed=plan.seed)

    names: Sequence[str | None] = plan.label_column or [None]
    labels = [read_values(cells[LABEL.require(cells, name)]) for name in names]
    if plan.by == "random":
        strata = pl.Series(map(hash, zip(*(each.rows for each in labels), strict=True)))
        return splits.random_split(copies, _common(strata), shares=shares, seed=plan.seed)
    abusive = choose_scheme(labels, plan.positive, plan.clean, binary=True).encode(labels)[:, 0]
    known, parts = ~np.isnan(abusive), np.full(len(copies), splits.LEFT_OUT, "U5")
    parts[known] = splits.unbalanced_split(
        copies[known], abusive[known] == 1, ratio=plan.ratio, shares=shares, seed=plan.seed
    )
    return parts


def _common(strata: pl.Series) -> pl.Series:
    """Strata numbered by their first rows. Those too small to share out make one together."""
    frame = strata.to_frame("stratum").with_row_index("row", 1)
    first = pl.when(pl.len() >= 10).then(pl.first("row")).otherwise(0)
    return frame.select(first.over("stratum")).to_series()
