"""Tokenised rows, and their packing into batches of one shape."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

START, PADDING, END = range(3)
WORD, SENTENCE, PASSAGE = 1, 2, 3  # What a token is the last of.
LINES, LINE = 128, 128  # A batch's shape, in tokens.
JOINED = 0.2  # The share of rows read after another, so that no row can hide its neighbour.
SWAPPED, SPLICED, CROPPED = 0.25, 0.15, 0.08  # Shares of rows, where a teacher can label them.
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
    """`joined` and `mutated` make new texts of the rows. A mutated row loses its labels."""

    def __init__(
        self, lessons: Lessons, order: np.ndarray, joined: bool = False, mutated: bool = False
    ) -> None:
        self.lessons, self.joined, self.mutated = lessons, joined, mutated
        self.firsts = np.append(0, lessons.lengths.cumsum(dtype=np.int64))
        order = order[lessons.lengths[order] > 0]
        steps = (lessons.lengths[order] + 2).cumsum(dtype=np.int64) // int(_FILL * LINES * LINE)
        self.steps = np.split(order, np.flatnonzero(np.diff(steps)) + 1)

    def __len__(self) -> int:
        return len(self.steps)

    def __getitem__(self, step: int) -> Batch:
        lessons, rng, rows = self.lessons, np.random.default_rng(step), self.steps[step]
        rows = rows[lessons.languages[rows].argsort(kind="stable")]
        fates = rng.random(len(rows)) if self.mutated else np.ones(len(rows))
        ids, places = np.full((LINES, LINE), PADDING), np.zeros((LINES, LINE), np.int64)
        tokens, owners = np.full((2, LINES, LINE), -1)
        used = np.zeros(LINES, int)
        for own, whose in sorted(self._sequences(rows, fates, rng), key=lambda s: -len(s[0])):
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
        read, by_sentence = np.unique(owners[closes], return_inverse=True)
        intact, rows = fates >= SWAPPED + SPLICED + CROPPED, rows[read]
        batch = (
            *(ids, places, inner),
            (fates < SWAPPED)[owners] & (rng.random(len(inner)) < _SWAPPED_TOKENS),
            sentences,
            (1 / np.bincount(sentences)).astype(np.float32)[sentences],
            lessons.evidence[tokens].astype(np.float32),
            lessons.evidence_weights[tokens].astype(np.float32) * intact[owners],
            *(by_sentence, rows),
            lessons.targets[rows].astype(np.float32),
            lessons.weights[rows].astype(np.float32) * intact[read],
            lessons.sources[rows].astype(np.int64),
        )
        return Batch(*map(torch.from_numpy, batch))

    def _sequences(
        self, rows: np.ndarray, fates: np.ndarray, rng: np.random.Generator
    ) -> list[tuple[np.ndarray, np.ndarray]]:
        """The tokens that are read together, and the row of each."""
        breaks, languages = self.lessons.breaks, self.lessons.languages[rows]
        sequences: list[tuple[np.ndarray, np.ndarray]] = []

        def cut(tokens: np.ndarray) -> int:
            ends = np.flatnonzero(breaks[tokens[:-1]])
            return ends[rng.integers(len(ends))] + 1 if len(ends) else 0

        for at, row in enumerate(rows):
            whole = np.arange(self.firsts[row], self.firsts[row + 1])
            passages = np.split(whole, np.flatnonzero(breaks[whole[:-1]] == PASSAGE) + 1)
            follows = at > 0 and languages[at] == languages[at - 1]
            for own in passages:
                if SWAPPED <= fates[at] < SWAPPED + SPLICED + CROPPED:
                    own = own[cut(own) :]
                    if follows and fates[at] < SWAPPED + SPLICED:
                        before = sequences[-1][0]
                        own = np.append(before[: cut(before)], own)[2 - LINE :]
                sequence = own, np.full(len(own), at)
                fits = follows and len(sequences[-1][0]) + len(own) < 0.75 * LINE
                if self.joined and fits and len(passages) == 1 and rng.random() < JOINED:
                    sequence = tuple(map(np.append, sequences.pop(), sequence))
                sequences.append(sequence)
        return sequences
