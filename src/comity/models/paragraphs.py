"""Infer paragraph vectors (PV-DBOW) for new texts.

Gensim trains them. Its own inference is random, and needs a pickle of its model.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import safetensors.numpy

from comity.arrays import Floats, Ints
from comity.kernels import kernel
from comity.models.folder import Files
from comity.models.weights import read_arrays
from comity.text.normalise import normalise

VOCABULARY, VECTORS = "vocabulary.json", "paragraphs.safetensors"
NEGATIVES = 5
_PASSES, _FEWEST_PASSES, _MOST_STEPS, _RATE = 40, 2, 20_000, 0.05


def words_of(texts: Sequence[str]) -> list[list[str]]:
    words = normalise(texts)
    return [words.of_text(text) for text in range(len(texts))]


@dataclass(frozen=True)
class ParagraphVectors:
    """A text's vector is fitted to tell its words' `outputs` from those of the words in `noise`."""

    numbers: dict[str, int]
    outputs: Floats
    noise: Ints

    @classmethod
    def open(cls, files: Files) -> Self:
        arrays = read_arrays(files, VECTORS)
        words = json.loads(files.read(VOCABULARY))
        outputs, noise = arrays["outputs"].astype(np.float32), arrays["noise"].astype(np.int32)
        shaped = (outputs.ndim, noise.ndim, len(outputs)) == (2, 1, len(words))
        if not (shaped and 0 <= noise.min() <= noise.max() < len(words)):  # The kernel checks none.
            raise files.damaged(VECTORS)
        return cls({word: number for number, word in enumerate(words)}, outputs, noise)

    def files(self) -> dict[str, bytes]:
        return {
            VOCABULARY: json.dumps(list(self.numbers)).encode(),
            VECTORS: safetensors.numpy.save({"outputs": self.outputs, "noise": self.noise}),
        }

    def __call__(self, texts: Sequence[str]) -> Floats:
        vectors = np.zeros((len(texts), self.outputs.shape[1]), np.float32)
        for vector, words in zip(vectors, words_of(texts), strict=True):
            if known := [self.numbers[word] for word in words if word in self.numbers]:
                passes = min(_PASSES, max(_MOST_STEPS // len(known), _FEWEST_PASSES))
                _infer(vector, np.array(known, np.int32), self.outputs, self.noise, passes)
        return vectors


@kernel
def _infer(vector: Floats, words: Ints, outputs: Floats, noise: Ints, passes: int) -> None:
    steps = passes * len(words)
    for step in range(steps):
        own, rate = words[step % len(words)], _RATE * (1 - step / steps)
        for draw in range(NEGATIVES + 1):
            word = noise[(step * NEGATIVES + draw) % len(noise)] if draw else own
            if draw and word == own:
                continue
            logit = np.float32(0)
            for at in range(len(vector)):
                logit += vector[at] * outputs[word, at]
            change = np.float32(rate * ((draw == 0) - 1 / (1 + np.exp(-np.maximum(logit, -30.0)))))
            for at in range(len(vector)):
                vector[at] += change * outputs[word, at]
