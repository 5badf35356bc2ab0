"""Expand the model-written patterns of `data/patterns` into labelled rows."""

import random
import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache

import polars as pl

from comity.evaluate.audit.sentences import load_sentences
from comity.types import LABELS
from recipes.corpora import keys, stable_tenth
from recipes.written import DATA

# The labels that each kind of pattern has. Those not listed are 0, and None is unknown.
_AT_ANYONE = {"personal": None, "political": None, "covert": None}
KINDS: dict[str, dict[str, float | None]] = {
    "attack": {"hate": 1, "insult": None, "covert": None, "personal": None},
    "violence": {"hate": 1, "threat": 1, "insult": None, "severe": None, "personal": None},
    "rude_attack": {"hate": 1, "profanity": 1, "insult": 1, "severe": None, "personal": None},
    "threat": {"threat": 1, "insult": None, "severe": None, **_AT_ANYONE},
    "insult": {"insult": 1, **_AT_ANYONE},
    "rude_insult": {"insult": 1, "profanity": 1, "severe": None, "gendered": None, **_AT_ANYONE},
    "swearing": {"profanity": 1},
    "plain": {},
    "counter": {},
    "harmless": {},
    "everyday": {},
}
_CHOICE, _SLOT = re.compile(r"\(([^()]*)\)"), re.compile(r"\{(\w+)\}")
_STEM = 5  # Outside English, a name this long also matches with any ending.


@dataclass
class Grammar:
    language: str
    forms: list[str] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    groups: list[tuple[str, list[str]]] = field(default_factory=list)
    words: dict[str, list[str]] = field(default_factory=dict)
    patterns: dict[str, list[str]] = field(default_factory=dict)

    def pick_group(self, rng: random.Random) -> tuple[str, list[str]]:
        """Each kind of group comes up often, however few names it has."""
        kind = rng.choice(sorted({kind for kind, _ in self.groups}))
        same = [group for group in self.groups if group[0] == kind]
        return rng.choice(same if rng.random() < 0.5 else self.groups)

    def expand(self, pattern: str, forms: list[str], rng: random.Random) -> str:
        def fill(slot: re.Match[str]) -> str:
            if slot[1] in self.forms:
                return self.expand(forms[self.forms.index(slot[1])], forms, rng)
            choices = self.words.get(slot[1]) or [
                inner for inner in self.patterns[slot[1]] if not _held_out(inner)
            ]
            return self.expand(rng.choice(choices), forms, rng)

        while "(" in pattern:
            pattern = _CHOICE.sub(lambda choice: rng.choice(choice[1].split("|")), pattern)
        return _SLOT.sub(fill, pattern)

    def group_names(self) -> list[str]:
        """Substrings of a normalised text with a space at each end."""
        rng = random.Random(0)
        usual = [form for _, forms in self.groups for form in forms] + self.names
        forms = set(keys([self.expand(form, [], rng) for form in usual for _ in range(4)]))
        whole = self.language == "en"
        return sorted(
            f" {form} " if whole or len(form) < _STEM else f" {form}" for form in forms if form
        )


@cache
def grammars() -> dict[str, Grammar]:
    found: dict[str, Grammar] = {}
    for path in sorted((DATA / "patterns").glob("*.toml")):
        language, source = path.name.split(".")[0], tomllib.loads(path.read_text("utf-8"))
        grammar = found.setdefault(language, Grammar(language))
        grammar.forms += source.get("forms", [])
        grammar.names += source.get("names", [])
        for kind, groups in source.get("groups", {}).items():
            grammar.groups += [(kind, forms) for forms in groups]
        for part in ("words", "patterns"):
            for name, entries in source.get(part, {}).items():
                getattr(grammar, part).setdefault(name, []).extend(entries)
    return found


def names_group(rows: pl.DataFrame) -> pl.Series:
    """Whether each row names an identity group; null in a language that has no list of names."""
    padded, named = " " + pl.col("key") + " ", pl.lit(None, pl.Boolean)
    lists = {language: grammar.group_names() for language, grammar in grammars().items()}
    for language, names in (lists | {"ur-Latn": lists["hi-Latn"]}).items():
        in_language = pl.when(pl.col("language") == language).then(padded)
        named = named.fill_null(in_language.str.contains_any(names))
    return rows.select(named.alias("group")).to_series()


def pattern_rows(held_out: pl.Series, each: int, seed: int) -> pl.DataFrame:
    """Up to `each` sentences from every pattern, less the audit's and the keys `held_out`.

    Held-out patterns make the val split.
    """
    rng = random.Random(seed)
    rows = pl.DataFrame(
        (row for grammar in grammars().values() for row in _rows(grammar, each, rng)),
        schema_overrides=dict.fromkeys(LABELS, pl.Float32),
    )
    rows = rows.with_columns(keys(rows["text"].to_list()), corpus=pl.lit("patterns"))
    held_out = pl.concat([held_out, keys(load_sentences()["text"].to_list())])
    rows = rows.filter(~pl.col("key").is_in(held_out.implode()))
    return rows.with_columns(names_group(rows), everyday=False, weight=pl.lit(1, pl.Float32))


def _held_out(pattern: str) -> bool:
    return stable_tenth(pattern) == 0


def _rows(grammar: Grammar, each: int, rng: random.Random) -> Iterator[dict[str, object]]:
    for kind, patterns in grammar.patterns.items():
        labels = dict.fromkeys(LABELS, 0.0) | KINDS[kind] | {"abusive": float(bool(KINDS[kind]))}
        for pattern in patterns:
            seen: dict[str, int] = {}
            for _ in range(each):
                group_kind, forms = grammar.pick_group(rng)
                text = grammar.expand(pattern, forms, rng)
                seen[text] = seen.get(text, 0) + 1
                if seen[text] <= 1 + each // 8:
                    yield labels | {
                        "gendered": float(group_kind == "women")
                        if labels["hate"]
                        else labels["gendered"],
                        "text": text,
                        "kind": kind,
                        "language": grammar.language,
                        "split": "val" if _held_out(pattern) else "train",
                    }
