"""Hits in word lists, lexicons and LIWC-format dictionaries."""

import io
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.sparse import coo_array

from comity.arrays import Longs
from comity.errors import InputError, within
from comity.lexicon.entries import Entry
from comity.lexicon.files import contents_of, read_lexicon
from comity.lexicon.matcher import Matcher
from comity.text.decoding import split_lines, text_blocks
from comity.types import FilePath
from comity.wording import renamed

NEAR = 3  # Words, on either side.
_ROW = 1 << 32  # A place is `row * _ROW + offset`, so that places sort in the order of reading.


class Term(NamedTuple):
    lemma: str
    categories: Sequence[str] = ()
    language: str = ""
    forms: Sequence[str] = ()


class WordList:
    """Counts hits by category. A hit is the same whichever of the list's terms match there."""

    def __init__(self, terms: Sequence[Term], distance: int = 0) -> None:
        self.terms = terms
        entries = [Entry(term.lemma, term.language, forms=tuple(term.forms)) for term in terms]
        self._matcher = Matcher(entries, distance=distance)
        skipped = set(self._matcher.skipped)
        self._signs: dict[str, list[int]] = {}  # Such as `:)`, which the matcher has no word for.
        for number, term in enumerate(terms):
            for form in skipped.intersection([term.lemma, *term.forms]):
                self._signs.setdefault(form.rstrip("*").lower() or form, []).append(number)
        self.categories = list(dict.fromkeys(name for term in terms for name in term.categories))
        self._members = np.array(
            [[True, *(name in term.categories for name in self.categories)] for term in terms]
        )

    def hits(
        self, texts: Sequence[str], words: pl.DataFrame, yous: pl.DataFrame
    ) -> tuple[Longs, Longs]:
        """Each text's hits, and those `NEAR` one of the `yous`, which are among its `words`.

        The first column is for the whole list, and the others are for its categories.
        """
        found, signs = self._matcher.find(texts), self._find_signs(texts)
        entries = np.concatenate([found.entries, signs[:, 1]])
        places = np.concatenate([found.texts * _ROW + found.starts, signs[:, 0]])
        places, hit = np.unique(places, return_inverse=True)
        shape = len(places), len(self.terms)
        matched = coo_array((np.ones(len(hit), bool), (hit, entries)), shape=shape)
        members, rows = matched.tocsr() @ self._members, places // _ROW

        # With room between the rows, no word is near one of another row.
        starts = _places(words)
        at = starts.searchsorted(places) + rows * 2 * NEAR
        others = starts.searchsorted(_places(yous)) + yous["row"].to_numpy() * 2 * NEAR
        others.sort()
        near = others.searchsorted(at + NEAR, "right") > others.searchsorted(at - NEAR)
        counts = np.zeros((2, len(texts), members.shape[1]), np.int64)
        np.add.at(counts[0], rows, members)
        np.add.at(counts[1], rows[near], members[near])
        return counts[0], counts[1]

    def _find_signs(self, texts: Sequence[str]) -> Longs:
        """The place and the term of each hit. A sign that ends in a letter must end a word."""
        longest_first = sorted(self._signs, key=len, reverse=True)
        pattern = "|".join(map(re.escape, longest_first))
        signs = re.compile(rf"(?!\B\w)(?!://)(?:{pattern})(?!(?<=\w)\w)", re.IGNORECASE)
        hits = [
            (row * _ROW + hit.start(), number)
            for row, text in enumerate(texts if pattern else ())
            for hit in signs.finditer(text)
            for number in self._signs.get(hit[0].lower(), ())
        ]
        return np.array(hits, np.int64).reshape(-1, 2)


def read_terms(path: FilePath, language: str | None) -> list[Term]:
    """A `.dic` file is in LIWC's format, and any other is read as `comity lexicon` reads it."""
    read = _read_liwc if Path(path).suffix.lower() == ".dic" else _read_lexicon
    with renamed(encoding=None):  # That setting names the table's encoding, and not a list's.
        terms = read(path, language)
    if not terms:
        raise InputError(f"{path} has no terms: list a word or phrase on each line")
    return terms


def _read_lexicon(path: FilePath, language: str | None) -> list[Term]:
    return [
        Term(each.lemma, each.categories, each.language, each.forms + each.irregular)
        for each in read_lexicon(path, language)
        if each.status != "rejected"
    ]


def _read_liwc(path: FilePath, language: str | None) -> list[Term]:
    stream = io.BytesIO(contents_of(Path(path)))
    with within(path):
        return _liwc(split_lines("".join(text_blocks(stream, None))), language or "")


def _liwc(lines: Sequence[str], language: str) -> list[Term]:
    """Numbered categories between two lines of `%`, then each term with its numbers."""
    marks = [number for number, line in enumerate(lines) if line.strip() == "%"]
    if len(marks) < 2:
        raise InputError("a LIWC dictionary lists its categories between two lines of %: add them")
    names, terms = {}, []
    for number, line in enumerate(map(str.strip, lines)):
        if not line or number <= marks[0] or number == marks[1]:
            continue
        if number < marks[1]:
            if not (category := re.match(r"(\d{1,9})\s+([^\s(]+)", line)):
                raise InputError(
                    f"line {number + 1:,} is no category: write it as 1, a tab, a name"
                )
            names[int(category[1])] = category[2]
            continue
        # Conditions on the words around, as in `like (02 134)125/464`, are not read.
        first, *rest = line.split()
        if first[0] in "(<" and re.search(r"\w", first) and re.search(r"[)>]", line):
            continue
        cells = [first, *(cell for cell in rest if not re.search(r"[(<>)]|\d/\d", cell))]
        size = next((at for at in range(1, len(cells)) if cells[at].isdecimal()), len(cells))
        if len(cells) <= len(rest) and size == len(cells):
            continue
        codes = [int(cell) if cell.isdecimal() and len(cell) < 10 else -1 for cell in cells[size:]]
        if not codes or not names.keys() >= set(codes):
            raise InputError(f"line {number + 1:,} names no listed category: give their numbers")
        terms.append(Term(" ".join(cells[:size]), [names[code] for code in codes], language))
    return terms


def _places(words: pl.DataFrame) -> Longs:
    return np.asarray(words["row"].to_numpy() * _ROW + words["start"].to_numpy())
