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
from comity.models.passages import WordTokenizer, passages, sentence, spell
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
        self._tokenizer = WordTokenizer(Tokenizer.from_buffer(files.read(TOKENIZER)))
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
        found = list(self._passages(texts, prediction, rows))
        starts = np.array([start for start, _, _ in found], np.intp)
        owners = starts.searchsorted(places, "right") - 1
        limits = np.full((len(found), ceilings.shape[1]), NEVER, np.float32)
        np.minimum.at(limits, owners, ceilings[windows].clip(-NEVER))
        chosen = np.arange(len(found)) if states else np.unique(owners)

        distinct: dict[Passage, int] = {}
        readings = np.empty((2, len(chosen)), np.intp)  # As written, and in its own script.
        for column, (at, own) in enumerate(
            zip(chosen.tolist(), limits[chosen].tolist(), strict=True)
        ):
            _, cuts, spellings = found[at]
            read = [
                distinct.setdefault(Passage(s, cuts, tuple(own)), len(distinct)) for s in spellings
            ]
            readings[:, column] = read[0], read[-1]

        firsts = np.array([0, *accumulate(len(passage.words) for passage in distinct)])
        sequences, sources = self._tokenised(list(distinct), firsts.tolist(), ceilings.shape[1])
        by_word, sums = self._stages.read(sequences, to_the_end=states)
        owners, read_words = spread(starts[chosen], np.diff(firsts)[readings[0]])
        written, own_script = (firsts[readings] - starts[chosen])[:, owners] + read_words
        logits = np.full((len(words.starts), by_word.shape[1]), EMPTY_LOGIT, np.float32)
        logits[read_words] = (by_word[written] + by_word[own_script]) / 2
        worst = np.maximum.reduceat(logits[places, :-1], sizes.cumsum() - sizes)
        pooled = (
            _pooled(sums, sources, readings, words.texts_of(starts), len(texts)) if sums else None
        )
        return Encoded(worst, logits[:, -1], logits[:, 0], pooled)

    def _passages(
        self, texts: Sequence[str], prediction: WindowPrediction, rows: Iterable[int]
    ) -> Iterator[tuple[int, tuple[int, ...], list[tuple[str, ...]]]]:
        """Each one's first word in the batch, its cuts, and its words in each script."""
        firsts, languages = prediction.words.firsts.tolist(), prediction.languages.tolist()
        for row in rows:
            language = self._files.manifest.languages[languages[row]]
            spelt, table = spell(texts[row], prediction.words, row, language), self._table(language)
            for *cuts, end in passages(spelt):
                spellings = [written := tuple(spelt[cuts[0] : end])]
                if table:
                    spellings.append(tuple(map(table.get, written, written)))
                yield firsts[row] + cuts[0], tuple(cut - cuts[0] for cut in cuts), spellings

    def _tokenised(
        self, distinct: list[Passage], firsts: list[int], exits: int
    ) -> tuple[Sequences, list[int]]:
        """`firsts` has each passage's first word. Also gives the passage of each sequence."""
        ids, words, ends, cuts, sources = [], [], [0], [], []
        for at, (passage, first) in enumerate(zip(distinct, firsts, strict=False)):
            own_ids, own_words = self._tokenizer(passage.words, first)
            count = -(-len(own_ids) // _MOST_TOKENS)
            ends += [len(ids) + len(own_ids) * part // count for part in range(1, count + 1)]
            ids += own_ids
            words += own_words
            cuts += [first + cut for cut in passage.cuts]
            sources += [at] * count
        ceilings = np.array([distinct[at].ceilings for at in sources], np.float32)
        arrays = (
            np.array(own, np.int64) for own in (ids, words + firsts[-1:], ends, cuts + firsts[-1:])
        )
        return Sequences(*arrays, ceilings.reshape(len(sources), exits)), sources

    def _table(self, language: str) -> dict[str, str]:
        """From the Latin spellings of a romanised language's words to their own script."""
        name = self._files.manifest.word_tables.get(language)
        if name and name not in self._tables:
            cells = gzip.decompress(self._files.read(name)).decode().split()
            self._tables[name] = dict(zip(cells[::2], cells[1::2], strict=True))
        return self._tables[name] if name else {}


def _pooled(
    sums: dict[int, Floats], sources: list[int], readings: Places, rows: Places, count: int
) -> Floats:
    """Each text's states at unit length, which are 0 where it has no tokens."""
    by_passage = np.zeros((readings.max() + 1, len(sums[0])), np.float32)
    np.add.at(by_passage, sources, [sums[at] for at in range(len(sources))])
    states = np.zeros((count, by_passage.shape[1]), np.float32)
    np.add.at(states, rows, by_passage[readings].sum(axis=0))
    states /= np.linalg.norm(states, axis=1, keepdims=True).clip(1e-12)
    return states
