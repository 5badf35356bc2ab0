"""Where sentences end, by their punctuation."""

import re
from itertools import pairwise

SENTENCE_END = re.compile(r"""[.!?…।॥؟۔]["'”’»)\]]{0,3}\s+|[。！？]+[」』”]?\s*|\n\s*""")


def sentences_of(text: str) -> list[str]:
    cuts = 0, *(end.end() for end in SENTENCE_END.finditer(text)), len(text)
    return [text[start:end] for start, end in pairwise(cuts)]
