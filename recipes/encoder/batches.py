"""Tokenised rows, and their packing into batches of one shape."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

START, PADDING, END = range(3)
SENTENCE, PASSAGE = 2, 3  # What a token is the last of.
LINE = 128  # Tokens.
_FILL = 0.95


class Lessons(NamedTuple):
    """The first four have a value for each token, and the others for each row."""

    ids: np.ndarray
    breaks: np.ndarray
    evidence: np.ndarray
    evidence_weights: np.ndarray
    lengths: np.ndarray
    targets: np.ndarray
    weights: np.ndarray
    repeats: np.ndarray  # How often it comes up, relative to the others.
    sources: np.ndarray
    languages: np.ndarray

    @classmethod
    def read(cls, paths: list[Path]) -> "Lessons":
        parts = [np.load(path) for path in paths]
        return cls(*(np.concatenate([part[name] for part in parts]) for name in cls._fields))


class Batch(NamedTuple):
    ids: Tensor
    places: Tensor
    inner: Tensor  # Where the rows' own tokens are. The next four follow those.
    sentences: Tensor
    shares: Tensor  # Of its sentence.
    evidence: Tensor
    evidence_weights: Tensor
    owners: Tensor  # Each sentence's place in `rows`.
    rows: Tensor
    targets: Tensor
    weights: Tensor
    sources: Tensor


def drawn(lessons: Lessons, tokens: int, seed: int) -> np.ndarray:
    """Shuffled rows that hold about so many tokens."""
    rng = np.random.default_rng(seed)
    repeats = lessons.repeats.astype(float)
    repeats *= tokens / (repeats @ lessons.lengths)
    counts = (repeats + rng.random(len(repeats))).astype(int)
    return rng.permutation(np.repeat(np.arange(len(counts)), counts))


class Batches(torch.utils.data.Dataset):
    """Each has the arrays of a `Batch`, and so many `lines`. The share `joined` is of the rows."""

    def __init__(self, lessons: Lessons, order: np.ndarray, lines: int, joined: float = 0) -> None:
        self.lessons, self.lines, self.joined = lessons, lines, joined
        self.firsts = np.append(0, lessons.lengths.cumsum(dtype=np.int64))
        order = order[lessons.lengths[order] > 0]
        steps = (lessons.lengths[order] + 2).cumsum(dtype=np.int64) // int(_FILL * lines * LINE)
        self.steps = np.split(order, np.flatnonzero(np.diff(steps)) + 1)

    def __len__(self) -> int:
        return len(self.steps)

    def __getitem__(self, step: int) -> tuple[np.ndarray, ...]:
        lessons, rows = self.lessons, self.steps[step]
        rows = rows[lessons.languages[rows].argsort(kind="stable")]
        sequences = self._sequences(rows, np.random.default_rng(step))
        shape, used = (self.lines, LINE), np.zeros(self.lines, int)
        ids, places, tokens, owners = (np.full(shape, fill) for fill in (PADDING, 0, -1, -1))
        for own, whose in sorted(sequences, key=lambda sequence: -len(sequence[0])):
            line = used.argmin()
            if (end := (start := used[line]) + len(own) + 2) <= LINE:
                tokens[line, start + 1 : end - 1], owners[line, start + 1 : end - 1] = own, whose
                ids[line, start], ids[line, end - 1] = START, END
                places[line, start:end], used[line] = np.arange(end - start), end
        inner = np.flatnonzero(tokens >= 0)
        tokens, owners = tokens.flat[inner], owners.flat[inner]
        ids.flat[inner] = lessons.ids[tokens]
        closes = lessons.breaks[tokens] >= SENTENCE
        sentences = closes.cumsum() - closes
        read, owners = np.unique(owners[closes], return_inverse=True)
        rows = rows[read]
        return (
            *(ids, places, inner, sentences),
            (1 / np.bincount(sentences)).astype(np.float32)[sentences],
            lessons.evidence[tokens].astype(np.float32),
            lessons.evidence_weights[tokens].astype(np.float32),
            *(owners, rows),
            lessons.targets[rows].astype(np.float32),
            lessons.weights[rows].astype(np.float32),
            lessons.sources[rows].astype(np.int64),
        )

    def _sequences(
        self, rows: np.ndarray, rng: np.random.Generator
    ) -> list[tuple[np.ndarray, ...]]:
        """The tokens that are read together, and the place in `rows` of each."""
        breaks, languages = self.lessons.breaks, self.lessons.languages[rows]
        sequences: list[tuple[np.ndarray, ...]] = []
        for at, row in enumerate(rows):
            whole = np.arange(self.firsts[row], self.firsts[row + 1])
            passages = np.split(whole, np.flatnonzero(breaks[whole[:-1]] == PASSAGE) + 1)
            follows = at > 0 and languages[at] == languages[at - 1] and len(passages) == 1
            for own in passages:
                sequence = own, np.full(len(own), at)
                fits = follows and len(sequences[-1][0]) + len(own) < 0.75 * LINE
                if fits and rng.random() < self.joined:
                    sequence = tuple(map(np.append, sequences.pop(), sequence))
                sequences.append(sequence)
        return sequences
