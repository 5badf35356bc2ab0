"""What a verdict rests on, and the one rule that gives it."""

from typing import NamedTuple

import numpy as np

from comity.arrays import Flags, Floats, Ints


class Grounds(NamedTuple):
    """A row for each text. `scores` are those without its allowed terms."""

    scores: Floats
    languages: Ints
    blocked: Flags

    def reached(self, cuts: Floats) -> Flags:
        """For each text and label. `cuts` are those of `Policy.cuts`."""
        return self.scores >= cuts.take(self.languages, axis=0)

    def flagged(self, cuts: Floats) -> Flags:
        return np.asarray(self.reached(cuts).any(axis=1) | self.blocked)
