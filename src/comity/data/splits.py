"""Give each row a part or a fold, so that no text is on two sides.

`copies` comes from `group_copies`. A split names each row's part, or gives it `LEFT_OUT`.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from comity.arrays import Doubles, Flags, Ints, Places
from comity.data.copies import group_copies
from comity.data.labelled import Labelled
from comity.errors import InputError
from comity.wording import setting

Parts = NDArray[np.str_]
Shares = Sequence[float]

PARTS = ("train", "val", "test")
LEFT_OUT = ""
USUAL_SHARES = (80, 10, 10)
CHRONOLOGICAL_SHARES = (60, 20, 20)
_NAMES = np.array([*PARTS, LEFT_OUT])


def hold_out(data: Labelled, seed: int = 0, share: float | None = None) -> Flags:
    """The rows to set aside: even by class and language, with all copies of a text on one side.

    The usual `share` is a fifth of a small table and a tenth of a large one. No more than 10,000
    distinct texts are held out that way.
    """
    groups = group_copies(data.texts)
    _, firsts, places = np.unique(groups, return_index=True, return_inverse=True)
    count = len(firsts)
    share = share or min(0.2, max(0.1, 500 / count), 10_000 / count)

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


def random_split(
    copies: Ints, strata: ArrayLike | None = None, *, shares: Shares = USUAL_SHARES, seed: int = 0
) -> Parts:
    """Each value of `strata`, such as a label, is shared out in the same proportions."""
    return _NAMES[_deal(copies, strata, _checked(shares), seed)]


def unbalanced_split(
    copies: Ints, abusive: Flags, *, ratio: float = 5, shares: Shares = USUAL_SHARES, seed: int = 0
) -> Parts:
    """A random split that keeps, in every part, one abusive row to `ratio` others."""
    if abusive.all() or not abusive.any() or not 0 < ratio < np.inf:
        raise InputError(
            "an unbalanced split needs abusive rows, other rows and a ratio above 0; "
            f"check {setting('positive')} and {setting('ratio')}"
        )
    parts = _deal(copies, abusive, _checked(shares), seed)
    order = np.random.default_rng(seed).permutation(len(parts))
    for part in range(len(PARTS)):
        rows = order[parts[order] == part]
        positives, others = rows[abusive[rows]], rows[~abusive[rows]]
        kept = max(1, min(len(positives), round(len(others) / ratio)))
        parts[positives[kept:]] = parts[others[max(1, round(kept * ratio)) :]] = -1
    return _NAMES[parts]


def chronological_split(
    copies: Ints, times: ArrayLike, *, shares: Shares = CHRONOLOGICAL_SHARES
) -> Parts:
    """The oldest rows train and the newest test. Rows of one instant stay together.

    Rows with no time (NaT or NaN) are left out, and so are copies of a text of an earlier part.
    """
    times = np.asarray(times)
    dated = np.flatnonzero(times == times)
    _, instants, sizes = np.unique(times[dated], return_inverse=True, return_counts=True)
    parts = np.full(len(times), -1, np.int32)
    parts[dated] = _cut(sizes, _checked(shares))[instants]
    order = dated[np.argsort(instants, kind="stable")]
    return _NAMES[_without_strays(parts, copies, order)]


def author_split(
    copies: Ints, authors: ArrayLike, *, shares: Shares = USUAL_SHARES, seed: int = 0
) -> Parts:
    """No author is in two parts. Of a text that is, only the first part's copies stay."""
    parts = _deal(_numbered(authors), None, _checked(shares), seed)
    return _NAMES[_without_strays(parts, copies, np.arange(len(parts)))]


def folds(copies: Ints, strata: ArrayLike | None = None, *, k: int = 5, seed: int = 0) -> Ints:
    """Each row's fold, from 0 to `k` - 1, stratified as in `random_split`."""
    if not 2 <= k <= len(np.unique(copies)):
        raise InputError(f"cannot make {k} folds: ask for 2 or more, and no more than the texts")
    units, sizes, groups = _shuffled_units(copies, strata, seed)
    order = np.concatenate([group[np.argsort(-sizes[group], kind="stable")] for group in groups])
    dealt = np.empty(len(sizes), np.int32)
    dealt[order] = np.arange(len(order)) % k
    return dealt[units]


def _checked(shares: Shares) -> Doubles:
    given = np.array(shares, float)
    if len(given) != len(PARTS) or not (np.isfinite(given) & (given >= 0)).all() or not given[0]:
        raise InputError("give the shares of train, val and test as three numbers, as in 80:10:10")
    given /= given.sum()
    return given


def _numbered(values: ArrayLike) -> Places:
    array = np.asarray(values)
    if array.dtype != object:
        return np.unique(array, return_inverse=True)[1]
    numbers: dict[object, int] = {}
    return np.array([numbers.setdefault(value, len(numbers)) for value in array], np.intp)


def _shuffled_units(
    together: ArrayLike, strata: ArrayLike | None, seed: int
) -> tuple[Places, Places, list[Places]]:
    """Each row's unit, each unit's size, and the units of each stratum in a random order."""
    _, firsts, units, sizes = np.unique(
        np.asarray(together), return_index=True, return_inverse=True, return_counts=True
    )
    kinds = np.zeros(len(sizes), np.intp) if strata is None else _numbered(strata)[firsts]
    order = np.lexsort((np.random.default_rng(seed).random(len(sizes)), kinds))
    return units, sizes, np.split(order, np.flatnonzero(np.diff(kinds[order])) + 1)


def _deal(together: ArrayLike, strata: ArrayLike | None, shares: Doubles, seed: int) -> Ints:
    units, sizes, groups = _shuffled_units(together, strata, seed)
    parts = np.empty(len(sizes), np.int32)
    for group in groups:
        # A unit that would swamp the smallest part goes first, and so into training.
        light = sizes[group] <= max(1, sizes[group].sum() * shares[shares > 0].min() / 2)
        order = group[np.argsort(np.where(light, 0, -sizes[group]), kind="stable")]
        parts[order] = _cut(sizes[order], shares)
    return parts[units]


def _cut(sizes: Places, shares: Doubles) -> Ints:
    """Cut a run of units into consecutive parts, none of them empty if there are units enough."""
    wanted = np.flatnonzero(shares)[: len(sizes)]
    ends = (sizes.cumsum() - sizes / 2).searchsorted(shares[wanted].cumsum() * sizes.sum())
    parts = np.zeros(len(sizes), np.int32)
    start = 0
    for place, part in enumerate(wanted):
        parts[start:] = part
        start = min(max(ends[place], start + 1), len(sizes) - (len(wanted) - place - 1))
    return parts


def _without_strays(parts: Ints, copies: Ints, order: Places) -> Ints:
    """Leave out each row whose text came first, in this order, in another part."""
    _, firsts, groups = np.unique(copies[order], return_index=True, return_inverse=True)
    parts[order[parts[order] != parts[order[firsts]][groups]]] = -1
    return parts
