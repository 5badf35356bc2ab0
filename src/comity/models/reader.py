"""The second reader: a small pretrained encoder for the windows that are hard to judge."""

import re
from collections.abc import Iterable

import numpy as np
from tokenizers import Tokenizer

from comity.arrays import Floats
from comity.models.onnx import Encoder

_SPACE_BEFORE_STOP = re.compile(r" (?=[.,?!])")


def sentence(words: Iterable[str]) -> str:
    """Normalised words as the reader sees them, in training too."""
    return _SPACE_BEFORE_STOP.sub("", " ".join(words))


class Reader:
    def __init__(self, network: bytes, tokenizer: bytes) -> None:
        self._encoder, self._tokenizer = Encoder(network), Tokenizer.from_buffer(tokenizer)

    def read(self, windows: Iterable[list[str]]) -> Floats:
        """A row of logits for each window."""
        sentences = list(map(sentence, windows))
        read = {each: self._encoder(self._tokenizer.encode(each).ids) for each in set(sentences)}
        return np.stack([read[each] for each in sentences])
