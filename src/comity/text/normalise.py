"""Cut texts into normalised words: resolve markup, split, and drop what models pass over."""

from collections.abc import Sequence

from comity.text.markup.resolve import pack, resolve
from comity.text.placeholders import to_read
from comity.text.splitting import split
from comity.text.words import LINK, MENTION, Words

__all__ = ["LINK", "MENTION", "Words", "normalise"]


def normalise(texts: Sequence[str], placeholders: bool = False) -> Words:
    """The words that a reader sees, less the links and the mentions at either end of a text.

    With `placeholders`, each of those is a `LINK` or a `MENTION`, as other mentions always are.
    """
    packed = pack(texts)
    if visibles := resolve(texts, packed):
        packed = packed.replacing({row: visible.text for row, visible in visibles.items()})
    words, has_placeholders = split(packed)
    if not visibles and (placeholders or not has_placeholders):
        return words
    kept = to_read(words, visibles, placeholders)
    for row, visible in visibles.items():
        own = slice(words.firsts[row], words.firsts[row + 1])
        words.starts[own] = [visible.starts[start] for start in words.starts[own].tolist()]
        words.ends[own] = [visible.end(end - 1) for end in words.ends[own].tolist()]
    return words.only(kept)
