"""The lines of text in a picture, gathered from several views of it."""

import unicodedata
from collections import Counter
from itertools import groupby
from typing import NamedTuple

from PIL import Image

from comity.images import views
from comity.images.tesseract import Box, Word, check_script, packs_for, read_words

_LEGIBLE, _DOUBTFUL, _SURE = 0.5, 0.7, 0.8
_STRAY_PENALTY = 0.3
_NONSENSE, _SHORTEST_WRITING = 0.6, 8
# Each view, and whether Tesseract should look for columns and pictures in it.
_VIEWS = ((views.contrast, True), (views.outlined, False), (views.plain, False))


class _Line(NamedTuple):
    words: list[Word]
    box: Box
    reading: object  # The same for the lines of one run of Tesseract.


def read_paragraphs(
    grey: Image.Image, packs: list[str], any_script: bool
) -> tuple[list[list[Word]], bool]:
    """The paragraphs from the top down, and whether some writing was left unread.

    With `any_script`, writing in a script that `packs` cannot read is an error, where it is known.
    """
    found: list[_Line] = []
    flat, clearest = views.is_flat(grey), (0.0, grey)
    for make_view, layout in _VIEWS:
        view = make_view(grey)
        lines = _read(view, grey.size, packs, layout)
        scripts = Counter(_script(word) for word in _words(lines) if word.confidence >= _SURE)
        own = packs_for(max(filter(None, scripts), key=scripts.__getitem__, default=""), packs)
        if own and any(_strays(line.words) for line in lines):
            lines += _read(view, grey.size, own, layout)
        clearest = max(clearest, (_confidence(_words(lines)), view), key=lambda pair: pair[0])
        found = _without_overlaps(found + lines)
        small = all(word.box.height < views.tallest_letter(grey) for word in _words(found))
        legible = [line for line in found if _is_legible(line.words, flat)]
        if (
            _confidence(_words(found if flat else legible)) >= _SURE
            and small
            and (flat or not layout)
        ):
            break
    unread = flat and any(_is_nonsense(line.words) for line in found)
    if any_script and 0 < clearest[0] < (_SURE if flat else _DOUBTFUL):
        check_script(views.to_pgm(clearest[1]), packs, likely=unread and clearest[0] < _LEGIBLE)
    return _paragraphs(legible), unread


def _read(view: Image.Image, size: tuple[int, int], packs: list[str], layout: bool) -> list[_Line]:
    if len(set(view.getextrema())) == 1:
        return []
    scale, reading = (size[0] / view.width, size[1] / view.height), object()
    words = read_words(views.to_pgm(view), packs, layout)
    words = [word._replace(box=word.box.scaled(*scale)) for word in words]
    lines = (list(line) for _, line in groupby(words, lambda word: word.line))
    return [_Line(line, Box.around(word.box for word in line), reading) for line in lines]


def _without_overlaps(lines: list[_Line]) -> list[_Line]:
    """Where readings differ on a place, the one that is surest of the most letters wins."""
    best: list[_Line] = []
    for line in sorted(lines, key=lambda line: -_worth(line.words)):
        if not any(line.reading is not b.reading and line.box.overlaps(b.box) for b in best):
            best.append(line)
    return best


def _paragraphs(lines: list[_Line]) -> list[list[Word]]:
    paragraphs: list[list[_Line]] = []
    for line in sorted(lines, key=lambda line: line.box.top):
        above = next((one for one in reversed(paragraphs) if line.box.follows(one[-1].box)), None)
        if above:
            above.append(line)
        else:
            paragraphs.append([line])
    return [_words(paragraph) for paragraph in paragraphs]


def _worth(words: list[Word]) -> float:
    surety = sum(len(word.text) * (word.confidence - _LEGIBLE) for word in words)
    return surety - _STRAY_PENALTY * _strays(words)


def _strays(words: list[Word]) -> int:
    """Letters outside the main script. With several packs, `are` may be read as Cyrillic `аге`."""
    letters = Counter(_script(word) for word in words for _ in word.text)
    del letters[""]
    return letters.total() - max(letters.values(), default=0)


def _script(word: Word) -> str:
    letter = next(filter(str.isalpha, word.text), "")
    return letter and unicodedata.name(letter, "").partition(" ")[0].title()


def _is_legible(words: list[Word], flat: bool) -> bool:
    """The grain of a photograph reads as doubtful scraps of a letter or two."""
    whole = any(len(w.text) > 2 and _script(w) and w.confidence >= _LEGIBLE for w in words)
    if whole:
        return _confidence(words) >= (_LEGIBLE if flat else _DOUBTFUL)
    worded = flat or any(len(word.text) > 1 and _script(word) for word in words)
    return worded and _confidence(words) >= _SURE


def _is_nonsense(words: list[Word]) -> bool:
    length = sum(letter.isalnum() for word in words for letter in word.text)
    return length >= _SHORTEST_WRITING and _confidence(words) < _NONSENSE


def _confidence(words: list[Word]) -> float:
    each = [word.confidence for word in words for _ in word.text]
    return sum(each) / len(each) if each else 0


def _words(lines: list[_Line]) -> list[Word]:
    return [word for line in lines for word in line.words]
