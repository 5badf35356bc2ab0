"""The pretrained encoders that a cascade sends its windows to."""

import gzip
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from comity.arrays import Flags, Floats, Places, spread
from comity.kernels import kernel
from comity.models.folder import ENCODER, LATER_LAYERS, TOKENIZER, WINDOW_ENCODER, Files
from comity.models.manifest import NEVER
from comity.models.network import EMPTY_LOGIT
from comity.models.onnx import Session
from comity.models.passages import Tokens, passages, sentence, spell, tokenise
from comity.models.windowed import WindowPrediction

_START, _END = 0, 2
_MOST_TOKENS = 256  # In one sequence. Only a passage of very long or garbled words has more.
_GROUP_TOKENS = 4096  # Whose states are held at once, between the first layers and the later.


class Encoded(NamedTuple):
    logits: Floats  # A row for each window that was wanted.
    evidence: Floats | None = None  # A logit for each word of the batch.
    sentences: Floats | None = None  # For each word, its sentence's logit of the first output.
    states: Floats | None = None  # For each text, its tokens' mean last state, at unit length.


class Passage(NamedTuple):
    words: tuple[str, ...]
    cuts: tuple[int, ...]  # Where each sentence begins, and where the last ends.
    language: str
    ceiling: float


class Encoder(Protocol):
    def read(
        self,
        texts: Sequence[str],
        prediction: WindowPrediction,
        wanted: Flags,
        ceilings: Floats,
        states: bool = False,
    ) -> Encoded:
        """It may stop early where its first logit is under a wanted window's ceiling.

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

    The network gives each token a logit for each output, and one as evidence. A sentence's odds
    are the mean of its tokens' odds, and a window scores as the worst sentence that it touches.
    The first layers have logits of their own, and what they clear the later ones do not read.
    """

    def __init__(self, files: Files) -> None:
        self._files, self._first = files, Session(files.read(ENCODER))
        self._later = Session(files.read(LATER_LAYERS)) if LATER_LAYERS in files.names else None
        self._tokenizer = Tokenizer.from_buffer(files.read(TOKENIZER))
        self._width, self._tables = len(files.manifest.outputs) + 1, dict[str, dict[str, str]]()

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
        limits = np.full(len(words.starts), np.inf, np.float32)
        np.minimum.at(limits, places, ceilings[windows])
        rows = range(len(texts)) if states else np.unique(words.texts_of(places)).tolist()
        found: dict[Passage, list[tuple[int, int]]] = defaultdict(list)  # Its text and first word.
        for row in rows:
            language = self._files.manifest.languages[prediction.languages[row]]
            spelt, first = spell(texts[row], words, row, language), int(words.firsts[row])
            for cuts in passages(spelt):
                start, end = cuts[0], cuts[-1]
                if (limit := limits[first + start : first + end].min()) < np.inf or states:
                    inner = tuple(cut - start for cut in cuts)
                    passage = Passage(tuple(spelt[start:end]), inner, language, limit)
                    found[passage].append((row, first + start))

        readings = {passage: self._in_each_script(passage) for passage in found}
        parts = [part for own in readings.values() for each in own for part in each.parts()]
        logits = np.full((len(limits), self._width), EMPTY_LOGIT, np.float32)
        for group in _groups(parts):
            self._score(group, states)
        for passage, scripts in readings.items():
            mean = sum(each.logits for each in scripts) / len(scripts)
            for _, first in found[passage]:
                logits[first : first + len(passage.words)] = mean
        worst = np.maximum.reduceat(logits[places, :-1], sizes.cumsum() - sizes)
        pooled = _pooled(readings, found, len(texts)) if states and parts else None
        return Encoded(worst, logits[:, -1], logits[:, 0], pooled)

    def _in_each_script(self, passage: Passage) -> list["_Reading"]:
        spellings = {passage.words: None}
        if table := self._table(passage.language):
            spellings[tuple(table.get(word, word) for word in passage.words)] = None
        return [_Reading(passage, tokenise(self._tokenizer, own), self._width) for own in spellings]

    def _score(self, parts: list["_Part"], states: bool) -> None:
        """All pass the first layers before any the later, so that the cache holds their weights."""
        deeper = []
        early = _each(self._first, [np.array(part.ids, np.int64) for part in parts])
        for part, (logits, hidden) in zip(parts, early, strict=True):
            kept = part.keep(logits, part.reading.ceiling if self._later else NEVER)
            if states or not kept:
                deeper.append((part, kept, logits, hidden))
        read = [outputs for _, _, *outputs in deeper]
        if self._later:
            read = _each(self._later, [hidden for _, hidden in read])
        for (part, kept, *_), (logits, hidden) in zip(deeper, read, strict=True):
            if not kept:
                part.keep(logits, NEVER)
            if states:
                part.reading.states.append(hidden.sum(axis=0))

    def _table(self, language: str) -> dict[str, str]:
        """From the Latin spellings of a romanised language's words to their own script."""
        name = self._files.manifest.word_tables.get(language)
        if name and name not in self._tables:
            cells = gzip.decompress(self._files.read(name)).decode().split()
            self._tables[name] = dict(zip(cells[::2], cells[1::2], strict=True))
        return self._tables[name] if name else {}


class _Reading:
    """A passage in one script. `logits` has each word's sentence's, and last its own evidence."""

    def __init__(self, passage: Passage, tokens: Tokens, width: int) -> None:
        self.tokens, self.cuts = tokens, np.array(passage.cuts)
        self.ceiling = min(max(float(passage.ceiling), -NEVER), NEVER)  # Finite, for the kernel.
        self.logits = np.full((len(passage.words), width), EMPTY_LOGIT, np.float32)
        self.states: list[Floats] = []

    def parts(self) -> Iterator["_Part"]:
        ids, words = self.tokens.ids, np.append(self.tokens.words, len(self.logits))
        count = -(-len(ids) // _MOST_TOKENS)
        for part in range(count):
            start, end = len(ids) * part // count, len(ids) * (part + 1) // count
            yield _Part(self, [_START, *ids[start:end], _END], words[start : end + 1])


class _Part(NamedTuple):
    """One sequence for the network, which is nearly always all of its reading."""

    reading: _Reading
    ids: list[int]
    words: Places  # Where each token begins, and where the last ends.

    def keep(self, by_token: Floats, ceiling: float) -> bool:
        reading = self.reading
        return _by_word(by_token[1:-1], self.words, reading.cuts, ceiling, reading.logits)


@kernel
def _by_word(
    by_token: Floats, owners: Places, cuts: Places, ceiling: float, logits: Floats
) -> bool:
    """Raise each word's `logits`, if every sentence's first is under `ceiling`, and say if so."""
    evidence, last = by_token.shape[1] - 1, 0
    means = np.full((len(cuts) - 1, evidence), EMPTY_LOGIT, np.float32)
    for cut in range(len(means)):
        first = last
        while last < len(by_token) and owners[last] < cuts[cut + 1]:
            last += 1
        for output in range(evidence if last > first else 0):
            odds = 0.0
            for token in range(first, last):
                odds += np.exp(np.float64(by_token[token, output]))
            means[cut, output] = np.log(odds / (last - first))
            if max(means[cut, 0], EMPTY_LOGIT) >= ceiling:
                return False
    for cut, output in np.ndindex(means.shape):
        for word in range(cuts[cut], cuts[cut + 1]):
            logits[word, output] = max(logits[word, output], means[cut, output])
    for token in range(len(by_token)):
        # A token may cover several characters of a script that has no spaces.
        end = max(owners[token + 1], owners[token] + 1)
        for word in range(owners[token], min(end, len(logits))):
            logits[word, evidence] = max(logits[word, evidence], by_token[token, evidence])
    return True


def _groups(parts: list[_Part]) -> Iterator[list[_Part]]:
    """In order of length."""
    group, tokens = list[_Part](), 0
    for part in sorted(parts, key=lambda part: len(part.ids)):
        if (tokens := tokens + len(part.ids)) > _GROUP_TOKENS:
            yield group
            group, tokens = [], len(part.ids)
        group.append(part)
    yield group


def _each(session: Session, sequences: list[NDArray[Any]]) -> list[list[Floats]]:
    """Each one's outputs. Equally long ones need no padding, and so none affects another."""
    batches = (session.run(np.stack(list(alike))) for _, alike in groupby(sequences, len))
    return [list(own) for outputs in batches for own in zip(*outputs, strict=True)]


def _pooled(
    readings: dict[Passage, list[_Reading]], places: dict[Passage, list[tuple[int, int]]], rows: int
) -> Floats:
    """Each text's states at unit length, which are 0 where it has no tokens."""
    pairs = [
        (row, part)
        for passage, scripts in readings.items()
        for row, _ in places[passage]
        for each in scripts
        for part in each.states
    ]
    states = np.zeros((rows, len(pairs[0][1])), np.float32)
    for row, part in pairs:
        states[row] += part
    states /= np.linalg.norm(states, axis=1, keepdims=True).clip(1e-12)
    return states
