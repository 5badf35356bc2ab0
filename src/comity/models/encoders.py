"""The pretrained encoders that a cascade sends its windows to."""

import gzip
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple, Protocol

import numpy as np
from tokenizers import Tokenizer

from comity.arrays import Flags, Floats, Places, spread
from comity.models.folder import ENCODER, TOKENIZER, WINDOW_ENCODER, Files
from comity.models.manifest import NEVER
from comity.models.network import EMPTY_LOGIT
from comity.models.onnx import Session
from comity.models.passages import passages, sentence, spell, tokenise
from comity.models.stages import Sequences, Stages
from comity.models.windowed import WindowPrediction

_MOST_TOKENS = 256  # In one sequence. Only a passage of very long or garbled words has more.


class Encoded(NamedTuple):
    logits: Floats  # A row for each window that was wanted.
    evidence: Floats | None = None  # A logit for each word of the batch.
    sentences: Floats | None = None  # For each word, its sentence's logit of the first output.
    states: Floats | None = None  # For each text, its tokens' mean last state, at unit length.


class Passage(NamedTuple):
    words: tuple[str, ...]
    cuts: tuple[int, ...]  # Where each sentence begins.


class Reading(NamedTuple):
    passage: Passage
    ceilings: tuple[float, ...]


class Encoder(Protocol):
    def read(
        self,
        texts: Sequence[str],
        prediction: WindowPrediction,
        wanted: Flags,
        ceilings: Floats,
        states: bool = False,
    ) -> Encoded:
        """It may stop at an exit where its first logit is under a wanted window's ceiling there.

        For `states`, an encoder that has them reads every text, wanted or not.
        """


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
        ceilings: Floats,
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

    A window scores as the worst sentence that it touches. A romanised passage is also read in
    its language's own script, and scores as the mean of the two.
    """

    def __init__(self, files: Files) -> None:
        self._files, self._stages = files, Stages(files)
        self._tokenizer = Tokenizer.from_buffer(files.read(TOKENIZER))
        self._tables: dict[str, dict[str, str]] = {}

    def read(
        self,
        texts: Sequence[str],
        prediction: WindowPrediction,
        wanted: Flags,
        ceilings: Floats,
        states: bool = False,
    ) -> Encoded:
        words, sizes = prediction.words, prediction.windows.sizes[wanted]
        windows, places = spread(prediction.windows.starts[wanted], sizes)
        rows = range(len(texts)) if states else np.unique(words.texts_of(places)).tolist()
        found = dict(self._passages(texts, prediction, rows))
        starts = np.fromiter(found, np.intp, len(found))
        holders = starts.searchsorted(places, "right") - 1
        limits = np.full((len(starts), ceilings.shape[1]), NEVER, np.float32)
        np.minimum.at(limits, holders, ceilings[windows])
        if not states:
            starts, limits = starts[chosen := np.unique(holders)], limits[chosen]

        distinct: dict[Reading, int] = {}
        readings = [
            distinct.setdefault(Reading(passage, own), len(distinct))
            for start, own in zip(starts.tolist(), map(tuple, limits.tolist()), strict=True)
            for passage in found[start]
        ]
        pairs = np.array(readings, np.intp).reshape(-1, 2).T
        sequences = _sequences(self._tokenizer, list(distinct), ceilings.shape[1])
        by_word, by_reading = self._stages.read(sequences, to_the_end=states)

        owners, read = spread(starts, np.diff(sequences.first_words)[pairs[0]])
        written, respelt = (sequences.first_words[pairs] - starts)[:, owners] + read
        logits = (by_word[written] + by_word[respelt]) / 2
        worst = np.maximum.reduceat(logits[read.searchsorted(places), :-1], sizes.cumsum() - sizes)
        evidence, sentences = np.full((2, len(words.starts)), EMPTY_LOGIT, np.float32)
        evidence[read], sentences[read] = logits[:, -1], logits[:, 0]
        pooled = None
        if by_reading is not None:
            pooled = _pooled(by_reading[pairs].sum(axis=0), words.texts_of(starts), len(texts))
        return Encoded(worst, evidence, sentences, pooled)

    def _passages(
        self, texts: Sequence[str], prediction: WindowPrediction, rows: Iterable[int]
    ) -> Iterator[tuple[int, tuple[Passage, Passage]]]:
        """Each one's first word in the batch, and itself as written and in its own script."""
        for row in rows:
            language = self._files.manifest.languages[prediction.languages[row]]
            first = int(prediction.words.firsts[row])
            spelt, table = spell(texts[row], prediction.words, row, language), self._table(language)
            for *cuts, end in passages(spelt):
                own = tuple(spelt[cuts[0] : end])
                written = respelt = Passage(own, tuple([cut - cuts[0] for cut in cuts]))
                if table:
                    respelt = Passage(tuple(map(table.get, own, own)), written.cuts)
                yield first + cuts[0], (written, respelt)

    def _table(self, language: str) -> dict[str, str]:
        """From the Latin spellings of a romanised language's words to their own script."""
        name = self._files.manifest.word_tables.get(language)
        if name and name not in self._tables:
            cells = gzip.decompress(self._files.read(name)).decode().split()
            self._tables[name] = dict(zip(cells[::2], cells[1::2], strict=True))
        return self._tables[name] if name else {}


def _sequences(tokenizer: Tokenizer, readings: list[Reading], exits: int) -> Sequences:
    spelt = [reading.passage.words for reading in readings]
    first_words = [0, *accumulate(map(len, spelt))]
    ids, words, firsts, cuts, sources = [], [], [0], [], []
    for at, tokens in enumerate(tokenise(tokenizer, spelt)):
        count = -(-len(tokens.ids) // _MOST_TOKENS)
        firsts += [len(ids) + len(tokens.ids) * part // count for part in range(1, count + 1)]
        sources += [at] * count
        ids += tokens.ids
        words += map(first_words[at].__add__, tokens.words)
        cuts += map(first_words[at].__add__, readings[at].passage.cuts)
    lists = ids, words + first_words[-1:], firsts, cuts + first_words[-1:], sources, first_words
    ceilings = np.array([reading.ceilings for reading in readings], np.float32)
    return Sequences(
        *(np.array(own, np.int64) for own in lists), ceilings.reshape(len(readings), exits)
    )


def _pooled(by_passage: Floats, rows: Places, count: int) -> Floats:
    """Each text's states at unit length, which are 0 where it has no tokens."""
    states = np.zeros((count, by_passage.shape[1]), np.float32)
    np.add.at(states, rows, by_passage)
    states /= np.linalg.norm(states, axis=1, keepdims=True).clip(1e-12)
    return states
