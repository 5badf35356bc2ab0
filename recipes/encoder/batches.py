"""Tokenised rows, and their packing into batches of one shape."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

START, PADDING = range(2)
WORD, SENTENCE, PASSAGE = 1, 2, 3  # What a token is the last of.
LINE = 128  # Tokens.
JOINED = 0.2  # The share of rows read after another, so that no row can hide its neighbour.
SWAPPED, SPLICED, CROPPED = 0.27, 0.17, 0.08  # The shares of rows with each mutation.
_SWAPPED_TOKENS = 0.15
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
    inner: Tensor  # Where the rows' own tokens are. The next five follow those.
    swapped: Tensor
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
    """Each has the arrays of a `Batch`, and so many `lines`.

    `joined` and `mutated` make new texts of the rows. A mutated row loses its labels.
    """

    def __init__(
        self,
        lessons: Lessons,
        order: np.ndarray,
        lines: int,
        joined: bool = False,
        mutated: bool = False,
    ) -> None:
        self.lessons, self.lines, self.joined, self.mutated = lessons, lines, joined, mutated
        self.firsts = np.append(0, lessons.lengths.cumsum(dtype=np.int64))
        order = order[lessons.lengths[order] > 0]
        steps = (lessons.lengths[order] + 1).cumsum(dtype=np.int64) // int(_FILL * lines * LINE)
        self.steps = np.split(order, np.flatnonzero(np.diff(steps)) + 1)

    def __len__(self) -> int:
        return len(self.steps)

    def __getitem__(self, step: int) -> tuple[np.ndarray, ...]:
        lessons, rows, rng = self.lessons, self.steps[step], np.random.default_rng(step)
        rows = rows[lessons.languages[rows].argsort(kind="stable")]
        draws = rng.random(len(rows)) if self.mutated else np.ones(len(rows))
        sequences = self._sequences(rows, draws, rng)
        shape, used = (self.lines, LINE), np.zeros(self.lines, int)
        ids, places, tokens, owners = (np.full(shape, fill) for fill in (PADDING, 0, -1, -1))
        for own, whose in sorted(sequences, key=lambda sequence: -len(sequence[0])):
            line = used.argmin()
            if (end := (start := used[line]) + len(own) + 1) <= LINE:
                tokens[line, start + 1 : end], owners[line, start + 1 : end] = own, whose
                ids[line, start] = START
                places[line, start:end], used[line] = np.arange(end - start), end
        inner = np.flatnonzero(tokens >= 0)
        tokens, owners = tokens.flat[inner], owners.flat[inner]
        ids.flat[inner] = lessons.ids[tokens]
        closes = lessons.breaks[tokens] >= SENTENCE
        sentences = closes.cumsum() - closes
        read, by_sentence = np.unique(owners[closes], return_inverse=True)
        intact, rows = draws >= SWAPPED + SPLICED + CROPPED, rows[read]
        return (
            *(ids, places, inner),
            (draws < SWAPPED)[owners] & (rng.random(len(inner)) < _SWAPPED_TOKENS),
            sentences,
            (1 / np.bincount(sentences)).astype(np.float32)[sentences],
            lessons.evidence[tokens].astype(np.float32),
            lessons.evidence_weights[tokens].astype(np.float32) * intact[owners],
            *(by_sentence, rows),
            lessons.targets[rows].astype(np.float32),
            lessons.weights[rows].astype(np.float32) * intact[read],
            lessons.sources[rows].astype(np.int64),
        )

    def _sequences(
        self, rows: np.ndarray, draws: np.ndarray, rng: np.random.Generator
    ) -> list[tuple[np.ndarray, ...]]:
        """The tokens that are read together, and the place in `rows` of each.

        A cropped row loses its first words, and a spliced one takes the previous row's instead.
        """
        breaks, languages = self.lessons.breaks, self.lessons.languages[rows]
        sequences: list[tuple[np.ndarray, ...]] = []

        def between_words(tokens: np.ndarray) -> int:
            ends = np.flatnonzero(breaks[tokens[:-1]])
            return ends[rng.integers(len(ends))] + 1 if len(ends) else 0

        for at, row in enumerate(rows):
            whole = np.arange(self.firsts[row], self.firsts[row + 1])
            passages = np.split(whole, np.flatnonzero(breaks[whole[:-1]] == PASSAGE) + 1)
            follows = at > 0 and languages[at] == languages[at - 1]
            for own in passages:
                if SWAPPED <= draws[at] < SWAPPED + SPLICED + CROPPED:
                    own = own[between_words(own) :]
                    if follows and draws[at] < SWAPPED + SPLICED:
                        before = sequences[-1][0]
                        own = np.append(before[: between_words(before)], own)[1 - LINE :]
                sequence = own, np.full(len(own), at)
                fits = follows and len(sequences[-1][0]) + len(own) < 0.75 * LINE
                if self.joined and fits and len(passages) == 1 and rng.random() < JOINED:
                    sequence = tuple(map(np.append, sequences.pop(), sequence))
                sequences.append(sequence)
        return sequences
