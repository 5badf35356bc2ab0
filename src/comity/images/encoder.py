"""The pictures beside texts, as a frozen encoder's vectors and as the words in them."""

import hashlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from comity.arrays import Floats
from comity.data.numbers import cells_of
from comity.errors import needs_extra, within
from comity.images.reader import ImageReader, load_image
from comity.models.folder import Files
from comity.models.onnx import Session
from comity.text.captions import ImageColumn, caption_of

IMAGE_ENCODER = "image-encoder.onnx"
_MOST_KEPT = 50_000
_KEPT: dict[tuple[object, ...], Any] = {}  # Training and experiments meet each picture many times.


class Pictures:
    def __init__(
        self, files: Files, column: str, side: int, ocr: bool, languages: Sequence[str]
    ) -> None:
        with needs_extra("images", "A model of pictures"):
            from comity.images.pixels import square
        self.column, self._side, self._square = ImageColumn(column), side, square
        self._reader = ImageReader(languages or None) if ocr else None
        self._network = Session(content := files.read(IMAGE_ENCODER))
        self._name = hashlib.sha256(content).digest()
        self._blank = np.zeros_like(self._network([0] * 3 * side**2))

    def __call__(self, texts: Sequence[str]) -> tuple[list[str], Floats]:
        """Each text with the words in its picture, and the picture's vector, or 0."""
        read, vectors = [], []
        for text, (picture,) in zip(texts, cells_of(texts, [self.column]), strict=True):
            words, vector = "", self._blank
            if isinstance(picture, bytes):  # From `ImageReader.check`, whose text is its words.
                vector = self._vector(picture)
            elif isinstance(picture, str):
                image = load_image(picture)
                with within(picture):
                    words, vector = self._seen(image)
            read.append(f"{caption_of(text)}\n{words}".strip())
            vectors.append(vector)
        return read, np.stack(vectors)

    def _seen(self, image: bytes) -> tuple[str, Floats]:
        if len(_KEPT) > _MOST_KEPT:
            _KEPT.clear()
        digest = hashlib.sha256(image).digest()
        if (vector := _KEPT.get(key := (digest, self._name))) is None:
            vector = _KEPT[key] = self._vector(image)
        if self._reader is None:
            return "", vector
        if (words := _KEPT.get(own := (digest, *self._reader.packs))) is None:
            words = _KEPT[own] = self._reader.read(image).text
        return words, vector

    def _vector(self, image: bytes) -> Floats:
        return self._network(list(self._square(image, self._side).tobytes()))
