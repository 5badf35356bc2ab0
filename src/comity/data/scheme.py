"""What the values in label columns mean."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from comity.arrays import Floats
from comity.data.values import NO, YES, Values, key_of, plainly_clean
from comity.errors import InputError
from comity.types import Target
from comity.wording import listed, setting

ABUSIVE = "abusive"
MOST_OUTPUTS = 50


@dataclass(frozen=True)
class Scheme:
    """A target's outputs, and how a file spells them.

    A `positive` value makes a binary target, or its own column's label, true. A `negative` one
    does not, and any other is a mistake.
    """

    target: Target
    outputs: tuple[str, ...]
    clean_class: str | None = None
    positive: tuple[str, ...] = ()
    negative: tuple[str, ...] = ()

    def encode(self, columns: Sequence[Values]) -> Floats:
        """A column for each output, with NaN for unknown."""
        if self.target != "binary" and not self.positive:
            (column,) = columns
            if column.lists and self.target == "multi-class":
                raise InputError(f"the column {column.column!r} holds lists: give a row one class")
            _check_known(column, self.outputs + self.negative)
            return np.column_stack([_holds(column, [name]) for name in self.outputs])
        for column in columns:
            _check_known(column, self.positive + self.negative)
        flags = np.column_stack([_holds(column, self.positive) for column in columns])
        return _any(flags)[:, None] if self.target == "binary" else flags

    def reading(self) -> str | None:
        """Which values count, in words, unless they are simply 1 and 0."""
        keys = list(map(key_of, self.positive + self.negative))
        if not self.positive or keys in ([YES], [YES, NO]):
            return None
        what = self.outputs[0] if self.target == "binary" else "true"
        rest = f", and not {listed(self.negative)}" if self.negative else ""
        return f"counted {listed(self.positive)} as {what}{rest}"

    def abusive(self, targets: Floats) -> Floats:
        if self.target != "multi-class":
            return _any(targets)
        if self.clean_class is None:
            return np.full(len(targets), np.nan, np.float32)
        return 1 - targets[:, self.outputs.index(self.clean_class)]


def choose_scheme(
    columns: Sequence[Values], positive: Sequence[str], clean: str | None, binary: bool = False
) -> Scheme:
    """The scheme that the options name, or that the values make plain. It never guesses."""
    names = {key: name for column in columns for key, name in column.names.items()}
    if positive and clean is not None:
        raise InputError(
            f"{setting('positive')} and {setting('clean')} both say what is abusive: give only one"
        )
    for option, value in [*(("positive", value) for value in positive), ("clean", clean)]:
        if value is not None and key_of(value) not in names:
            raise InputError(
                f"no row has {setting(option)} {value!r}: choose from {listed(names.values())}"
            )

    first = columns[0]
    if positive:
        keys = set(map(key_of, positive))
    elif len(columns) > 1:
        keys = {key for column in columns for key in _positives(column, clean, most=2)}
    elif binary or (len(names) <= 2 and not first.lists):
        keys = _positives(first, clean, most=MOST_OUTPUTS if clean is None else len(names))
    else:
        return _named_outputs(first, clean)
    split = tuple(names[key] for key in names if key in keys)
    rest = tuple(names[key] for key in names if key not in keys)
    if binary or len(columns) == 1:
        return Scheme("binary", (ABUSIVE,), None, split, rest)
    outputs = tuple(column.column.strip() for column in columns)
    return Scheme("multi-label", outputs, None, split or (YES,), rest)


def _ask() -> str:
    return f"name those that are abusive with {setting('positive')}"


def _positives(column: Values, clean: str | None, most: int) -> set[str]:
    keys = set(column.names)
    if keys <= {YES, NO} and clean is None and not column.lists:
        return keys - {NO}
    harmless = _clean_keys(column, clean)
    if (len(harmless) != 1 and not column.lists) or len(keys) > most:
        raise InputError(f"{column}: {_ask()}")
    return keys - set(harmless)


def _named_outputs(column: Values, clean: str | None) -> Scheme:
    """The column's own values are the classes, or in lists the labels."""
    if len(column.names) > MOST_OUTPUTS:
        raise InputError(
            f"{column}, too many for classes: name another {setting('label_column')}, or {_ask()}"
        )
    if all(key.replace(",", ".").replace(".", "", 1).isdecimal() for key in column.names) and (
        not all(map(str.isdecimal, column.names))
    ):
        raise InputError(f"{column}, which are scores: round them to 0 and 1, or {_ask()}")
    harmless = tuple(column.names[key] for key in _clean_keys(column, clean))
    if not column.lists:
        clean_class = harmless[0] if len(harmless) == 1 else None
        return Scheme("multi-class", tuple(column.names.values()), clean_class)
    outputs = tuple(name for name in column.names.values() if name not in harmless)
    if not outputs:
        raise InputError(f"no list in the column {column.column!r} holds a label: add some")
    return Scheme("multi-label", outputs, negative=harmless)


def _clean_keys(column: Values, clean: str | None) -> list[str]:
    if column.lists and column.names and column.names.keys() <= {YES, NO}:
        raise InputError(f"{column} in lists: list the labels' names, or give each label a column")
    if clean is not None and key_of(clean) in column.names:
        return [key_of(clean)]
    return plainly_clean(column.names)


def _check_known(column: Values, known: Sequence[str]) -> None:
    keys = set(map(key_of, known))
    if unknown := [name for key, name in column.names.items() if key not in keys]:
        raise InputError(
            f"the column {column.column!r} holds {listed(unknown)}, and the model knows only "
            f"{listed(known)}: correct those rows, or evaluate with {setting('positive')}"
        )


def _holds(column: Values, names: Collection[str]) -> Floats:
    keys = set(map(key_of, names))
    flags = [np.nan if row is None else not keys.isdisjoint(row) for row in column.rows]
    return np.array(flags, np.float32)


def _any(flags: Floats) -> Floats:
    """One true label settles a row, even beside unknown ones."""
    return np.where((flags == 1).any(axis=1), np.float32(1), flags.max(axis=1))
