"""Run `char-cnn`, `word-cnn`, `bilstm` and `transformer`: a tokenizer, and a network in ONNX."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from tokenizers import Tokenizer

from comity.arrays import Floats
from comity.models.folder import TOKENIZER, Files
from comity.models.occlusion import Scorer
from comity.models.onnx import Session
from comity.models.passages import sentence
from comity.text.normalise import normalise

NETWORK, WINDOWS = "network.onnx", "windows.json"
UNKNOWN = 1  # The id of what a small network's vocabulary lacks.


def as_read(texts: Sequence[str], normalised: bool) -> Iterator[str]:
    if not normalised:  # A tokenizer refuses lone surrogates.
        return (text.encode(errors="replace").decode() for text in texts)
    words = normalise(texts)
    return (sentence(words.of_text(text)) for text in range(len(texts)))


@dataclass(frozen=True)
class WindowTokenizer:
    """Cuts texts into overlapping windows of `size` token ids or fewer, in training too.

    `opening` and `closing` are the ids that an encoder expects around each window.
    """

    tokenizer: Tokenizer
    size: int
    normalised: bool
    opening: Sequence[int] = ()
    closing: Sequence[int] = ()

    def __post_init__(self) -> None:
        self.tokenizer.no_padding()
        self.tokenizer.no_truncation()
        self.tokenizer.encode_special_tokens = True  # A typed "[SEP]" is only text.

    def __call__(self, texts: Sequence[str]) -> Iterator[list[list[int]]]:
        room = self.size - len(self.opening) - len(self.closing)
        for text in as_read(texts, self.normalised):
            ids = self.tokenizer.encode(text, add_special_tokens=False).ids
            last = max(len(ids) - room, 0)
            yield [
                [*self.opening, *ids[start : start + room], *self.closing] or [UNKNOWN]
                for start in (*range(0, last, room - room // 4), last)
            ]

    def files(self) -> dict[str, bytes]:
        fields = {name: value for name, value in vars(self).items() if name != "tokenizer"}
        return {TOKENIZER: self.tokenizer.to_str().encode(), WINDOWS: json.dumps(fields).encode()}


def windowing_of(files: Files) -> WindowTokenizer:
    return WindowTokenizer(
        Tokenizer.from_buffer(files.read(TOKENIZER)), **json.loads(files.read(WINDOWS))
    )


def load(files: Files) -> Scorer:
    windowing = windowing_of(files)
    network, manifest = Session(files.read(NETWORK)), files.manifest
    clean = manifest.outputs.index(manifest.clean_class) if manifest.clean_class else None

    def pool(windows: list[list[int]]) -> Floats:
        """The worst window decides; where no class is the clean one, the mean does."""
        logits = np.stack([network(ids) for ids in windows])
        if clean is not None:
            logits -= logits[:, [clean]]
        ordered = clean is not None or manifest.target != "multi-class"
        pooled: Floats = logits.max(axis=0) if ordered else logits.mean(axis=0)
        return pooled

    return lambda texts: np.stack([pool(windows) for windows in windowing(texts)])
