"""All the named features of texts, and the state that they need, as JSON."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

from comity.errors import InputError
from comity.features.grammar import CLASSES, bundled_words, function_words
from comity.features.lists import WordList
from comity.features.parser import Parser
from comity.features.sentiment import sentiment_features
from comity.features.style import style_features
from comity.features.terms import Term, read_terms
from comity.features.topics import Topics
from comity.lexicon.word_table import batches, word_table
from comity.tables.columns import unique_names
from comity.tables.source import file_status

MOST_TOPICS = 200
_BATCH_CHARACTERS = 500_000


@dataclass(frozen=True)
class Options:
    """`language` is that of the word lists' terms, and `distance` the edits allowed in a hit."""

    word_lists: tuple[str, ...] = ()
    language: str | None = None
    distance: int = 0
    topics: int = 10
    spacy: str | None = None

    def __post_init__(self) -> None:
        if self.distance not in (0, 1, 2):
            raise InputError(f"The edit distance is {self.distance}: give 0, 1 or 2")
        if not 0 <= self.topics <= MOST_TOPICS:
            raise InputError(f"There cannot be {self.topics} topics: give 0 to {MOST_TOPICS}")
        for path in self.word_lists:
            file_status(Path(path))


class Extractor:
    """Safe to share between threads. A text's features do not depend on its neighbours."""

    def __init__(
        self, lists: Mapping[str, Sequence[Term]], distance: int, topics: Topics, spacy: str | None
    ) -> None:
        self._lists = {name: WordList(terms, distance) for name, terms in lists.items()}
        self._parser = Parser(spacy) if spacy else None
        self._distance, self.topics, self._spacy = distance, topics, spacy

    @classmethod
    def learn(cls, texts: Sequence[str], options: Options, seed: int = 0) -> "Extractor":
        """Read the word lists, and find the topics of `texts`."""
        names = unique_names(_plain(Path(path).stem) for path in options.word_lists)
        terms = (read_terms(path, options.language) for path in options.word_lists)
        lists = dict(zip(names, terms, strict=True))
        topics = Topics.learn(texts, options.topics, seed)
        return cls(lists, options.distance, topics, options.spacy)

    @classmethod
    def from_json(cls, saved: bytes) -> "Extractor":
        state = json.loads(saved)
        lists = {name: [Term(*term) for term in terms] for name, terms in state["lists"].items()}
        return cls(lists, state["distance"], Topics(*state["topics"]), state["spacy"])

    def to_json(self) -> bytes:
        state = {
            "lists": {name: each.terms for name, each in self._lists.items()},
            "distance": self._distance,
            "topics": [self.topics.count, self.topics.weights],
            "spacy": self._spacy,
        }
        return json.dumps(state).encode()

    @property
    def names(self) -> list[str]:
        return self.frame([]).columns

    def frame(self, texts: Sequence[str]) -> pl.DataFrame:
        """A row for each text. Counts are integers, and no cell is missing."""
        return pl.concat(self.batches(texts))

    def batches(self, texts: Sequence[str]) -> Iterator[pl.DataFrame]:
        for batch in batches(texts, _BATCH_CHARACTERS):
            # Polars refuses half an emoji, which a cut-off text can end in.
            yield self._batch([text.encode(errors="replace").decode() for text in batch])

    def _batch(self, texts: list[str]) -> pl.DataFrame:
        tokens = word_table(texts)
        words = tokens.filter(pl.col("word").str.contains(r"[\p{L}\p{N}]"))
        grammatical = function_words(words)
        foreign = grammatical.filter(pl.col("language") > 0)["row"].to_numpy()
        english = pl.Series(np.bincount(foreign, minlength=len(texts)) == 0)
        classes = {name: grammatical.filter(pl.col("class") == name) for name in CLASSES}
        columns = [*style_features(pl.Series(texts, dtype=pl.String), words, english)]
        for name, found in classes.items():
            columns.append(pl.Series(name, np.bincount(found["row"], minlength=len(texts))))

        bundled, second_person = _bundled_list(), classes["second_person"]
        hits, near = bundled.hits(texts, words, second_person)
        columns += map(pl.Series, bundled.categories, hits.T[1:])
        columns.append(pl.Series("profane_near_you", near[:, 1]))
        columns += [*sentiment_features(texts), *self.topics.features(tokens, len(texts))]
        if self._parser:
            columns += self._parser.features(texts).get_columns()
        for name, own in self._lists.items():
            hits, near = own.hits(texts, words, second_person)
            names = [f"list_{name}", *(f"list_{name}_{_plain(each)}" for each in own.categories)]
            columns += map(pl.Series, names, hits.T)
            columns.append(pl.Series(f"list_{name}_near_you", near[:, 0]))
        distinct = unique_names(column.name for column in columns)
        frame = pl.DataFrame(dict(zip(distinct, columns, strict=True)))
        return frame.cast({pl.UInt32: pl.Int64})


@cache
def _bundled_list() -> WordList:
    lists = bundled_words()["any"]
    return WordList([Term(term, [name]) for name, terms in lists.items() for term in terms])


def _plain(name: str) -> str:
    return re.sub(r"[\s-]+", "_", name.strip().lower())
