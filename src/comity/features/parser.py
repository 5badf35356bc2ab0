"""Counts of parts of speech, dependencies and named entities, by spaCy."""

import threading
from collections import Counter
from collections.abc import Sequence

import numpy as np
import polars as pl

from comity.errors import InputError
from comity.features.pieces import pieces_of

_PARTS = "ADJ ADP ADV AUX CCONJ DET INTJ NOUN NUM PART PRON PROPN PUNCT SCONJ SYM VERB X".split()
_LONGEST_PARSE = 5000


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
