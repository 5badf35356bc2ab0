"""Refusing a workbook that would fill memory, before Calamine loads it.

Calamine holds the rectangle around a sheet's cells, and a copy of a shared string for each use.
"""

import zipfile
from array import array
from collections.abc import Callable
from contextlib import suppress
from string import digits
from typing import IO
from xml.parsers import expat

from comity.errors import InputError
from comity.tables.source import is_too_sparse

MAX_UNPACKED_BYTES = 4 << 30
_FREE_CHARACTERS, _MOST_GROWTH = 64 << 20, 10


def check_workbook(stream: IO[bytes]) -> None:
    """Damage is left for Calamine to name."""
    with (
        suppress(zipfile.BadZipFile, RuntimeError, NotImplementedError),
        zipfile.ZipFile(stream) as book,
    ):
        parts = [part for part in book.infolist() if part.filename.lower().endswith(".xml")]
        unpacked = sum(part.file_size for part in parts)
        if unpacked > MAX_UNPACKED_BYTES:
            raise InputError("the workbook unpacks to over 4 GB; save it as CSV")
        survey = _Survey(_FREE_CHARACTERS + _MOST_GROWTH * unpacked)
        for part in sorted(parts, key=lambda part: "sharedstrings" not in part.filename.lower()):
            with book.open(part) as xml:
                survey.read(xml)
    stream.seek(0)


class _Survey:
    def __init__(self, most_characters: int) -> None:
        self._room = most_characters
        self._lengths = array("q")

    def read(self, xml: IO[bytes]) -> None:
        self._cells = self._row = self._column = 0
        self._top, self._left, self._bottom, self._right = 1 << 62, 1 << 62, 0, 0
        self._is_shared = False
        self._parser = expat.ParserCreate()
        self._parser.buffer_text = True
        self._parser.StartElementHandler = self._start
        try:
            self._parser.ParseFile(xml)
        except InputError:
            raise
        except (expat.ExpatError, ValueError, LookupError):
            pass
        area = (self._bottom - self._top + 1) * (self._right - self._left + 1)
        if self._cells and is_too_sparse(area, self._cells):
            raise InputError(
                f"a sheet has {self._cells:,} cells, but they reach to row {self._bottom:,} and "
                f"column {self._right:,}; delete the stray cells, or save it as CSV"
            )

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        name = tag.rpartition(":")[2]
        handler: Callable[[str], None] | None = None
        if name == "c":
            self._is_shared, self._column = attributes.get("t") == "s", self._column + 1
            if letters := (place := attributes.get("r", "")).rstrip(digits):
                self._row, self._column = int(place[len(letters) :]), 0
                for letter in letters[:8].upper():
                    self._column = 26 * self._column + ord(letter) - 64
        elif name in ("v", "is"):
            self._cells += 1
            self._top, self._bottom = min(self._top, self._row), max(self._bottom, self._row)
            self._left, self._right = min(self._left, self._column), max(self._right, self._column)
            handler = self._use if self._is_shared else None
        elif name == "row":
            self._row, self._column = int(attributes.get("r", self._row + 1)), 0
        elif name == "si":
            self._lengths.append(0)
        elif name == "t" and self._lengths and not self._row:
            handler = self._lengthen
        self._parser.CharacterDataHandler = handler

    def _lengthen(self, text: str) -> None:
        self._lengths[-1] += len(text)

    def _use(self, index: str) -> None:
        if index.strip():
            self._room -= self._lengths[int(index)]
        if self._room < 0:
            raise InputError(
                "the workbook repeats long texts so often that they would fill memory; "
                "save it as CSV"
            )
