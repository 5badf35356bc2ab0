"""Changing a policy file, and keeping whatever else it says."""

import os
from pathlib import Path
from typing import Any

import tomli_w

from comity.detect.detector import Detector
from comity.errors import InputError
from comity.text.decoding import read_toml

Rules = dict[str, Any]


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


def save_rules(rules: Rules, path: Path, detector: Detector) -> None:
    """Rules that do not load, or do not fit the detector's model, change nothing."""
    draft = path.with_suffix(".draft")
    try:
        with draft.open("wb") as file:
            tomli_w.dump(rules, file)
            file.flush()
            os.fsync(file.fileno())
        Detector(detector.model, draft, detector.effort)
        draft.replace(path)
    except InputError as error:
        raise InputError(str(error).removeprefix(f"{draft}: ")) from error
    finally:
        draft.unlink(missing_ok=True)
