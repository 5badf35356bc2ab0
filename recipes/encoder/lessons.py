"""Tokenise rows as the encoder will meet them: in passages of whole sentences."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from tokenizers import Tokenizer

from comity.models.features import SENTENCE_ENDS, featurise
from comity.models.passages import passages, tokenise
from comity.text.normalise import normalise
from comity.train.compact.examples import word_targets
from comity.types import LABELS
from recipes.encoder.batches import LINE, PASSAGE, SENTENCE, WORD, Lessons
from recipes.encoder.vocabulary import spelt_rows
from recipes.examples import to_examples

MOST_TOKENS = 640  # A longer row is left out.


def to_lessons(rows: pl.DataFrame, tokenizer: Tokenizer) -> Lessons:
    examples, _ = to_examples(rows)
    words = normalise(examples.texts)
    evidence = word_targets(examples, words, featurise(words).ids)
    spelt = (row for part in rows.iter_slices() for row in spelt_rows(part))
    found = [_tokens(tokenizer, own, stop=row % 3 == 0) for row, own in enumerate(spelt)]
    lengths = np.array([own.shape[1] for own in found], np.int32)
    ids, breaks, places = np.concatenate(found, axis=1)
    places = np.repeat(words.firsts[:-1], lengths) + places
    return Lessons(
        ids,
        breaks.astype(np.uint8),
        *(((own[places] * 32).round() / 32).astype(np.float16) for own in evidence),
        lengths,
        examples.targets[:, : len(LABELS)].astype(np.float16),
        examples.weights.astype(np.float16),
        rows["repeats"].to_numpy().astype(np.float16),
        examples.sources.astype(np.uint8),
        rows["language"].hash().to_numpy().astype(np.uint16),
    )


def _tokens(tokenizer: Tokenizer, spelt: list[str], stop: bool) -> np.ndarray:
    """Each token's id, break and word. `stop` adds a full stop, as a row has among others."""
    added = ["."] * (stop and any(spelt) and spelt[-1] not in tuple(SENTENCE_ENDS))
    tokens = np.array([*_each_token(tokenizer, spelt + added)], np.uint16).reshape(-1, 3).T
    tokens[2] = np.minimum(tokens[2], max(len(spelt) - 1, 0))
    return tokens if tokens.shape[1] <= MOST_TOKENS else tokens[:, :0]


def _each_token(tokenizer: Tokenizer, spelt: list[str]) -> Iterator[tuple[int, int, int]]:
    for cuts in passages(spelt):
        ids, places = tokenise(tokenizer, spelt[cuts[0] : cuts[-1]])
        words = [cuts[0] + place for place in places]
        breaks = [
            WORD * (own != after) for own, after in zip(words, [*words[1:], -1], strict=False)
        ]
        for end in np.searchsorted(words, cuts[1:]).tolist() if ids else ():
            breaks[end - 1] = SENTENCE
        parts = -(-len(ids) // (LINE - 1))
        for part in range(1, parts + 1):
            breaks[len(ids) * part // parts - 1] = PASSAGE
        yield from zip(ids, breaks, words, strict=True)
