"""Changing a policy file, and keeping whatever else it says."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from itertools import pairwise
from pathlib import Path
from typing import Any

import tomli_w

from comity.detect.detector import Detector
from comity.detect.policy import Policy
from comity.detect.policy_files import Rules, shorten_paths
from comity.errors import InputError
from comity.text.decoding import read_toml
from comity.text.normalise import normalise

SAVED = "workbench-policy.toml"


def set_threshold(rules: Rules, label: str, cut: float | None, language: str = "") -> None:
    """In one language, or else in general. None removes it, and False switches the label off."""
    tables = rules.setdefault("languages", {}) if language else rules
    table = tables.setdefault(name := language or "thresholds", {})
    table[label] = cut
    if cut is None:
        del table[label]
    if not table:
        del tables[name]


def set_term(rules: Rules, term: str, action: str) -> None:
    """Put a term on the list `allow` or `block`, and off the other. `forget` takes it off both."""
    if not (term := " ".join(term.split())):
        raise InputError("Type a word or a phrase first")
    for name in ("allow", "block"):
        kept = [each for each in rules.get(name, ()) if each.casefold() != term.casefold()]
        rules[name] = kept + [term] * (name == action)


def merged(ours: Any, old: Any, new: Any) -> Any:
    """`ours`, with the changes that turned `old` into `new`. None stands for a missing value."""
    if old == new:
        return ours
    if isinstance(ours, dict) and all(isinstance(each, dict | None) for each in (old, new)):
        old, new = old or {}, new or {}
        values = {key: merged(ours.get(key), old.get(key), new.get(key)) for key in ours | new}
        return {key: value for key, value in values.items() if value is not None}
    if isinstance(ours, list) and all(isinstance(each, list | None) for each in (old, new)):
        old, new = old or [], new or []
        kept = [each for each in ours if each in new or each not in old]
        return kept + [each for each in new if each not in old and each not in kept]
    return new


def mend_paths(folder: Path) -> None:
    """Earlier versions named a served lexicon by its full path, which is wrong after a move."""
    try:
        rules = read_toml(path := folder / SAVED, "policy")
    except InputError:  # There is none, or loading it will say what is wrong.
        return
    tables = [each for each in rules.get("lexicons", ()) if isinstance(each, dict)]
    for table in tables:
        named = Path(table.get("path", ""))
        if named.is_absolute() and named.match("lexicon-*.csv") and (folder / named.name).exists():
            table["path"] = named.name
    if rules != read_toml(path, "policy"):
        with _draft(rules, path):
            pass


def why_unblocked(policy: Policy, terms: Sequence[str]) -> dict[str, str]:
    """The terms that would flag nothing if the policy blocked them, each with the cause."""
    from comity.lexicon.matcher import Matcher

    causes = {}
    if allowed := policy.matchers()[0]:
        # Only an allowed wildcard covers every word that a blocked wildcard does.
        texts = [term if "*" in term[1:-1] else term.replace("*", "qz") for term in terms]
        covered = allowed.cover(texts, words := normalise(texts), guesses=False)
        for term, text, (first, last) in zip(terms, texts, pairwise(words.firsts), strict=True):
            if last > first and covered[first:last].all():
                rival = allowed.entries[allowed.find([text]).entries[0]].lemma
                causes[term] = f"the term {rival!r} is allowed"
    skipped = Matcher(terms, inflect=False).skipped if terms else []
    return causes | dict.fromkeys(skipped, "links, handles and signs cannot be matched")


def save_rules(rules: Rules, path: Path, detector: Detector) -> None:
    """Rules that do not load, or do not fit the detector's model, change nothing."""
    shorten_paths(rules := deepcopy(rules), path.parent)
    with _draft(rules, path) as draft:
        checked = Detector(detector.model, draft, detector.effort)
        for name in checked.policy.policies if checked.policy else ():
            checked.named(name)
        _refuse_new_clash(detector.policy or Policy(), checked.policy or Policy())


@contextmanager
def _draft(rules: Rules, path: Path) -> Iterator[Path]:
    """It replaces `path` unless the block raises."""
    draft = path.with_suffix(".draft")
    try:
        with draft.open("wb") as file:
            tomli_w.dump(rules, file)
            file.flush()
            os.fsync(file.fileno())
        yield draft
        draft.replace(path)
    except InputError as error:
        raise InputError(str(error).removeprefix(f"{draft}: ")) from error
    finally:
        draft.unlink(missing_ok=True)


def _refuse_new_clash(old: Policy, new: Policy) -> None:
    before, after = (why_unblocked(policy, policy.block) for policy in (old, new))
    for term in sorted(after.keys() - before.keys()):
        raise InputError(
            f"Blocking {term!r} would do nothing, as {after[term]}: "
            "first remove the one that you do not want, under Terms"
        )
