"""The normalised words of a batch of texts, each with its place in the original."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from comity.arrays import Codes, Flags, Ints

MENTION, LINK = "@", "/"  # The placeholders.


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

    def only(self, kept: Flags) -> "Words":
        """The same texts, with only some of their words."""
        lengths = np.diff(self.bounds)
        return Words(
            self.codes[np.repeat(kept, lengths)],
            np.append(0, lengths[kept]).cumsum(dtype=np.int32),
            self.starts[kept],
            self.ends[kept],
            np.append(0, kept).cumsum(dtype=np.int32)[self.firsts],
        )

    def trimmed(self, count: int) -> "Words":
        """Without the room that a kernel left after the first `count` words."""
        return Words(
            self.codes[: self.bounds[count]],
            self.bounds[: count + 1],
            self.starts[:count],
            self.ends[:count],
            self.firsts,
        )


def _chained(bounds: tuple[Ints, ...]) -> Ints:
    return np.concatenate([[0], *map(np.diff, bounds)], dtype=np.int32).cumsum(dtype=np.int32)
