"""Pronouns and negation, and with spaCy the parts of speech, dependencies and named entities."""

import threading
import tomllib
from collections import Counter
from collections.abc import Sequence
from functools import cache
from importlib.resources import files

import numpy as np
import polars as pl

from comity.errors import InputError
from comity.features.pieces import pieces_of
from comity.lexicon.spelling import keys_of

CLASSES = ("first_person", "second_person", "third_person", "negations")
_PARTS = "ADJ ADP ADV AUX CCONJ DET INTJ NOUN NUM PART PRON PROPN PUNCT SCONJ SYM VERB X".split()
_LONGEST_PARSE = 5000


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


class Parser:
    """An installed spaCy pipeline. No other name or path is loaded, as a model may give it."""

    def __init__(self, name: str) -> None:
        try:
            import spacy
        except ModuleNotFoundError:
            raise InputError(f"The pipeline {name} needs spaCy: pip install spacy") from None
        if name not in spacy.util.get_installed_models():
            raise InputError(
                f"No spaCy pipeline {name!r} is installed: run python -m spacy download NAME"
            )
        self._pipeline, self._lock = spacy.load(name), threading.Lock()
        labels = self._pipeline.pipe_labels
        self._names = [
            *(f"pos_{part}" for part in _PARTS),
            *(f"dep_{label}" for label in labels.get("parser", ())),
            *(f"entity_{label}" for label in labels.get("ner", ())),
        ]

    def features(self, texts: Sequence[str]) -> pl.DataFrame:
        counts = np.zeros((len(texts), len(self._names)), np.int64)
        rows, pieces = pieces_of(texts, _LONGEST_PARSE)
        with self._lock:
            for row, parsed in zip(rows, self._pipeline.pipe(pieces, batch_size=64), strict=True):
                found = Counter(f"entity_{entity.label_}" for entity in parsed.ents)
                found.update(f"pos_{token.pos_}" for token in parsed)
                found.update(f"dep_{token.dep_}" for token in parsed)
                counts[row] += [found[name] for name in self._names]
        return pl.DataFrame(counts, [name.lower() for name in self._names], orient="row")
