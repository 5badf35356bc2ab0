"""Read word vectors in the text format of GloVe, fastText and word2vec."""

import gzip
import re
import zlib
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from comity.arrays import Floats
from comity.errors import InputError
from comity.train.neural.vocabulary import split

_HEADER = re.compile(rb"(?:\xef\xbb\xbf)?\s*\d+\s+\d+\s*")  # The counts of words and of numbers.
_CURE = "give a text file with a word and its numbers on each line, such as fastText's .vec"


def read_vectors(
    path: Path, wanted: Collection[str], others: int, normalised: bool
) -> dict[str, Floats]:
    """The vectors of the `wanted` words, and of the first `others` of the rest.

    The file's words are read as texts are. Of several that then look alike, the first counts.
    """
    vectors: dict[str, Floats] = {}
    entries = _entries(path)
    try:
        while chunk := list(islice(entries, 5000)):
            forms = split([word for word, _ in chunk], "word", normalised)
            for tokens, (_, numbers) in zip(forms, chunk, strict=True):
                if len(tokens) != 1 or (word := tokens[0]) in vectors:
                    continue
                if word in wanted or others > 0:
                    others -= word not in wanted
                    vectors[word] = np.array(numbers.split(), np.float32)
        if not np.isfinite(np.stack(list(vectors.values()))).all():
            raise ValueError
    except OSError as error:
        raise InputError(f"Cannot read {path} ({error.strerror or error}): {_CURE}") from error
    except (ValueError, EOFError, zlib.error) as error:
        raise InputError(f"{path} does not hold word vectors of one length: {_CURE}") from error
    if vectors.keys().isdisjoint(wanted):
        raise InputError(f"{path} has no word of the texts: give vectors for their language")
    return vectors


def _entries(path: Path) -> Iterator[tuple[str, bytes]]:
    width = 0
    with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
        for line in file:
            word, *rest = line.split(maxsplit=1) or [b""]
            if not rest or (not width and _HEADER.fullmatch(line)):
                continue
            numbers = rest[0].rstrip()
            width = width or len(numbers.split())
            if numbers.count(b" ") < width:  # Or else the word has spaces, as some of GloVe's do.
                yield word.decode("utf-8-sig", "replace"), numbers
