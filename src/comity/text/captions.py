"""Texts that come with a picture."""

import hashlib
import re
from pathlib import PurePath

_STAND_IN = re.compile("\ufffc[a-p]{16}")
_LETTERS = str.maketrans("0123456789", "ghijklmnop")


class ImageColumn(str):
    """Among the names of the columns that a model reads, one that holds pictures' paths."""


class TextWithPicture(str):
    """The words that were read in an image, with its bytes under a model's `ImageColumn`."""

    numbers: dict[ImageColumn, bytes]


def captioned(text: str, picture: object) -> str:
    """A blank text would be left out of training and score as clean, so a picture's gets a word.

    So does its own path, which is the text in a table that has no captions.
    """
    if not isinstance(picture, str):
        return text
    if text.strip() and PurePath(text.strip()).name != PurePath(picture).name:
        return text
    digest = hashlib.sha256(picture.encode(errors="replace")).hexdigest()
    return "\ufffc" + digest[:16].translate(_LETTERS)


def caption_of(text: str) -> str:
    """Without the word that `captioned` made up."""
    return "" if _STAND_IN.fullmatch(text) else text
