"""Cut long texts up for the libraries whose time or memory grows faster than a text."""

import re
from collections.abc import Sequence


def pieces_of(texts: Sequence[str], longest: int) -> tuple[list[int], list[str]]:
    """Pieces of up to `longest` characters, cut at spaces where there are any, and their rows."""
    piece = re.compile(rf"\S.{{0,{longest - 1}}}(?=\s|\Z)|\S{{1,{longest}}}", re.DOTALL)
    found = [(row, each) for row, text in enumerate(texts) for each in piece.findall(text)]
    return [row for row, _ in found], [each for _, each in found]
