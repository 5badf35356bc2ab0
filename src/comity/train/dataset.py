"""A user's rows, checked and split for any kind of model."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from comity.data.copies import NO_WORDS, group_copies, have_copies
from comity.data.labelled import Labelled, LabelTable
from comity.data.scheme import ABUSIVE, Scheme
from comity.data.splits import hold_out
from comity.data.values import key_of
from comity.errors import InputError, within
from comity.tables import read_table
from comity.tables.cells import check_lengths
from comity.text.normalise import normalise
from comity.types import FilePath
from comity.wording import counted, listed, setting

FEWEST_ROWS, FEWEST_OF_A_CLASS = 10, 3
_RARE_SHARE = 0.05
_ADDED_COLUMNS = ("flagged", "language")


@dataclass(frozen=True)
class Dataset:
    """`copies` counts the training file's rows that repeat an earlier text.

    `disputed` counts the texts whose copies have different labels, and `overlap` the held-out
    rows whose text is also in training.
    """

    training: Labelled
    held: Labelled
    copies: int
    disputed: int
    overlap: int
    notes: tuple[str, ...]

    def balance(self) -> list[tuple[str, int, int]]:
        """Each class or label, with its rows in training and held out."""
        parts = zip(_counts(self.training).items(), _counts(self.held).values(), strict=True)
        return [(name, trained, held) for (name, trained), held in parts]

    def repeats(self) -> list[str]:
        duplicates = f"Duplicates: {counted(self.copies, 'row')} with the text of an earlier one"
        if self.disputed:
            duplicates += f"; {counted(self.disputed, 'text')} with conflicting labels"
        return [duplicates, overlap_note(self.overlap)]

    def report(self) -> list[str]:
        """Class balance, duplicates and overlap, a line each."""
        rows, counts = len(self.training.texts), _counts(self.training)
        shares = (f"{name} {count:,} ({count / rows:.1%})" for name, count in counts.items())
        balance = f"Class balance: {', '.join(shares)}"
        if rare := [name for name, count in counts.items() if count < _RARE_SHARE * rows]:
            balance += f"; with so little of {listed(rare)}, go by macro-F1 and not by accuracy"
        return [balance, *self.repeats()]


def prepare(sheet: LabelTable, validation: LabelTable | None, scheme: Scheme, seed: int) -> Dataset:
    data = labelled_with_words(sheet, scheme)
    with within(sheet.path):
        check_enough(data)
    if validation is not None:
        return already_split(data, labelled_with_words(validation, scheme))
    chosen = hold_out(data, seed)
    return Dataset(data.only(~chosen), data.only(chosen), *_repeats(data), 0, data.notes)


def already_split(training: Labelled, held: Labelled) -> Dataset:
    shared = int(have_copies(held.texts, training.texts).sum())
    return Dataset(training, held, *_repeats(training), shared, training.notes + held.notes)


def overlap_note(rows: int) -> str:
    note = f"Overlap: {counted(rows, 'held-out row')} with a text that is in training"
    return f"{note}, which flatters the held-out figures" if rows else note


def read_texts(
    path: FilePath, column: str | None, encoding: str | None, notify: Callable[[str], None]
) -> list[str]:
    """The distinct texts of a table that needs no labels."""
    table = read_table(path, text_column=column, encoding=encoding)
    for note in table.notes:
        notify(f"{path}: {note}")
    texts = table.frame.to_dict()[table.text_column].fill_null("").str.strip_chars()
    check_lengths(texts, path)
    return texts.filter(texts != "").unique(maintain_order=True).to_list()


def name_outputs(scheme: Scheme, label: str | None) -> Scheme:
    """The scheme with the names that the model's outputs will have."""
    outputs = scheme.outputs
    if label is not None:
        if scheme.target != "binary":
            raise InputError(
                f"{setting('label')} names a binary target, and this one is {scheme.target}: "
                f"drop {setting('label')}, or make the target binary with {setting('positive')}"
            )
        outputs = (label.strip(),)
    elif scheme.target == "multi-label":
        outputs = tuple(ABUSIVE if key_of(name) == ABUSIVE else name for name in outputs)
    keys = list(map(key_of, outputs))
    for name, key in zip(outputs, keys, strict=True):
        if not key or keys.count(key) > 1:
            raise InputError(f"a label cannot be called {name!r}: give each a name of its own")
        if key in _ADDED_COLUMNS:
            raise InputError(
                f"a label cannot be called {name!r}, as scan adds that column: rename it"
            )
    return replace(scheme, outputs=outputs)


def main_label(scheme: Scheme) -> str | None:
    if scheme.target != "multi-class":
        return scheme.outputs[0] if scheme.target == "binary" else ABUSIVE
    name, taken = ABUSIVE, set(map(key_of, scheme.outputs))
    while key_of(name) in taken:
        name = f"any_{name}"
    return name if scheme.clean_class else None


def labelled_with_words(sheet: LabelTable, scheme: Scheme) -> Labelled:
    data = sheet.labelled(scheme)
    kept = group_copies(data.texts) != NO_WORDS
    if not kept.any():
        raise InputError(
            f"{sheet.path}: no labelled row has a text: check {setting('text_column')}"
        )
    if empty := int((~kept).sum()):
        note = f"{sheet.path}: left out {counted(empty, 'row')} with an empty text"
        data = replace(data.only(kept), notes=(*data.notes, note))
    return data


def check_enough(data: Labelled) -> None:
    if not any(len(normalise([text]).starts) for text in data.texts):
        raise InputError(
            f"no text has a word beside links and handles: check {setting('text_column')}"
        )
    scheme, counts = data.scheme, _counts(data)
    if scheme.target == "multi-label":
        for name, column in zip(scheme.outputs, data.targets.T, strict=True):
            if not (0 in column and 1 in column):
                raise InputError(
                    f"the label {name!r} has only one class: add rows with and without it "
                    "(a blank is unknown, not 0), or leave it out"
                )
    elif len(present := [name for name, count in counts.items() if count]) < 2:
        raise InputError(f"there is only one class, {listed(present)}: add rows of another")
    if len(data.texts) < FEWEST_ROWS:
        raise InputError(
            f"{counted(len(data.texts), 'labelled row')} are too few: give {FEWEST_ROWS} at least"
        )
    scarce = [name for name, count in counts.items() if count < FEWEST_OF_A_CLASS]
    if scarce and scheme.target != "multi-label":
        raise InputError(
            f"too few rows have the class {listed(scarce)}, among {listed(counts)}: "
            f"correct them, or give each class {FEWEST_OF_A_CLASS} at least"
        )


def _repeats(data: Labelled) -> tuple[int, int]:
    """The copies, and the disputed texts."""
    groups = group_copies(data.texts)
    sides = np.zeros((2, groups.max() + 1, data.targets.shape[1]), bool)
    for value, side in enumerate(sides):
        np.logical_or.at(side, groups, data.targets == value)
    return len(groups) - len(np.unique(groups)), int((sides[0] & sides[1]).any(axis=1).sum())


def _counts(data: Labelled) -> dict[str, int]:
    outputs = data.scheme.outputs
    counts = dict(zip(outputs, (data.targets == 1).sum(axis=0).tolist(), strict=True))
    if data.scheme.target == "binary":
        return {f"not {outputs[0]}": int((data.targets == 0).sum())} | counts
    return counts
