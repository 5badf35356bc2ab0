"""Texts as a reader sees them, for code that works on strings and not on words."""

from collections.abc import Mapping, Sequence

import numpy as np

from comity.text.markup.resolve import pack, resolve
from comity.text.markup.visible import Edit, Visible
from comity.text.placeholders import to_read
from comity.text.splitting import split
from comity.text.words import Words

_ADDRESS_SIGNS = ("@", "/", "www.", ".com", ".org", ".net")


def bare(texts: Sequence[str]) -> dict[int, Visible]:
    """The texts that have markup or words that models pass over, without those, by their index."""
    found = resolve(texts)
    rows = [
        row
        for row, text in enumerate(texts)
        if row in found or any(map(text.lower().__contains__, _ADDRESS_SIGNS))
    ]
    if not rows:
        return found
    chosen = [found[row].text if row in found else texts[row] for row in rows]
    marked = {at: found[row] for at, row in enumerate(rows) if row in found}
    words, _ = split(pack(chosen))
    dropped = np.flatnonzero(~to_read(words, marked))
    cuts: dict[int, list[Edit]] = {at: [] for at in marked}
    columns = words.texts_of(dropped), words.starts[dropped], words.ends[dropped]
    for at, start, end in zip(*(column.tolist() for column in columns), strict=True):
        own = cuts.setdefault(at, [])
        done = own[-1].end if own else 0
        own.append(Edit(done + len(chosen[at][done:start].rstrip()), end))
    for at, own in cuts.items():
        visible = found[rows[at]] = found.get(rows[at]) or Visible(chosen[at])
        visible.apply(own)
        visible.apply([Edit(len(visible.text.rstrip()), len(visible.text))])
        visible.apply([Edit(0, len(visible.text) - len(visible.text.lstrip()))])
    return found


def strings(texts: Sequence[str], visibles: Mapping[int, Visible]) -> list[str]:
    """A string of a class with attributes keeps them."""
    shown = list(texts)
    for row, visible in visibles.items():
        shown[row] = with_attributes_of(texts[row], visible.text)
    return shown


def with_attributes_of(original: str, text: str) -> str:
    if attributes := getattr(original, "__dict__", None):
        text = str.__new__(type(original), text)
        vars(text).update(attributes)
    return text


def moved(words: Words, visibles: Mapping[int, Visible]) -> Words:
    """The words of the original texts, with their offsets in the visible ones."""
    if not visibles:
        return words
    starts, ends = words.starts.copy(), words.ends.copy()
    for row, visible in visibles.items():
        own = slice(words.firsts[row], words.firsts[row + 1])
        for offsets in starts, ends:
            offsets[own] = [*map(visible.index, offsets[own].tolist())]
    return words._replace(starts=starts, ends=ends)


def without_markup(texts: Sequence[str], words: Words) -> tuple[list[str], Words]:
    visibles = resolve(texts)
    return strings(texts, visibles), moved(words, visibles)
