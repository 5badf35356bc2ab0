"""Hold out rows, evenly by class and language, with all copies of a text on one side."""

import numpy as np

from comity.arrays import Flags, Ints
from comity.evaluate.labelled import Labelled


def hold_out(data: Labelled, groups: Ints, seed: int) -> Flags:
    """A fifth of a small table and a tenth of a large one, but 10,000 distinct texts at most."""
    _, firsts, places = np.unique(groups, return_index=True, return_inverse=True)
    count = len(firsts)
    share = min(0.2, max(0.1, 500 / count), 10_000 / count)

    sides = np.c_[data.targets == 1, data.targets == 0]
    by_rarity = sides[:, np.argsort(sides.sum(axis=0), kind="stable")]
    strata = np.full(count, sides.shape[1])
    np.minimum.at(strata, places, by_rarity.argmax(axis=1))  # A text goes by its rarest label.
    languages = np.array(data.languages or [""] * len(groups))[firsts]

    order = np.lexsort((np.random.default_rng(seed).random(count), languages, strata))
    ranks = np.arange(count) - strata[order].searchsorted(strata[order])
    held = np.empty(count, bool)
    held[order] = np.floor((ranks + 1) * share + 0.5) > np.floor(ranks * share + 0.5)
    return held[places]
