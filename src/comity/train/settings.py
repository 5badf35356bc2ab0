"""A kind's trainer and its settings, from what a user typed."""

import os
import tomllib
from collections.abc import Callable, Mapping
from importlib import import_module
from types import ModuleType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np

from comity.errors import InputError, needs_extra
from comity.models.folder import CORRECTION, Folder
from comity.models.kinds import CORRECTION_KIND, KINDS
from comity.wording import setting

_FILES = ("from", "vectors", "word_lists", "guideline", "image_encoder", "translate")


def trainer_of(kind: str) -> ModuleType:
    if kind not in KINDS:
        raise InputError(
            f"There is no kind {kind!r}: choose {setting('kind')} from {', '.join(KINDS)}"
        )
    with needs_extra("train", "Training"):
        return import_module(f"comity.train.kinds.{kind.replace('-', '_')}")


def check_start(kind: str, start: str | os.PathLike[str] | None) -> None:
    if start is None:
        if kind == "transformer":
            raise InputError(
                "A transformer starts from a pretrained one: "
                f"give {setting('start')} a Hugging Face encoder"
            )
    elif kind in ("compact", "stream"):
        folder = Folder(start)
        if (found := folder.manifest.kind) != kind:
            raise InputError(f"{start} is a {found} model: start from a {kind} one, or from none")
        if kind == "stream" and CORRECTION in folder.names:
            raise InputError(
                f"{start} has a correction, which would be lost: go on from the model that was "
                f"corrected, or correct this one again with {setting('kind', CORRECTION_KIND)}"
            )
    elif kind not in ("transformer", "embedding"):
        raise InputError(
            f"A model of the kind {kind} cannot start from another: "
            f"drop {setting('start')}, and train on the old rows and the new together"
        )


def check_seed(seed: object) -> int:
    if not isinstance(seed, int | np.integer) or not 0 <= seed < 2**32:
        raise InputError(f"{setting('seed')} is {seed!r}: give a number from 0 to {2**32 - 1}")
    return int(seed)


def settings_of(kind: str, given: Mapping[str, object]) -> Any:
    return build_settings(trainer_of(kind).Settings, kind, given)


def build_settings(settings: type, kind: str, given: Mapping[str, object]) -> Any:
    types, values = get_type_hints(settings), {}
    for name, value in given.items():
        if (key := name.replace("-", "_")) not in types:
            raise InputError(f"{kind} has no setting {name!r}: choose from {', '.join(types)}")
        try:
            values[key] = _as(types[key], value)
        except TypeError:
            raise InputError(f"{kind}'s {name} is {value!r}: give {_wanted(types[key])}") from None
    return settings(**values)


def map_files(given: Any, change: Callable[[str, str], str], key: str = "") -> Any:
    """A kind's settings, and its members', with `change(key, name)` for each file named."""
    if isinstance(given, Mapping):
        return {name: map_files(own, change, name.replace("-", "_")) for name, own in given.items()}
    if isinstance(given, list | tuple):
        return type(given)(map_files(own, change, key) for own in given)
    return change(key, given) if key in _FILES and given and isinstance(given, str) else given


def parse_value(typed: str) -> object:
    """As TOML, or else as a plain string."""
    try:
        return tomllib.loads(f"value = {typed}")["value"]
    except tomllib.TOMLDecodeError:
        return typed


def _as(wanted: Any, value: Any) -> object:
    origin, parts = get_origin(wanted), get_args(wanted)
    if origin in (Union, UnionType):
        for part in parts[:-1]:
            try:
                return _as(part, value)
            except TypeError:
                continue
        return _as(parts[-1], value)
    if origin is tuple:
        if isinstance(value, str) and "{" not in value:  # A list that is not TOML: a,b or [a, b].
            words = [word.strip(" '\"") for word in value.strip("[]").split(",")]
            value = [*map(parse_value, words)] if parts[0] in (int, float) else words
        items = value if isinstance(value, list | tuple) else [value]
        return tuple(_as(parts[0], item) for item in items)
    if wanted in (int, float):
        fits = type(value) in (int, wanted) and 0 <= value < float("inf")
    else:
        fits = value in parts if origin is Literal else isinstance(value, origin or wanted)
    if not fits:
        raise TypeError
    return value


def _wanted(wanted: Any) -> str:
    origin, parts = get_origin(wanted), get_args(wanted)
    if origin is Literal:
        return f"one of {', '.join(map(str, parts))}"
    if origin is tuple:
        return f"a list in brackets, each {_wanted(parts[0])}"
    if origin in (Union, UnionType):
        return " or ".join(_wanted(part) for part in parts if part is not type(None))
    numbers = {int: "a whole number, 0 or more", float: "a number, 0 or more"}
    return {**numbers, bool: "true or false", str: "a word"}.get(wanted, "a table")
