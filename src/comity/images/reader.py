"""An image's words as a text, and the text's spans as boxes."""

import os
import sys
from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import asdict, dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from comity.errors import InputError, needs_extra
from comity.images.limits import MAX_IMAGE_BYTES
from comity.images.tesseract import Box, Word, choose_packs, read_words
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
            import_module("comity.images.pixels")
        self.packs = choose_packs([languages] if isinstance(languages, str) else languages)

    def check(self, image: bytes, detector: "Detector") -> ImageResult:
        from comity.images import pixels

        picture = pixels.decode(image)
        words = read_words(pixels.to_pgm(next(pixels.views(picture))), self.packs)
        text, starts = _join(words)
        result = detector.check(text)
        boxes = [
            _around(
                [
                    w.box
                    for w, at in zip(words, starts, strict=True)
                    if span.start - len(w.text) < at < span.end
                ]
            )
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


def _join(words: list[Word]) -> tuple[str, list[int]]:
    """The text, with a line for each paragraph, and where each word starts."""
    text, starts = "", []
    for index, word in enumerate(words):
        if index:
            text += " " if word.paragraph == words[index - 1].paragraph else "\n"
        starts.append(len(text))
        text += word.text
    return text, starts


def _around(boxes: list[Box]) -> Box:
    left, top = min(box.left for box in boxes), min(box.top for box in boxes)
    right = max(box.left + box.width for box in boxes)
    return Box(left, top, right - left, max(box.top + box.height for box in boxes) - top)
