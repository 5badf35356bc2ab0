"""Pronouns, negations and other function words, from the bundled lists."""

import tomllib
from functools import cache
from importlib.resources import files

import polars as pl

from comity.lexicon.spelling import keys_of

CLASSES = ("first_person", "second_person", "third_person", "negations")


@cache
def bundled_words() -> dict[str, dict[str, list[str]]]:
    tables = tomllib.loads(files(__package__).joinpath("words.toml").read_text("utf-8"))
    return {
        language: {name: terms.split() for name, terms in table.items()}
        for language, table in tables.items()
    }


@cache
def _function_words() -> pl.DataFrame:
    rows = [
        (word, language, name)
        for language, table in enumerate(bundled_words().values())
        for name in (*CLASSES, "common")
        for word in dict.fromkeys(keys_of(table.get(name, [])))
    ]
    return pl.DataFrame(rows, ["word", "language", "class"], orient="row")


def function_words(words: pl.DataFrame) -> pl.DataFrame:
    """Those of the `words` that have a `class` in their row's `language`, where English is 0."""
    found = words.join(_function_words(), "word")
    likeliest = (
        found.group_by("row", "language")
        .len()
        .sort("len", "language", descending=[True, False])
        .unique("row", keep="first")
    )
    return found.join(likeliest, ["row", "language"], "semi")
