"""A user's table as texts and targets, for training, evaluating and auditing."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from comity.arrays import Flags, Floats
from comity.data.cells import language_tags
from comity.data.numbers import attach, numeric_columns, with_captions
from comity.data.roles import CLASS, LABEL, LANGUAGE
from comity.data.scheme import Scheme
from comity.data.values import Values, key_of, read_values
from comity.errors import InputError, within
from comity.tables import Table, find_column, read_table
from comity.tables.cells import check_lengths, text_of
from comity.tables.columns import choose_text_column
from comity.types import UNKNOWN_LANGUAGE, FilePath
from comity.wording import counted, listed

Data = FilePath | pl.DataFrame
Names = str | Sequence[str] | None


@dataclass(frozen=True)
class Labelled:
    """The rows that have a label. `notes` say how it was read, and what was left out.

    `targets` has a column for each of the scheme's outputs: 0, 1, or NaN for unknown. `numbers`
    has the numeric columns that a model reads beside the texts. Where some rows are noisy copies
    of others, `originals` has the text that each row was made from.
    """

    texts: list[str]
    targets: Floats
    scheme: Scheme
    languages: list[str] | None = None
    unlabelled: int = 0
    notes: tuple[str, ...] = ()
    numbers: pl.DataFrame | None = None
    originals: list[str] | None = None

    @property
    def inputs(self) -> list[str]:
        """What a model scores: the texts, with any numbers."""
        return attach(self.texts, self.numbers)

    @property
    def abusive(self) -> Floats:
        """Whether each row is abusive at all, or NaN where its labels do not tell."""
        return self.scheme.abusive(self.targets)

    def only(self, kept: Flags) -> "Labelled":
        rows = np.flatnonzero(kept).tolist()
        return replace(
            self,
            texts=[self.texts[row] for row in rows],
            targets=self.targets[kept],
            languages=self.languages and [self.languages[row] for row in rows],
            numbers=None if self.numbers is None else self.numbers.filter(pl.Series(kept)),
            originals=self.originals and [self.originals[row] for row in rows],
        )

    def emptied(self) -> "Labelled":
        return self.only(np.zeros(len(self.texts), bool))

    def plus(self, more: "Labelled") -> "Labelled":
        """These rows and then those, which have the same scheme."""
        both, numbers = (self, more), None
        tags = [each.languages or [UNKNOWN_LANGUAGE] * len(each.texts) for each in both]
        originals = [each.originals or each.texts for each in both]
        if known := [each.numbers for each in both if each.numbers is not None]:
            parts = (known[0].clear(len(r.texts)) if r.numbers is None else r.numbers for r in both)
            numbers = pl.concat(parts, how="diagonal")
        return replace(
            self,
            texts=self.texts + more.texts,
            targets=np.vstack([self.targets, more.targets]),
            languages=tags[0] + tags[1] if self.languages or more.languages else None,
            notes=self.notes + more.notes,
            numbers=numbers,
            originals=originals[0] + originals[1] if self.originals or more.originals else None,
        )


@dataclass(frozen=True)
class LabelTable:
    """A table's texts and label cells, before a scheme gives those a meaning."""

    path: FilePath
    frame: pl.DataFrame
    texts: list[str]
    columns: list[Values]
    languages: list[str] | None
    notes: tuple[str, ...]
    numbers: pl.DataFrame | None

    def labelled(self, scheme: Scheme) -> Labelled:
        with within(self.path):
            targets = scheme.encode(self.columns)
        known = ~np.isnan(targets)
        kept = known.sum(axis=1) > 0
        blank, partly = int((~kept).sum()), int((kept & ~known.all(axis=1)).sum())
        notes = list(self.notes)
        if blank:
            notes.append(f"left out {counted(blank, 'row')} with a blank label")
        if partly:
            notes.append(f"kept {counted(partly, 'row')} with some labels blank, as unknown")
        if reading := scheme.reading():
            notes.append(reading)
        named = tuple(f"{self.path}: {note}" for note in notes)
        rows = Labelled(self.texts, targets, scheme, self.languages, blank, named, self.numbers)
        return rows.only(kept)


def read_labels(
    data: Data,
    text_column: str | None,
    label_column: Names,
    language_column: str | None,
    encoding: str | None,
    labels: Iterable[str] = (),
    numeric: Sequence[str] = (),
) -> LabelTable:
    """Columns named like `labels` are the label columns, where none has a usual name.

    Those of the `numeric` columns that the table has are read as numbers.
    """
    if isinstance(data, pl.DataFrame):
        path: FilePath = "data"
        table = Table(data, choose_text_column(data.to_dict(), text_column))
    else:
        path, table = data, read_table(data, text_column=text_column, encoding=encoding)
    cells = table.frame.to_dict()
    texts = text_of(cells[table.text_column]).fill_null("")
    check_lengths(texts, path)
    with within(path):
        names = label_columns(table, as_list(label_column), labels)
        columns = [read_values(cells.pop(name)) for name in names]
        if all(row is None for column in columns for row in column.rows):
            raise InputError(f"no row has a label in {names[0]!r}: fill it in, or name another")
        notes = table.notes
        if not label_column and key_of(names[0]) not in CLASS.usual[:2]:
            notes += (f"took the labels from {listed(names)}; {LABEL.option} names others",)
        spoken = LANGUAGE.find(cells, language_column)
        tags = None if spoken is None else language_tags(cells[spoken])
        numbers = numeric_columns(table.frame.drop(names), numeric, Path(path).parent)
        read = with_captions(texts.to_list(), numbers)
        return LabelTable(path, table.frame, read, columns, tags, notes, numbers)


def label_columns(table: Table, wanted: Sequence[str], labels: Iterable[str] = ()) -> list[str]:
    """Two columns that are equally likely are an error, since a model would learn the wrong one."""
    columns, keys = table.frame.columns, set(map(key_of, labels))
    if wanted:
        names = list(dict.fromkeys(LABEL.require(columns, name) for name in wanted))
    elif CLASS.among(columns):
        names = [find_column(columns, None, CLASS.usual, LABEL.option)]
    else:
        names = [column for column in columns if key_of(column) in keys]
        names = names or [find_column(columns, None, LABEL.usual, LABEL.option)]
    if table.text_column in names:
        raise InputError(f"{table.text_column!r} holds the texts: name another {LABEL.option}")
    return names


def as_list(names: Names) -> list[str]:
    if names is None:
        return []
    return list(map(str, [names] if isinstance(names, str | int | float) else names))
