"""The `embedding` kind: a linear head on a text's vector, and on that of any picture."""

import json
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from comity.arrays import Floats
from comity.models.folder import WEIGHTS, Files
from comity.models.kinds.neural import NETWORK, windowing_of
from comity.models.loading import open_model
from comity.models.manifest import Manifest
from comity.models.onnx import Session
from comity.models.paragraphs import ParagraphVectors
from comity.models.weights import read_arrays
from comity.models.windowed import by_windows
from comity.text.normalise import normalise

PICTURES, CASCADE, CASCADE_FILE = "pictures.json", "cascade.json", "cascade.{}"
Embed = Callable[[Sequence[str]], Floats]


class Vectors:
    """A vector of unit length for each text, and one for each picture, or 0 where there is none."""

    def __init__(self, files: Files) -> None:
        self._embed = _embedder(files)
        self._pictures = None
        self.columns: tuple[str, ...] = ()
        if PICTURES in files.names:
            from comity.images.encoder import Pictures

            self._pictures = Pictures(files, **json.loads(files.read(PICTURES)))
            self.columns = (self._pictures.column,)

    def __call__(self, texts: Sequence[str]) -> tuple[Floats, Floats]:
        seen = np.zeros((len(texts), 0), np.float32)
        if self._pictures:
            texts, seen = self._pictures(texts)
        return _unit(self._embed(texts)), _unit(seen)


class Space(NamedTuple):
    """The mean of some vectors, and as rows the axes along which they vary most."""

    mean: Floats
    axes: Floats

    def centred(self, vectors: Floats) -> Floats:
        """A missing vector is an average one."""
        return np.where(vectors.any(axis=1, keepdims=True), vectors - self.mean, 0)


def joined(texts: Floats, pictures: Floats, text: Space, picture: Space) -> Floats:
    """Both vectors and their products, by which a linear head can learn what only a pair means."""
    texts, pictures = text.centred(texts), picture.centred(pictures)
    products = np.einsum("ni,nj->nij", texts @ text.axes.T, pictures @ picture.axes.T)
    return np.hstack([texts, pictures, products.reshape(len(texts), -1)])


class Embedding:
    def __init__(self, files: Files) -> None:
        arrays = read_arrays(files, WEIGHTS)
        self._vectors, self._head, self._bias = Vectors(files), arrays["head"], arrays["bias"]
        self._spaces = [
            Space(arrays[f"{side}_mean"], arrays[f"{side}_axes"]) for side in ("text", "picture")
        ]
        self.columns = self._vectors.columns

    def __call__(self, texts: Sequence[str]) -> Floats:
        logits: Floats = joined(*self._vectors(texts), *self._spaces) @ self._head + self._bias
        return logits


load = Embedding


def _embedder(files: Files) -> Embed:
    if CASCADE in files.names:
        return _states(files)
    return _sentences(files) if NETWORK in files.names else ParagraphVectors.open(files)


def _states(files: Files) -> Embed:
    manifest = Manifest.of(json.loads(files.read(CASCADE)))
    model = by_windows(open_model(Files(manifest, files.under(CASCADE_FILE.format("")))))
    model = model.with_effort("thorough").with_states()

    def embed(texts: Sequence[str]) -> Floats:
        batch = [*texts, "a"]  # A batch without a token would have no states.
        states = model.predict(batch, normalise(batch)).states
        assert states is not None
        return states[:-1]

    return embed


def _sentences(files: Files) -> Embed:
    windowing, network = windowing_of(files), Session(files.read(NETWORK))
    return lambda texts: np.stack(
        [np.mean([network(ids) for ids in windows], axis=0) for windows in windowing(texts)]
    )


def _unit(vectors: Floats) -> Floats:
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.asarray(vectors / np.maximum(lengths, 1e-12), np.float32)
