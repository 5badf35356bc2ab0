"""A community's rules for turning scores into a verdict."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from comity.arrays import Floats
from comity.detect.addresses import CONTACTS, Addresses, is_domain
from comity.detect.tags import covering
from comity.errors import InputError, within
from comity.models.manifest import Manifest
from comity.text.decoding import read_toml
from comity.wording import listed

if TYPE_CHECKING:  # Without terms, a detector starts sooner for not importing them.
    from comity.lexicon.matcher import Matcher
    from comity.lexicon.selection import Selection

_LISTS = {
    "allow": 'terms, such as ["one", "two words"]',
    "block": 'terms, such as ["one", "two words"]',
    "domains": 'domains, such as ["wa.me"]',
    "contacts": 'kinds, such as ["phone", "email"]',
}
_SETTINGS = (*_LISTS, "lexicons", "language", "inflect", "distance")
_POLICY_NAME = re.compile(r"[\w-]{1,64}")


@dataclass(frozen=True)
class Policy:
    """A community's rules for turning a model's scores into a verdict.

    A text is flagged when any label reaches its threshold, or when it holds something that the
    policy blocks. A policy never changes a score. A mistake in it raises a `ComityError` when it is
    made or given to a `Detector`, and not on some later text.

    Examples:
        Let swearing pass, and stop attacks and spam:

        ```python
        Policy(
            thresholds={"abusive": False, "insult": 0.6, "hate": 0.5, "threat": 0.4},
            block=["buy followers", "crypto*"],
            domains=["wa.me"],
        )
        ```

    Attributes:
        thresholds: The score, from 0 to 1, at which each label flags a text, or False to switch it
            off. The main label has the model's own threshold unless it is given one, and the others
            are off. Where the main label is off and a language has no score for one that is on,
            the main label stands in for it.
        languages: Thresholds that hold in one language instead. `hi` also covers `hi-Latn`, and
            either covers `ur-Latn` where Urdu has none, since the two look alike in Latin letters.
        allow: Terms whose words are left out before the verdict. They beat blocked terms.
        block: Terms that flag a text whatever its scores. They match whole words through most
            disguises, and a `*` at either end stands for any letters.
        lexicons: Files of more terms, as paths or as tables with a `path` and options.
        language: The language of the terms that have none, by which they match inflected.
        inflect: False matches only the forms that are listed.
        distance: The number of edits, up to 2, by which a blocked term may be misspelt.
        domains: A link to one of these, or to a subdomain, flags a text.
        contacts: `phone`, `email` or both, to flag texts that hold one.
        policies: For each other audience, its name and the keys in which it differs. See `named`.
    """

    thresholds: Mapping[str, float] = field(default_factory=dict)
    languages: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    allow: Sequence[str] = ()
    block: Sequence[str] = ()
    lexicons: Sequence[Any] = ()
    language: str = ""
    inflect: bool = True
    distance: int = 0
    domains: Sequence[str] = ()
    contacts: Sequence[str] = ()
    policies: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name, example in _LISTS.items():
            terms = getattr(self, name)
            if not isinstance(terms, list | tuple) or not all(isinstance(t, str) for t in terms):
                raise InputError(f"{name} must be a list of {example}")
        if wrong := [each for each in self.domains if not is_domain(each)]:
            raise InputError(f"{wrong[0]!r} is no domain: give one such as wa.me or t.me/joinchat")
        if wrong := [each for each in self.contacts if each not in CONTACTS]:
            raise InputError(f"{wrong[0]!r} is no kind of contact: choose from {listed(CONTACTS)}")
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
        object.__setattr__(self, "policies", _audiences(self.policies, Path()))
        for name in self.policies:
            with within(f"[policies.{name}]"):
                self.named(name)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Policy":
        """Read a TOML file whose keys are the attributes above. Its lexicons are read at once."""
        rules, folder = read_toml(path, "policy"), Path(path).parent
        with within(path):
            audiences = _audiences(rules.get("policies", {}), folder)
            return cls(**_read({**rules, "policies": audiences}, folder))

    def named(self, name: str) -> "Policy":
        """The policy of one of the audiences in `policies`.

        It adds its `block` and `lexicons` to this policy's, and a label in its `thresholds` takes
        that threshold in every language that it does not name itself. Its other keys replace this
        policy's, and those that it lacks are inherited.
        """
        if name not in self.policies:
            cure = (
                f"choose from {listed(self.policies)}" if self.policies else "the policy has none"
            )
            raise InputError(f"No policy is named {name[:64]!r}: {cure}")
        given = self.policies[name]
        own = Policy(**given)

        def inherited(tag: str) -> dict[str, float]:
            tables = (own.thresholds, *(own.languages.get(each, {}) for each in covering(tag)[-2:]))
            anew = {label for table in tables for label in table}
            return {k: cut for k, cut in self.languages.get(tag, {}).items() if k not in anew}

        joined: dict[str, Any] = {
            "thresholds": {**self.thresholds, **own.thresholds},
            "languages": {
                tag: {**inherited(tag), **own.languages.get(tag, {})}
                for tag in (*self.languages, *own.languages)
            },
            "block": [*self.block, *own.block],
            "lexicons": [*self.lexicons, *own.lexicons],
            "policies": {},
        }
        return replace(self, **{**given, **joined})

    def addresses(self) -> Addresses:
        """A blocked term that is written like a domain is one too."""
        lists = (each.entries for each in self.lexicons if each.action == "block")
        terms = [*self.block, *(entry.lemma for entries in lists for entry in entries)]
        return Addresses([*(term for term in terms if "." in term), *self.domains], self.contacts)

    def matchers(self) -> "tuple[Matcher | None, Matcher | None]":
        """For the allowed terms and for the blocked ones, where there are any."""

        def matcher(action: str, terms: Sequence[str], distance: int) -> "Matcher | None":
            named = tuple(each for each in self.lexicons if each.action == action)
            if not terms and not named:
                return None
            return _matcher(tuple(terms), named, self.language, distance, self.inflect)

        return matcher("allow", self.allow, 0), matcher("block", self.block, self.distance)

    def thresholds_in(self, tag: str, manifest: Manifest) -> dict[str, float]:
        """Those of the labels that are switched on in one of a model's languages."""
        found = {manifest.main_label: manifest.threshold} if manifest.main_label else {}
        for table in (self.thresholds, *(self.languages.get(each, {}) for each in covering(tag))):
            found |= table
        return {label: float(cut) for label, cut in found.items() if cut is not False}

    def stood_in_for(self, tag: str, manifest: Manifest) -> str | None:
        """The label whose threshold the main label takes in this language, if any.

        No label scores higher than the main one, so what that label would flag is flagged.
        """
        cuts, scored = self.thresholds_in(tag, manifest), manifest.measured.get(tag, [])
        if manifest.main_label is None or manifest.main_label in cuts:
            return None
        unscored = sorted(cuts.keys() - {*manifest.always, *scored}, reverse=True)
        return min(unscored, key=cuts.__getitem__, default=None)

    def cuts(self, manifest: Manifest) -> Floats:
        """A threshold for each of a model's languages and labels, or infinity."""
        self._check_fit(manifest)
        labels = manifest.labels
        cuts = np.full((len(manifest.languages), len(labels)), np.inf, np.float32)
        for row, tag in zip(cuts, manifest.languages, strict=True):
            own = self.thresholds_in(tag, manifest)
            if manifest.main_label and (missing := self.stood_in_for(tag, manifest)):
                own[manifest.main_label] = own[missing]
            row[:] = [own.get(label, np.inf) for label in labels]
        return cuts

    def _check_fit(self, manifest: Manifest) -> None:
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
        for name in self.policies:
            with within(f"[policies.{name}]"):
                self.named(name)._check_fit(manifest)


def _read(rules: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """With the lexicons themselves in place of their paths."""
    known = [part.name for part in fields(Policy)]
    if unknown := sorted(rules.keys() - known):
        raise InputError(f"{unknown[0]} is not part of a policy: use {', '.join(known)}")
    return {**rules, "lexicons": _selections(rules.get("lexicons", ()), folder)}


def _audiences(policies: object, folder: Path) -> dict[str, dict[str, Any]]:
    if not isinstance(policies, Mapping) or not all(
        isinstance(table, Mapping) and "policies" not in table for table in policies.values()
    ):
        raise InputError("policies must hold one table for each name, as [policies.children]")
    found = {}
    for name, table in policies.items():
        with within(f"[policies.{name}]"):
            if not _POLICY_NAME.fullmatch(str(name)):
                raise InputError("name it with up to 64 letters, digits or dashes")
            found[name] = _read(table, folder)
    return found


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
            "and not handles or signs; a link's domain goes in domains"
        )
    return matcher
