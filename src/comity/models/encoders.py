"""The pretrained encoders that a cascade sends its windows to."""

import gzip
from collections.abc import Iterable, Iterator, Sequence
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
        windows, wanted_words = spread(prediction.windows.starts[wanted], sizes)
        rows = range(len(texts)) if states else np.unique(words.texts_of(wanted_words)).tolist()
        found = dict(self._passages(texts, prediction, rows))
        starts, limits = _lowest(list(found), wanted_words, ceilings[windows], keep_all=states)

        distinct: dict[Reading, int] = {}
        numbers = [
            distinct.setdefault(Reading(passage, own), len(distinct))
            for start, own in zip(starts.tolist(), map(tuple, limits.tolist()), strict=True)
            for passage in found[start]
        ]
        pairs = np.array(numbers, np.intp).reshape(-1, 2).T
        sequences = _sequences(self._tokenizer, list(distinct), ceilings.shape[1])
        by_word, by_reading = self._stages.read(sequences, to_the_end=states)

        read_words, logits = _mean_of_pairs(by_word, sequences.first_words, pairs, starts)
        by_window = logits[read_words.searchsorted(wanted_words), :-1]
        evidence, sentences = np.full((2, len(words.starts)), EMPTY_LOGIT, np.float32)
        evidence[read_words], sentences[read_words] = logits[:, -1], logits[:, 0]
        encoded = Encoded(
            np.maximum.reduceat(by_window, sizes.cumsum() - sizes), evidence, sentences
        )
        if by_reading is None:
            return encoded
        by_passage = by_reading[pairs].sum(axis=0)
        return encoded._replace(states=_pooled(by_passage, words.texts_of(starts), len(texts)))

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


def _lowest(
    starts: list[int], words: Places, ceilings: Floats, keep_all: bool
) -> tuple[Places, Floats]:
    """The starts of the passages that hold any of the `words`, and the lowest of those ceilings."""
    firsts = np.array(starts, np.intp)
    holders = firsts.searchsorted(words, "right") - 1
    lowest = np.full((len(starts), ceilings.shape[1]), NEVER, np.float32)
    np.minimum.at(lowest, holders, ceilings)
    kept = slice(None) if keep_all else np.unique(holders)
    return firsts[kept], lowest[kept]


def _sequences(tokenizer: Tokenizer, readings: list[Reading], exits: int) -> Sequences:
    ids, words, cuts, sources = list[int](), list[int](), list[int](), list[int]()
    firsts, first_words = [0], [0]
    for number, (passage, _) in enumerate(readings):
        tokens, first = tokenise(tokenizer, passage.words), first_words[-1]
        parts = -(-len(tokens.ids) // _MOST_TOKENS)
        firsts += [len(ids) + len(tokens.ids) * part // parts for part in range(1, parts + 1)]
        sources += [number] * parts
        ids += tokens.ids
        words += [first + word for word in tokens.words]
        cuts += [first + cut for cut in passage.cuts]
        first_words.append(first + len(passage.words))
    return Sequences(
        ids=np.array(ids, np.int64),
        words=np.array([*words, first_words[-1]], np.intp),
        firsts=np.array(firsts, np.intp),
        cuts=np.array([*cuts, first_words[-1]], np.intp),
        passages=np.array(sources, np.intp),
        first_words=np.array(first_words, np.intp),
        ceilings=np.array([own for _, own in readings], np.float32).reshape(len(readings), exits),
    )


def _mean_of_pairs(
    by_word: Floats, first_words: Places, pairs: Places, starts: Places
) -> tuple[Places, Floats]:
    """The words of the passages at `starts`, and each one's mean logits over its two readings."""
    owners, words = spread(starts, np.diff(first_words)[pairs[0]])
    as_written, in_own_script = by_word[(first_words[pairs] - starts)[:, owners] + words]
    return words, (as_written + in_own_script) / 2


def _pooled(by_passage: Floats, rows: Places, count: int) -> Floats:
    """Each text's states at unit length, which are 0 where it has no tokens."""
    states = np.zeros((count, by_passage.shape[1]), np.float32)
    np.add.at(states, rows, by_passage)
    states /= np.linalg.norm(states, axis=1, keepdims=True).clip(1e-12)
    return states
