"""An experiment's data sets: labelled rows, the part that each is in, and their other columns."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from pathlib import Path

import numpy as np
import polars as pl

from comity.arrays import Flags, Ints
from comity.data.copies import NO_WORDS, group_copies
from comity.data.labelled import Labelled, read_labels
from comity.data.roles import Role
from comity.data.scheme import choose_scheme
from comity.data.splits import LEFT_OUT, Parts, hold_out, random_split
from comity.errors import InputError, within
from comity.evaluate.predictions import places_of
from comity.models.languages import identify, known_languages
from comity.tables.cells import text_of
from comity.text.normalise import normalise
from comity.train.dataset import FEWEST_ROWS, check_enough, name_outputs
from comity.types import UNKNOWN_LANGUAGE
from comity.wording import counted, listed

_PARTS = {"train": "train", "training": "train", "test": "test", "testing": "test", "": LEFT_OUT}
_PARTS |= dict.fromkeys(("val", "valid", "validation", "dev"), "val")


@dataclass(frozen=True)
class DataFiles:
    """One `file`, split at random or by `split_column`, or else `train`, `test` and any `val`."""

    file: str | None = None
    train: str | None = None
    val: str | None = None
    test: str | None = None
    split_column: str | None = None
    text_column: str | None = None
    label_column: tuple[str, ...] = ()
    positive: tuple[str | int | bool, ...] = ()
    clean: str | int | None = None
    language_column: str | None = None
    languages: tuple[str, ...] = ()
    encoding: str | None = None
    drop_duplicates: bool = False
    sample: int | None = None
    group_column: str | None = None

    def __post_init__(self) -> None:
        if bool(self.file) == bool(self.train) or (self.file and (self.val or self.test)):
            raise InputError("a data set needs either file, or train with any val and test")
        if self.sample is not None and self.sample < FEWEST_ROWS:
            raise InputError(f"sample is {self.sample}: give {FEWEST_ROWS} rows at least")

    @property
    def files(self) -> dict[str, str]:
        named = {"train": self.file or self.train, "val": self.val, "test": self.test}
        return {part: file for part, file in named.items() if file}


@dataclass(frozen=True)
class TestRows(Labelled):
    """`places` has each row's `file`, its `row` there, and any `group`."""

    places: pl.DataFrame = field(default_factory=pl.DataFrame)

    @cached_property
    def about(self) -> pl.DataFrame:
        """As `Predictions` has it. Languages that the table does not name are identified."""
        known = known_languages()
        tags = self.languages or [known[at] for at in identify(normalise(self.texts), known)]
        return self.places.with_columns(text=pl.Series(self.texts), language=pl.Series(tags))


@dataclass(frozen=True)
class Data:
    """`cells`, `parts`, `copies` and `places` have a row for each of the labelled `rows`."""

    name: str
    rows: Labelled
    cells: pl.DataFrame
    parts: Parts
    copies: Ints
    places: pl.DataFrame

    @property
    def strata(self) -> Ints:
        classes = np.unique(np.nan_to_num(self.rows.targets), axis=0, return_inverse=True)[1]
        return classes.ravel().astype(np.int32)

    def only(self, kept: Flags) -> "Data":
        cells, places = (frame.filter(pl.Series(kept)) for frame in (self.cells, self.places))
        rows = self.rows.only(kept)
        return Data(self.name, rows, cells, self.parts[kept], self.copies[kept], places)

    def sample(self, size: int) -> "Data":
        """Always the same rows, and each part, language and class keeps its share."""
        count = len(self.parts)
        chance, tags = np.random.default_rng(0).random(count), self.rows.languages or [""] * count
        order = np.lexsort((chance, self.strata, np.array(tags), self.parts))
        picks = ((np.arange(size) + 0.5) * count / size).astype(int)
        return self.only(np.isin(np.arange(count), order[picks]))

    def test(self) -> TestRows:
        places = self.places.filter(pl.Series(self.parts == "test"))
        return TestRows(**vars(self.part("test")), places=places)

    def part(self, name: str) -> Labelled:
        return self.rows.only(self.parts == name)

    def by_language(self) -> dict[str, "Data"]:
        tags = np.array(self.rows.languages or [UNKNOWN_LANGUAGE] * len(self.parts))
        if (distinct := list(dict.fromkeys(tags.tolist()))) == [UNKNOWN_LANGUAGE]:
            return {"all": self}
        return {tag: self.only(tags == tag) for tag in distinct}

    def column(self, role: Role, wanted: str | None) -> pl.Series:
        return self.cells.to_dict()[role.require(self.cells.columns, wanted)]

    def split(self, parts: Parts) -> "Data":
        """Where no row is for validation, a tenth of the training rows are."""
        parts = parts.astype("U5")
        if "val" not in parts and (training := parts == "train").any():
            held = hold_out(self.rows.only(training), share=0.1)
            parts[training] = np.where(held, "val", "train")
        return replace(self, parts=parts)

    def split_by(self, column: str) -> "Data":
        names = text_of(self.column(Role("split", ()), column)).fill_null("")
        names = names.str.strip_chars().str.to_lowercase()
        if unknown := sorted(set(names) - _PARTS.keys()):
            raise InputError(f"{column!r} holds {listed(unknown)}: use train, val and test")
        return self.split(np.array(names.replace_strict(_PARTS).to_list()))


def read_data(name: str, source: DataFiles, folder: Path, numeric: Sequence[str]) -> Data:
    data = _read_files(name, source, folder, numeric)
    rows, notes = data.rows, list(data.rows.notes)
    if (data.copies == NO_WORDS).all():
        raise InputError(f"{name}: no labelled row has a text: check text_column")
    with within(name):
        check_enough(rows)  # Or one mistyped label would be a class, and lower every mean.
    if absent := sorted(set(source.languages) - set(rows.languages or ())):
        raise InputError(f"{name}: no row is in {listed(absent)}: check languages")
    if source.languages:
        data = data.only(np.isin(rows.languages or [], source.languages))
    if source.split_column:
        with within(name):
            data = data.split_by(source.split_column)
    if source.drop_duplicates:  # The copy in the test part stays, so that the test is unchanged.
        order = np.lexsort((data.parts != "val", data.parts != "test"))
        kept = np.isin(np.arange(len(order)), order[np.unique(data.copies[order], True)[1]])
        notes.append(f"{name}: dropped {counted(int((~kept).sum()), 'duplicate')}")
        data = data.only(kept)
    if source.sample and source.sample < (count := len(data.parts)):
        notes.append(f"{name}: took a sample of {source.sample:,} of {count:,} rows")
        data = data.sample(source.sample)
        with within(f"the sample of {name}"):
            check_enough(data.rows)
    if "test" not in data.parts:
        open_rows, parts = data.parts == "train", data.parts.astype("U5")
        shares = (90, 0, 10) if "val" in parts else (80, 10, 10)
        parts[open_rows] = random_split(
            data.copies[open_rows], data.strata[open_rows], shares=shares
        )
        data = replace(data, parts=parts)
    data = data.split(data.parts)
    learnt = data.copies[(data.parts == "train") & (data.copies != NO_WORDS)]
    if shared := int(np.isin(data.copies[data.parts == "test"], learnt).sum()):
        notes.append(
            f"{name}: the training rows also have the text of {counted(shared, 'test row')}; "
            "drop_duplicates = true removes them from training"
        )
    return replace(data, rows=replace(data.rows, notes=tuple(notes)))


def _read_files(name: str, source: DataFiles, folder: Path, numeric: Sequence[str]) -> Data:
    """The training file settles what the labels mean, and the others must agree with it."""
    options = source.text_column, source.label_column, source.language_column, source.encoding
    scheme, labelled, cells, parts, places = None, [], [], [], []
    for part, file in source.files.items():
        sheet = read_labels(path := folder / file, *options, numeric=numeric)
        with within(path):
            clean = None if source.clean is None else str(source.clean)
            scheme = scheme or name_outputs(
                choose_scheme(sheet.columns, [*map(str, source.positive)], clean), None
            )
            own = places_of(sheet.frame, scheme.encode(sheet.columns), source.group_column)
        labelled.append(replace(sheet, path=f"{name}, {path.name}").labelled(scheme))
        cells.append(sheet.frame[own["row"] - 1])
        places.append(own.select(pl.lit(file).alias("file"), pl.all()))
        parts += [part] * own.height
    rows = reduce(Labelled.plus, labelled)
    frame = pl.concat(cells, how="diagonal_relaxed")
    return Data(name, rows, frame, np.array(parts), group_copies(rows.texts), pl.concat(places))
