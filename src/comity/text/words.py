"""The normalised words of a batch of texts, each with its place in the original."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from comity.arrays import Codes, Flags, Ints
from comity.kernels import inline, kernel

MENTION, LINK = "@", "/"  # The placeholders.
_AFTER_LETTERS = 0x40000  # Unicode has none from here on.
_IS_LETTER = np.strings.isalpha(np.arange(_AFTER_LETTERS + 1, dtype=np.uint32).view("U1"))


class Words(NamedTuple):
    """Word `w` is `codes[bounds[w]:bounds[w + 1]]`, read from `text[starts[w]:ends[w]]`.

    Text `t` holds the words from `firsts[t]` up to `firsts[t + 1]`.
    """

    codes: Codes
    bounds: Ints
    starts: Ints
    ends: Ints
    firsts: Ints

    @classmethod
    def joined(cls, parts: list["Words"]) -> "Words":
        codes, bounds, starts, ends, firsts = zip(*parts, strict=True)
        return cls(
            np.concatenate(codes),
            _chained(bounds),
            np.concatenate(starts),
            np.concatenate(ends),
            _chained(firsts),
        )

    def strings(self, first: int, last: int) -> list[str]:
        bounds = (self.bounds[first : last + 1] - self.bounds[first]).tolist()
        run = self.codes[self.bounds[first] : self.bounds[last]].tobytes().decode("utf-32-le")
        return [run[bounds[word] : bounds[word + 1]] for word in range(last - first)]

    def of_text(self, text: int) -> list[str]:
        return self.strings(self.firsts[text], self.firsts[text + 1])

    def texts_of(self, words: NDArray[np.intp]) -> NDArray[np.intp]:
        return self.firsts.searchsorted(words, "right") - 1

    def have_letters(self) -> Flags:
        """For each text. One without any is in no language."""
        return _have_letters(self.codes, self.bounds, self.firsts, _IS_LETTER)

    def only(self, kept: Flags) -> "Words":
        """The same texts, with only some of their words."""
        return self if kept.all() else Words(*_only(kept, *self))


@kernel
def _only(
    kept: Flags, codes: Codes, bounds: Ints, starts: Ints, ends: Ints, firsts: Ints
) -> tuple[Codes, Ints, Ints, Ints, Ints]:
    new_codes, new_bounds = np.empty_like(codes), np.empty_like(bounds)
    new_starts, new_ends, new_firsts = np.empty_like(starts), np.empty_like(ends), firsts.copy()
    count = gone = copied = 0  # The codes before `copied` are in place, less those `gone`.
    for text in range(1, len(firsts)):
        for word in range(np.uint64(firsts[text - 1]), np.uint64(firsts[text])):
            if kept[word]:
                to, count = np.uint64(count), count + 1
                new_bounds[to] = bounds[word] - gone
                new_starts[to], new_ends[to] = starts[word], ends[word]
            else:
                start, end = bounds[word], bounds[np.int64(word) + 1]
                _copy(codes[copied:start], new_codes[copied - gone :])
                gone, copied = gone + end - start, end
        new_firsts[text] = count
    _copy(codes[copied:], new_codes[copied - gone :])
    size = new_bounds[count] = bounds[-1] - gone
    return (
        new_codes[:size],
        new_bounds[: count + 1],
        new_starts[:count],
        new_ends[:count],
        new_firsts,
    )


@inline
def _copy(source: Codes, target: Codes) -> None:
    for at in range(len(source)):
        target[at] = source[at]


@kernel
def _have_letters(codes: Codes, bounds: Ints, firsts: Ints, is_letter: Flags) -> Flags:
    found = np.zeros(len(firsts) - 1, np.bool_)
    for text in range(len(found)):
        at, end = bounds[firsts[text]], bounds[firsts[text + 1]]
        while at < end and not is_letter[min(codes[at], _AFTER_LETTERS)]:
            at += 1
        found[text] = at < end
    return found


def _chained(bounds: tuple[Ints, ...]) -> Ints:
    return np.concatenate([[0], *map(np.diff, bounds)], dtype=np.int32).cumsum(dtype=np.int32)
