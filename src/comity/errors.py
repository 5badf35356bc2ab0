"""Mistakes that a user can cure. Each message is one line that names the cause and the cure."""

from collections.abc import Iterator
from contextlib import contextmanager


class ComityError(Exception):
    """The base of every error that a user can cure. Its message names the cause and the cure."""


class InputError(ComityError, ValueError):
    """A text, file or option cannot be used as given."""


class ModelError(ComityError):
    """A model folder is missing or damaged."""


class MissingExtraError(ComityError, ImportError):
    def __init__(self, extra: str, purpose: str) -> None:
        super().__init__(extra, purpose)
        self.extra, self.purpose = extra, purpose

    def __str__(self) -> str:
        cure = f'in a checkout of Comity, run pip install ".[{self.extra}]"'
        return f"{self.purpose} needs the '{self.extra}' extra: {cure}"


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Around the imports of something that only an extra can run."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(extra, purpose) from error


@contextmanager
def within(place: object) -> Iterator[None]:
    """Put a place, such as a file's name, before the message of a mistake in it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


class TextTooLongError(InputError):
    """`index` is the text's place among those given in one call."""

    def __init__(self, index: int) -> None:
        super().__init__(index)
        self.index = index

    def __str__(self) -> str:
        return f"Text {self.index + 1} is over the limit of 1 MB: cut it into shorter texts"
