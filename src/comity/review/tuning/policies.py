"""Changing a policy file, and keeping whatever else it says."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import Any

import tomli_w

from comity.detect.detector import Detector
from comity.detect.policy import Policy
from comity.errors import InputError
from comity.text.decoding import read_toml
from comity.text.normalise import normalise

Rules = dict[str, Any]
SAVED = "workbench-policy.toml"


def read_rules(path: Path | None) -> Rules:
    """With each lexicon's path made absolute, so that the rules can be saved elsewhere."""
    if path is None:
        return {}
    rules = read_toml(path, "policy")
    for index, named in enumerate(rules.get("lexicons", ())):
        table = named if isinstance(named, dict) else {"path": named}
        rules["lexicons"][index] = table | {"path": str(path.absolute().parent / table["path"])}
    return rules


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
        # Only an allowed beginning covers every word that a blocked beginning does.
        texts = [term[:-1] + "qz" if term.find("*") == len(term) - 1 else term for term in terms]
        covered = allowed.cover(texts, words := normalise(texts), guesses=False)
        for term, text, (first, last) in zip(terms, texts, pairwise(words.firsts), strict=True):
            if last > first and covered[first:last].all():
                rival = allowed.entries[allowed.find([text]).entries[0]].lemma
                causes[term] = f"the term {rival!r} is allowed"
    skipped = Matcher(terms, inflect=False).skipped if terms else []
    return causes | dict.fromkeys(skipped, "links, handles and signs cannot be matched")


def save_rules(rules: Rules, path: Path, detector: Detector) -> None:
    """Rules that do not load, or do not fit the detector's model, change nothing.

    A lexicon beside the file is named without its folder, so that the folder can move.
    """
    lexicons = [
        each | {"path": named.name} if (named := Path(each["path"])).parent == path.parent else each
        for each in rules.get("lexicons", ())
    ]
    with _draft(rules | ({"lexicons": lexicons} if lexicons else {}), path) as draft:
        checked = Detector(detector.model, draft, detector.effort)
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
