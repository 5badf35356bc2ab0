"""What counts as a copy: the same words, whatever the case, handles, links and punctuation."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from comity.arrays import Flags, Ints
from comity.text.normalise import LINK, MENTION, Words, normalise

NO_WORDS = 0
_BATCH = 20_000
_SIGNS = np.array([*map(ord, f'.,?!"{LINK}{MENTION}')], np.uint32)


def group_copies(texts: Sequence[str]) -> Ints:
    """A number for each text, shared by its copies. An empty text has `NO_WORDS`.

    Texts of nothing but handles, links and punctuation are copies of one another.
    """
    numbers: dict[bytes | None, int] = {None: NO_WORDS}
    groups: list[int] = []
    for at in range(0, len(texts), _BATCH):
        whole = normalise(texts[at : at + _BATCH], placeholders=True)
        words, sizes = without_signs(whole), np.diff(whole.firsts).tolist()
        for size, place in zip(sizes, pairwise(words.bounds[words.firsts].tolist()), strict=True):
            form = words.codes[slice(*place)].tobytes() if size else None
            groups.append(numbers.setdefault(form, len(numbers)))
    return np.array(groups, np.int32)


def have_copies(texts: Sequence[str], others: Sequence[str]) -> Flags:
    """Whether each text has a copy among the others."""
    own, theirs = np.split(group_copies([*texts, *others]), [len(texts)])
    return np.isin(own, theirs)


def without_signs(words: Words) -> Words:
    lone = np.diff(words.bounds) == 1
    return words.only(~(lone & np.isin(words.codes[words.bounds[:-1]], _SIGNS)))
