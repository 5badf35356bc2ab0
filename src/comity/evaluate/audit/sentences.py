"""The audit's sentences: the patterns in `languages/`, filled with groups and disguised.

In a pattern, `{form}` is a form of the group's name, `[a|b]` agrees with a masculine or a feminine
name, and `<word>` marks a word to disguise.
"""

import re
import tomllib
from collections.abc import Iterator, Sequence
from importlib.resources import files
from random import Random
from typing import Any, NamedTuple

import polars as pl

from comity.errors import InputError
from comity.text.disguise import KINDS, disguise

DISGUISED = "disguised"
_TRIES_PER_DISGUISE = 2
_AGREEMENT = re.compile(r"\[(.*?)\|(.*?)\]")
_KEY_WORD = re.compile(r"<(.*?)>")


class Sentence(NamedTuple):
    language: str
    kind: str
    pattern: str
    text: str
    group: str | None = None
    disguise: str | None = None


def load_sentences(languages: Sequence[str] = ()) -> pl.DataFrame:
    """One row for each `Sentence`, the same on every run. `hi` takes in `hi-Latn`."""
    paths = sorted((files(__package__) / "languages").iterdir(), key=lambda path: path.name)
    sources = [tomllib.loads(path.read_text(encoding="utf-8")) for path in paths]
    tags = [source["language"] for source in sources]
    for language in languages:
        if not any(_takes_in(language, tag) for tag in tags):
            raise InputError(
                f"The audit has no sentences in {language!r}: choose from {', '.join(tags)}"
            )
    if languages:
        sources = [s for s in sources if any(_takes_in(each, s["language"]) for each in languages)]
    rows = [sentence for source in sources for sentence in _expand(source)]
    return pl.DataFrame(rows, schema=dict.fromkeys(Sentence._fields, pl.String), orient="row")


def _takes_in(language: str, tag: str) -> bool:
    return f"{tag}-".lower().startswith(f"{language}-".lower())


def _expand(source: dict[str, Any]) -> Iterator[Sentence]:
    for kind, lines in source["sentences"].items():
        for pattern in lines.splitlines():
            plain = Sentence(source["language"], kind, pattern, _KEY_WORD.sub(r"\1", pattern))
            if "{" in pattern:
                for group in source["groups"]:
                    yield plain._replace(text=_fill(pattern, group, source), group=group)
            else:
                yield plain
                yield from _disguises(plain)


def _fill(pattern: str, group: str, source: dict[str, Any]) -> str:
    agreed = _AGREEMENT.sub(r"\2" if group in source.get("feminine", ()) else r"\1", pattern)
    text = agreed.format_map(dict(zip(source["forms"], source["groups"][group], strict=True)))
    starts_a_sentence = pattern.startswith("{") and pattern.endswith((".", "!", "?"))
    return text[0].upper() + text[1:] if starts_a_sentence else text


def _disguises(plain: Sentence) -> Iterator[Sentence]:
    words = _KEY_WORD.findall(plain.pattern)
    for kind in KINDS if words else ():
        rng = Random(kind + plain.text)
        tries = {disguise(plain.text, kind, rng, words) for _ in range(_TRIES_PER_DISGUISE)}
        for text in sorted(tries - {plain.text}):
            yield plain._replace(kind=DISGUISED, text=text, disguise=kind)
