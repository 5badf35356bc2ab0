"""The pretrained encoders that a cascade sends its windows to."""

import gzip
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple, Protocol

import numpy as np
from tokenizers import Tokenizer

from comity.arrays import Flags, Floats, spread
from comity.models.folder import ENCODER, TOKENIZER, WINDOW_ENCODER, Files
from comity.models.network import EMPTY_LOGIT
from comity.models.onnx import Session
from comity.models.passages import Tokens, passages, sentence, spell, tokenise
from comity.models.windowed import WindowPrediction
from comity.text.normalise import Words

_START, _END = 0, 2
_MOST_TOKENS = 256  # In one sequence. Only a passage of very long or garbled words has more.


class Encoded(NamedTuple):
    logits: Floats  # A row for each window that was wanted.
    evidence: Floats | None = None  # A logit for each word of the batch.
    sentences: Floats | None = None  # For each word, its sentence's logit of the first output.
    states: Floats | None = None  # For each text, its tokens' mean last state, at unit length.


class Passage(NamedTuple):
    words: tuple[str, ...]
    cuts: tuple[int, ...]  # Where each sentence begins, and where the last ends.
    language: str


class Encoder(Protocol):
    def read(
        self,
        texts: Sequence[str],
        prediction: WindowPrediction,
        wanted: Flags,
        states: bool = False,
    ) -> Encoded:
        """For `states`, an encoder that has them reads every text, wanted or not."""


def open_encoder(files: Files) -> Encoder:
    return PassageEncoder(files) if ENCODER in files.names else WindowEncoder(files)


class WindowEncoder:
    """Reads each window's normalised words by themselves, and gives one row of logits for them."""

    def __init__(self, files: Files) -> None:
        self._session = Session(files.read(WINDOW_ENCODER))
        self._tokenizer = Tokenizer.from_buffer(files.read(TOKENIZER))

    def read(
        self,
        texts: Sequence[str],
        prediction: WindowPrediction,
        wanted: Flags,
        states: bool = False,
    ) -> Encoded:
        windows, words = prediction.windows, prediction.words
        places = zip(windows.starts[wanted], windows.sizes[wanted], strict=True)
        sentences = [sentence(words.strings(start, start + size)) for start, size in places]
        read = {each: self._session(self._tokenizer.encode(each).ids) for each in set(sentences)}
        logits = np.array([read[each] for each in sentences], np.float32)
        return Encoded(logits.reshape(-1, prediction.logits.shape[1]))


class PassageEncoder:
    """Reads whole passages, and scores each sentence among its neighbours.

    The network gives each token a logit for each output, and one as evidence. A sentence's odds
    are the mean of its tokens' odds, and a window scores as the worst sentence that it touches.
    """

    def __init__(self, files: Files) -> None:
        self._files, self._session = files, Session(files.read(ENCODER))
        self._tokenizer = Tokenizer.from_buffer(files.read(TOKENIZER))
        self._outputs, self._tables = len(files.manifest.outputs), dict[str, dict[str, str]]()

    def read(
        self,
        texts: Sequence[str],
        prediction: WindowPrediction,
        wanted: Flags,
        states: bool = False,
    ) -> Encoded:
        words, sizes = prediction.words, prediction.windows.sizes[wanted]
        places = spread(prediction.windows.starts[wanted], sizes)[1]
        needed = np.full(len(words.starts), states)
        needed[places] = True
        found: dict[Passage, list[slice]] = defaultdict(list)
        for row in np.unique(words.texts_of(np.flatnonzero(needed))).tolist():
            language = self._files.manifest.languages[prediction.languages[row]]
            spelt, first = spell(texts[row], words, row, language), words.firsts[row]
            for cuts in passages(spelt):
                if needed[own := slice(first + cuts[0], first + cuts[-1])].any():
                    inner = tuple(cut - cuts[0] for cut in cuts)
                    found[Passage(tuple(spelt[cuts[0] : cuts[-1]]), inner, language)].append(own)
        readings = {passage: self._in_each_script(passage) for passage in found}
        parts = [part for own in readings.values() for each in own for part in _parts(each.ids)]
        if states and parts:
            by_part, sums = zip(*self._session.with_states(parts), strict=True)
            read, pooled = iter(by_part), _pooled(sums, readings, found, words)
        else:
            read, pooled = iter(self._session.many(parts)), None
        logits = np.full((len(needed), self._outputs + 1), EMPTY_LOGIT, np.float32)
        for passage, scripts in readings.items():
            mean = sum(self._by_word(passage, tokens, read) for tokens in scripts) / len(scripts)
            for own in found[passage]:
                logits[own] = mean
        worst = np.maximum.reduceat(logits[places, :-1], sizes.cumsum() - sizes)
        return Encoded(worst, logits[:, -1], logits[:, 0], pooled)

    def _in_each_script(self, passage: Passage) -> list[Tokens]:
        table = self._table(passage.language)
        native = tuple(table.get(word, word) for word in passage.words)
        return [tokenise(self._tokenizer, own) for own in dict.fromkeys([passage.words, native])]

    def _by_word(self, passage: Passage, tokens: Tokens, read: Iterator[Floats]) -> Floats:
        """For each word, its sentence's logits, and then its own as evidence."""
        count, owners = len(passage.words), tokens.words
        logits = np.full((count, self._outputs + 1), EMPTY_LOGIT, np.float32)
        if tokens.ids:
            by_token = np.concatenate([next(read)[1:-1] for _ in _parts(tokens.ids)])
            for start, end in pairwise(passage.cuts):
                if len(own := by_token[slice(*owners.searchsorted([start, end])), :-1]):
                    logits[start:end, :-1] = np.logaddexp.reduce(own) - np.log(len(own))
            # A token may cover several characters of a script that has no spaces.
            logits[:, -1] = by_token[owners.searchsorted(np.arange(count), "right") - 1, -1]
            np.maximum.at(logits[:, -1], owners, by_token[:, -1])
        return logits

    def _table(self, language: str) -> dict[str, str]:
        """From the Latin spellings of a romanised language's words to their own script."""
        name = self._files.manifest.word_tables.get(language)
        if name and name not in self._tables:
            cells = gzip.decompress(self._files.read(name)).decode().split()
            self._tables[name] = dict(zip(cells[::2], cells[1::2], strict=True))
        return self._tables[name] if name else {}


def _pooled(
    sums: Sequence[Floats],
    readings: dict[Passage, list[Tokens]],
    places: dict[Passage, list[slice]],
    words: Words,
) -> Floats:
    """From each part's summed states to each text's, which are 0 where it has no tokens."""
    states, each = np.zeros((len(words.firsts) - 1, len(sums[0])), np.float32), iter(sums)
    for passage, scripts in readings.items():
        rows = words.texts_of(np.array([own.start for own in places[passage]]))
        np.add.at(states, rows, sum(next(each) for own in scripts for _ in _parts(own.ids)))
    states /= np.linalg.norm(states, axis=1, keepdims=True).clip(1e-12)
    return states


def _parts(ids: list[int]) -> list[list[int]]:
    return [[_START, *ids[at : at + _MOST_TOKENS], _END] for at in range(0, len(ids), _MOST_TOKENS)]
