"""An image's words as a text, and the text's spans as boxes."""

import os
import sys
from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import asdict, dataclass
from importlib import import_module
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from comity.errors import InputError, needs_extra
from comity.images.limits import MAX_IMAGE_BYTES
from comity.images.tesseract import Box, Word, choose_packs
from comity.types import Result

if TYPE_CHECKING:
    from comity import Detector


@dataclass(frozen=True)
class ImageResult:
    """`result.text` is what was read, and `boxes` has a box for each of `result.spans`."""

    result: Result
    boxes: list[Box]
    width: int
    height: int

    def to_dict(self) -> dict[str, Any]:
        fields = asdict(self.result)
        for span, box in zip(fields["spans"], self.boxes, strict=True):
            span["box"] = box._asdict()
        return fields | {"width": self.width, "height": self.height}


class ImageReader:
    """Reads `languages`, given as tags or as Tesseract's names. Safe to share between threads.

    The default is every language of Comity's whose pack is installed.
    """

    def __init__(self, languages: str | Iterable[str] | None = None) -> None:
        with needs_extra("images", "Reading images"):
            import_module("comity.images.lines")
        self.packs = choose_packs([languages] if isinstance(languages, str) else languages)
        self._any_script = not languages

    def check(self, image: bytes, detector: "Detector") -> ImageResult:
        from comity.images.lines import read_paragraphs
        from comity.images.pixels import decode

        picture = decode(image)
        text, places = _join(read_paragraphs(picture, self.packs, self._any_script))
        result = detector.check(text)
        boxes = [
            Box.around(box for start, end, box in places if start < span.end and span.start < end)
            for span in result.spans
        ]
        return ImageResult(result, boxes, *picture.size)


def load_image(path: str | os.PathLike[str]) -> bytes:
    """A file's bytes, or just enough of them to be refused. `-` is standard input."""
    try:
        with nullcontext(sys.stdin.buffer) if path == "-" else Path(path).open("rb") as file:
            return file.read(MAX_IMAGE_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}; check the path") from None


def _join(paragraphs: list[list[Word]]) -> tuple[str, list[tuple[int, int, Box]]]:
    """The text, with a line for each paragraph, and each word's start, end and box."""
    places, start = [], 0
    for word in chain.from_iterable(paragraphs):
        places.append((start, start + len(word.text), word.box))
        start += len(word.text) + 1
    return "\n".join(" ".join(word.text for word in words) for words in paragraphs), places
