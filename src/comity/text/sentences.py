"""Where sentences end, by their punctuation."""

import re
from itertools import pairwise

SENTENCE_END = re.compile(r"""[.!?…।॥؟۔]["'”’»)\]]{0,3}\s+|[。！？]+[」』”]?\s*|\n\s*""")
_CONTEXT = 200  # The most characters on either side of a stretch.


def sentences_of(text: str) -> list[str]:
    cuts = 0, *(end.end() for end in SENTENCE_END.finditer(text)), len(text)
    return [text[start:end] for start, end in pairwise(cuts)]


def sentence_around(text: str, start: int, end: int) -> tuple[int, int]:
    """Where the sentence that holds `text[start:end]` starts and ends."""
    left, right = max(0, start - _CONTEXT), min(len(text), end + _CONTEXT)
    left = max((found.end() for found in SENTENCE_END.finditer(text, left, start)), default=left)
    found = SENTENCE_END.search(text, end, right)
    return left, found.end() if found else right
