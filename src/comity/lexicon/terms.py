"""Find a list's terms as whole words of normalised text, so that disguises do not hide them."""

from collections.abc import Sequence

import numpy as np
from ahocorasick_rs import AhoCorasick

from comity.arrays import Flags
from comity.errors import InputError
from comity.text.normalise import LINK, MENTION, Words, normalise


class Terms:
    """Words or phrases. One that ends in `*` also matches with any ending."""

    def __init__(self, terms: Sequence[str]) -> None:
        words = normalise([term.rstrip("*") for term in terms])
        patterns = []
        for index, term in enumerate(terms):
            parts = words.of_text(index)
            read = slice(words.firsts[index], words.firsts[index + 1])
            lost = parts and (term[: words.starts[read][0]] + term[words.ends[read][-1] :]).strip(
                " *#"
            )
            if not parts or lost or LINK in parts or MENTION in parts:
                raise InputError(
                    f"The term {term!r} cannot be matched: list words, phrases or emoji, "
                    "and not links, handles or signs"
                )
            endings = [""] if term.endswith("*") else [" ", "'s ", "* "]
            patterns += [f" {' '.join(parts)}{ending}" for ending in endings]
        self._matcher = AhoCorasick(patterns)

    def find(self, words: Words) -> Flags:
        """For each word, whether it is part of a term."""
        spaced = np.insert(words.codes, words.bounds, ord(" ")).tobytes().decode("utf-32-le")
        matches = np.array(self._matcher.find_matches_as_indexes(spaced, overlapping=True), int)
        starts, ends = matches.reshape(-1, 3)[:, 1], matches.reshape(-1, 3)[:, 2]
        spaces = words.bounds + np.arange(len(words.bounds))
        firsts, lasts = np.searchsorted(spaces, np.stack([starts, ends - 1]))
        lasts -= 1
        one_text = words.texts_of(firsts) == words.texts_of(lasts)
        found = np.zeros(len(words.starts), bool)
        for first, last in zip(firsts[one_text].tolist(), lasts[one_text].tolist(), strict=True):
            found[first : last + 1] = True
        return found
