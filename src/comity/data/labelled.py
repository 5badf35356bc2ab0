"""A user's table as texts and targets, for training, evaluating and auditing."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from comity.arrays import Flags, Floats
from comity.data.scheme import Scheme
from comity.data.values import Values, key_of, read_values
from comity.errors import InputError, within
from comity.features.numbers import with_numbers
from comity.tables import find_column, read_table
from comity.tables.cells import check_lengths, text_of
from comity.types import UNKNOWN_LANGUAGE, FilePath
from comity.wording import counted, listed

Names = str | Sequence[str] | None
LABEL_COLUMNS = ("label", "labels", "class", "category", "target", "gold", "annotation", "tags")
VERDICT_COLUMNS = ("abusive", "is_abusive", "toxic", "is_toxic", "offensive", "is_offensive")
LANGUAGE_COLUMNS = ("language", "lang", "language_code", "lang_code", "locale")


@dataclass(frozen=True)
class Labelled:
    """The rows that have a label. `notes` say how it was read, and what was left out.

    `targets` has a column for each of the scheme's outputs: 0, 1, or NaN for unknown.
    """

    texts: list[str]
    targets: Floats
    scheme: Scheme
    languages: list[str] | None = None
    unlabelled: int = 0
    notes: tuple[str, ...] = ()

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
        )


@dataclass(frozen=True)
class LabelTable:
    """A table's texts and label cells, before a scheme gives those a meaning."""

    path: FilePath
    texts: list[str]
    columns: list[Values]
    languages: list[str] | None
    notes: tuple[str, ...]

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
        return Labelled(self.texts, targets, scheme, self.languages, blank, named).only(kept)


def read_labels(
    path: FilePath,
    text_column: str | None,
    label_column: Names,
    language_column: str | None,
    encoding: str | None,
    labels: Iterable[str] = (),
    numeric: Sequence[str] = (),
) -> LabelTable:
    """Columns named like `labels` are the label columns, where none has a usual name.

    The texts carry their cells in those of the `numeric` columns that the table has.
    """
    table = read_table(path, text_column=text_column, encoding=encoding)
    cells = table.frame.to_dict()
    texts = cells[table.text_column].fill_null("")
    check_lengths(texts, path)
    with within(path):
        names = _label_columns(list(cells), as_list(label_column), labels)
        if table.text_column in names:
            raise InputError(f"{table.text_column!r} holds the texts: name another --label-column")
        columns = [read_values(cells[name]) for name in names]
        if all(row is None for column in columns for row in column.rows):
            raise InputError(f"no row has a label in {names[0]!r}: fill it in, or name another")
        notes = table.notes
        if not label_column and key_of(names[0]) not in LABEL_COLUMNS[:2]:
            notes += (f"took the labels from {listed(names)}; --label-column names others",)
        others = {name: column for name, column in cells.items() if name not in names}
        carriers = with_numbers(texts.to_list(), table.frame.drop(names), numeric)
        return LabelTable(path, carriers, columns, _languages(others, language_column), notes)


def as_list(names: Names) -> list[str]:
    if names is None:
        return []
    return list(map(str, [names] if isinstance(names, str | int | float) else names))


def _label_columns(columns: list[str], wanted: list[str], labels: Iterable[str]) -> list[str]:
    def find(name: str | None, usual: Sequence[str] = ()) -> str:
        return find_column(columns, name, usual, "--label-column")

    def among(names: Iterable[str]) -> list[str]:
        keys = set(map(key_of, names))
        return [column for column in columns if key_of(column) in keys]

    if wanted:
        return list(dict.fromkeys(map(find, wanted)))
    if among(LABEL_COLUMNS):
        return [find(None, LABEL_COLUMNS)]
    return among(labels) or [find(None, LABEL_COLUMNS + VERDICT_COLUMNS)]


def _languages(columns: dict[str, pl.Series], wanted: str | None) -> list[str] | None:
    try:
        name = find_column(columns, wanted, LANGUAGE_COLUMNS, "--language-column")
    except InputError:
        if wanted is None:
            return None
        raise
    cells = text_of(columns[name]).fill_null("").to_list()
    tags = {cell: _language_tag(cell) for cell in set(cells)}
    return [tags[cell] for cell in cells]


def _language_tag(cell: str) -> str:
    """` SR_latn` is `sr-Latn`."""
    tag = unicodedata.normalize("NFKC", cell).strip().rstrip(".")
    first, *rest = tag.lower().replace("_", "-").split("-")
    parts = [part.upper() if len(part) == 2 else part.title() for part in rest]
    return "-".join([first, *parts]) or UNKNOWN_LANGUAGE
