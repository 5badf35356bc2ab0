"""An image's words as a text, and the text's spans as boxes."""

import os
import sys
from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import asdict, dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from comity.errors import InputError, needs_extra
from comity.images.limits import MAX_IMAGE_BYTES
from comity.images.tesseract import Box, choose_packs
from comity.text.captions import ImageColumn, TextWithPicture, captioned
from comity.types import Result, Span

if TYPE_CHECKING:
    from comity import Detector


@dataclass(frozen=True)
class ImageResult:
    """`result.text` is what was read. `boxes` and `frames` place each of `result.spans`.

    `unread` says that there seems to be more writing, which the verdict does not cover.
    """

    result: Result
    boxes: list[Box]
    frames: list[int]
    width: int
    height: int
    unread: bool

    def to_dict(self) -> dict[str, Any]:
        fields = asdict(self.result)
        for span, box, frame in zip(fields["spans"], self.boxes, self.frames, strict=True):
            span.update(box=box._asdict(), frame=frame)
        return fields | {"width": self.width, "height": self.height, "unread": self.unread}


class _Place(NamedTuple):
    """Where a word is, in the text and in the image."""

    start: int
    end: int
    box: Box
    frame: int


class Reading(NamedTuple):
    text: str
    places: list[_Place]
    size: tuple[int, int]
    unread: bool


class ImageReader:
    """Reads `languages`, given as tags or as Tesseract's names. Safe to share between threads.

    The default is every language of Comity's whose pack is installed.
    """

    def __init__(self, languages: str | Iterable[str] | None = None) -> None:
        with needs_extra("images", "Reading images"):
            import_module("comity.images.lines")
        self.packs = choose_packs([languages] if isinstance(languages, str) else languages)
        self._any_script = not languages

    def check(self, image: bytes, detector: "Detector", language: str | None = None) -> ImageResult:
        words, places, size, unread = self.read(image)
        text = words
        if columns := [name for name in detector.model.columns if isinstance(name, ImageColumn)]:
            text = TextWithPicture(captioned(words, ""))
            text.numbers = dict.fromkeys(columns, image)
        result = detector.check(text, language)
        result = replace(result, text=words, spans=result.spans if text == words else [])
        found = [_locate(span, places) for span in result.spans]
        boxes, frames = [box for box, _ in found], [frame for _, frame in found]
        return ImageResult(result, boxes, frames, *size, unread)

    def read(self, image: bytes) -> Reading:
        from comity.images.lines import read_paragraphs
        from comity.images.pixels import decode

        lines: list[str] = []
        places: list[_Place] = []
        sizes, unread = [], False
        for frame, picture in decode(image):
            paragraphs, more = read_paragraphs(picture, self.packs, self._any_script)
            earlier, unread = set(lines), unread or more
            sizes.append(picture.size)
            for words in paragraphs:
                if (line := " ".join(word.text for word in words)) not in earlier:
                    lines.append(line)
                    for word in words:
                        start = places[-1].end + 1 if places else 0
                        places.append(_Place(start, start + len(word.text), word.box, frame))
        return Reading("\n".join(lines), places, sizes[0], unread)


def load_image(path: str | os.PathLike[str]) -> bytes:
    """A file's bytes, or just enough of them to be refused. `-` is standard input."""
    try:
        with nullcontext(sys.stdin.buffer) if path == "-" else Path(path).open("rb") as file:
            return file.read(MAX_IMAGE_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}; check the path") from None


def _locate(span: Span, places: list[_Place]) -> tuple[Box, int]:
    """In the frame where it starts."""
    own = [place for place in places if place.start < span.end and span.start < place.end]
    return Box.around(place.box for place in own if place.frame == own[0].frame), own[0].frame
