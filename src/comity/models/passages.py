"""The encoder's input: a text's words, spelt for it and cut into passages of whole sentences."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from tokenizers import Tokenizer

from comity.models.features import SENTENCE_ENDS
from comity.text.markup.resolve import resolve_one
from comity.text.normalise import LINK, MENTION, Words

LONGEST_PASSAGE = 64  # In words, punctuation included.
_SHORTEST_SENTENCE = 3
_ENDS = set(SENTENCE_ENDS)
# The normaliser drops accents and respells Cyrillic, but the encoder knows words as they are
# written. In English an accent is a disguise, and Serbian is best read in one plain alphabet.
_PLAIN_LANGUAGES = ("en", "sr")
_ONE_ALPHABET = re.compile("[a-zß-ÿā-žơưșțạ-ỹ']+|[а-џґ']+|[ά-ώ]+")
_STRETCHED = re.compile(r"(.)\1{2,}")
_SPACE_BEFORE_STOP = re.compile(r" (?=[.,?!])")
_UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]")


class Tokens(NamedTuple):
    """Without the token that opens a sequence. `words` says where each one begins."""

    ids: list[int]
    words: list[int]


def spell(text: str, words: Words, row: int, language: str) -> list[str]:
    """Each word of a text as the encoder reads it, which is "" for one that it passes over."""
    spelt, first = words.of_text(row), words.firsts[row]
    if (not text.isascii() or "&" in text) and not language.startswith(_PLAIN_LANGUAGES):
        visible = resolve_one(text)
        own = slice(first, first + len(spelt))
        places = zip(words.starts[own].tolist(), words.ends[own].tolist(), strict=True)
        for at, (start, end) in enumerate(places):
            written = visible.between(start, end) if visible else text[start:end]
            if not written.isascii():
                written = unicodedata.normalize("NFC", written).replace("İ", "i").lower()
                if _ONE_ALPHABET.fullmatch(written := written.replace("’", "'")):
                    spelt[at] = _STRETCHED.sub(r"\1", written)
    return ["" if word in (LINK, MENTION) else word for word in spelt]


def sentence_cuts(spelt: Sequence[str]) -> list[int]:
    """Where each sentence begins, and where the last ends. A fragment joins its neighbour."""
    cuts, count = [0], 0
    for at, word in enumerate(spelt, 1):
        count += bool(word)
        if word in _ENDS and count >= _SHORTEST_SENTENCE:
            cuts.append(at)
            count = 0
    if count < _SHORTEST_SENTENCE - 1 and len(cuts) > 1:
        cuts.pop()
    return [*cuts, len(spelt)]


def passages(spelt: Sequence[str]) -> Iterator[list[int]]:
    """The cuts of the sentences that are read together. A long sentence is read in pieces."""
    cuts = [0]
    for start, end in pairwise(sentence_cuts(spelt)):
        pieces = -(-(end - start) // LONGEST_PASSAGE)
        for piece in range(1, pieces + 1):
            cut = start + (end - start) * piece // pieces
            if cut - cuts[0] > LONGEST_PASSAGE:
                yield cuts
                cuts = cuts[-1:]
            cuts.append(cut)
    if cuts[1:]:
        yield cuts


def joined(spelt: Sequence[str]) -> list[str]:
    """Each word with the space that goes before it."""
    parts, unspaced = [], False
    for word in spelt:
        follows, unspaced = unspaced, bool(_UNSPACED.match(word)) if word else unspaced
        touching = not word or word in _ENDS or word == "," or (follows and unspaced)
        parts.append(word if touching else f" {word}")
    return parts


def sentence(words: Iterable[str]) -> str:
    """Normalised words as one string, for an encoder that was trained on those."""
    return _SPACE_BEFORE_STOP.sub("", " ".join(words))


def tokenise(tokenizer: Tokenizer, spelt: Sequence[str]) -> Tokens:
    """One passage at a time, since `encode_batch` starts threads that can hang a forked child."""
    parts = joined(spelt)
    encoding = tokenizer.encode("".join(parts), add_special_tokens=False)
    ends = list(accumulate(map(len, parts)))
    return Tokens(encoding.ids, [bisect_right(ends, at) for at, _ in encoding.offsets])
