"""A community's rules for turning scores into a verdict."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from comity.arrays import Floats
from comity.errors import InputError, within
from comity.models.manifest import Manifest
from comity.text.decoding import read_toml

if TYPE_CHECKING:  # Without terms, a detector starts sooner for not importing them.
    from comity.lexicon.matcher import Matcher
    from comity.lexicon.selection import Selection

Thresholds = Mapping[str, float]
_SETTINGS = ("allow", "block", "lexicons", "language", "inflect", "distance")


@dataclass(frozen=True)
class Policy:
    """A text is flagged when a label reaches its threshold, or when it holds a `block` term.

    `languages` overrides `thresholds` for a language. The model's main label has the model's own
    threshold unless one is given, and `False` switches a label off. The verdict disregards the
    words of an `allow` term; the scores, which are the model's, do not.

    `lexicons` name files of more terms, which are read at once. `language` is that of the terms
    that have none, and `distance` the number of edits by which a blocked term may be misspelt.
    """

    thresholds: Thresholds = field(default_factory=dict)
    languages: Mapping[str, Thresholds] = field(default_factory=dict)
    allow: Sequence[str] = ()
    block: Sequence[str] = ()
    lexicons: Sequence[Any] = ()
    language: str = ""
    inflect: bool = True
    distance: int = 0

    def __post_init__(self) -> None:
        for name, terms in (("allow", self.allow), ("block", self.block)):
            if not isinstance(terms, list | tuple) or not all(isinstance(t, str) for t in terms):
                raise InputError(f'{name} must be a list of terms, such as ["one", "two words"]')
        for name, kind, example in (
            ("language", str, '"sr"'),
            ("inflect", bool, "false"),
            ("distance", int, "1"),
        ):
            if type(getattr(self, name)) is not kind:
                raise InputError(f"{name} is {getattr(self, name)!r}: write {name} = {example}")
        object.__setattr__(self, "lexicons", _selections(self.lexicons, Path()))
        if not isinstance(self.languages, Mapping):
            raise InputError("languages must hold a table for each language, as [languages.hi]")
        for name, table in {"thresholds": self.thresholds, **self.languages}.items():
            if not isinstance(table, Mapping):
                raise InputError(f"{name} must be a table of thresholds, such as abusive = 0.7")
            for label, cut in table.items():
                if label in _SETTINGS and not isinstance(cut, float):
                    raise InputError(f"{label} is inside a table: move it above the first table")
                if cut is True or not isinstance(cut, int | float) or not 0 <= cut <= 1:
                    raise InputError(
                        f"The threshold for {label} must be a number from 0 to 1, or false"
                    )

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Policy":
        rules = read_toml(path, "policy")
        with within(path):
            known = [part.name for part in fields(cls)]
            if unknown := sorted(rules.keys() - known):
                raise InputError(f"{unknown[0]} is not part of a policy: use {', '.join(known)}")
            rules["lexicons"] = _selections(rules.get("lexicons", ()), Path(path).parent)
            return cls(**rules)

    def matchers(self) -> "tuple[Matcher | None, Matcher | None]":
        """For the allowed terms and for the blocked ones, where there are any."""

        def matcher(action: str, terms: Sequence[str], distance: int) -> "Matcher | None":
            named = tuple(each for each in self.lexicons if each.action == action)
            if not terms and not named:
                return None
            return _matcher(tuple(terms), named, self.language, distance, self.inflect)

        return matcher("allow", self.allow, 0), matcher("block", self.block, self.distance)

    def cuts(self, manifest: Manifest) -> Floats:
        """A threshold for each of a model's languages and labels. `hi` also covers `hi-Latn`."""
        tags = {part for tag in manifest.languages for part in (tag, tag.split("-")[0])}
        labels = {label for table in (self.thresholds, *self.languages.values()) for label in table}
        for what, named, known in (
            ("label", labels, set(manifest.labels)),
            ("language", set(self.languages), tags),
        ):
            if unknown := sorted(named - known):
                raise InputError(
                    f"The policy names the {what} {unknown[0]!r}, which the model lacks: "
                    f"choose from {', '.join(sorted(known))}"
                )
        cuts = np.full((len(manifest.languages), len(manifest.labels)), np.inf, np.float32)
        default = {manifest.main_label: manifest.threshold} if manifest.main_label else {}
        for row, tag in zip(cuts, manifest.languages, strict=True):
            wide, own = self.languages.get(tag.split("-")[0], {}), self.languages.get(tag, {})
            for label, cut in {**default, **self.thresholds, **wide, **own}.items():
                row[manifest.labels.index(label)] = np.inf if cut is False else cut
        return cuts


def lexicon_files(path: Path) -> list[Path]:
    """The files that a policy file names, as far as it can be read."""
    try:
        named = read_toml(path, "policy").get("lexicons", ())
        return [path.parent / (each["path"] if isinstance(each, dict) else each) for each in named]
    except (InputError, KeyError, TypeError):
        return []


def _selections(lexicons: object, folder: Path) -> "tuple[Selection, ...]":
    if not isinstance(lexicons, list | tuple):
        raise InputError('lexicons must be a list of files, such as ["words.csv"]')
    if not lexicons:
        return ()
    from comity.lexicon.selection import Selection

    return tuple(
        each if isinstance(each, Selection) else Selection.read(each, folder) for each in lexicons
    )


@lru_cache(4)  # A worker gets the same policy with each of its tasks.
def _matcher(
    terms: tuple[str, ...],
    named: "tuple[Selection, ...]",
    language: str,
    distance: int,
    inflect: bool,
) -> "Matcher":
    from comity.lexicon.matcher import Matcher

    entries: list[Any] = [*terms, *(entry for each in named for entry in each.entries)]
    matcher = Matcher(entries, language, distance, inflect)
    if refused := sorted(set(terms).intersection(matcher.skipped)):
        raise InputError(
            f"The term {refused[0]!r} cannot be matched: list words, phrases or emoji, "
            "and not links, handles or signs"
        )
    return matcher
