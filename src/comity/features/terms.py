"""The terms of word lists, lexicons and LIWC-format dictionaries."""

import io
import re
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from comity.errors import InputError, within
from comity.lexicon.files import contents_of, read_lexicon
from comity.text.decoding import split_lines, text_blocks
from comity.types import FilePath
from comity.wording import renamed


class Term(NamedTuple):
    lemma: str
    categories: Sequence[str] = ()
    language: str = ""
    forms: Sequence[str] = ()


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
    for at, line in enumerate(map(str.strip, lines)):
        if not line:
            continue
        if marks[0] < at < marks[1]:
            if not (category := re.match(r"(\d{1,9})\s+([^\s(]+)", line)):
                raise InputError(f"line {at + 1:,} is no category: write it as 1, a tab, a name")
            names[int(category[1])] = category[2]
        elif at > marks[1] and (entry := _liwc_entry(line)):
            term, codes = entry
            if not codes or not names.keys() >= set(codes):
                raise InputError(f"line {at + 1:,} names no listed category: give their numbers")
            terms.append(Term(term, [names[code] for code in codes], language))
    return terms


def _liwc_entry(line: str) -> tuple[str, list[int]] | None:
    """A term and its categories' numbers, or None where it counts only in some contexts.

    Conditions on the words around, as in `like (02 134)125/464`, are not read.
    """
    first, *rest = line.split()
    if first[0] in "(<" and re.search(r"\w", first) and re.search(r"[)>]", line):
        return None
    plain = [cell for cell in rest if not re.search(r"[(<>)]|\d/\d", cell)]
    words = list(takewhile(lambda cell: not cell.isdecimal(), plain))
    if not (numbers := plain[len(words) :]) and plain != rest:
        return None
    codes = [int(cell) if cell.isdecimal() and len(cell) < 10 else -1 for cell in numbers]
    return " ".join([first, *words]), codes
