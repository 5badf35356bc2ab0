"""Agreement beyond chance, each figure with its 95% interval or the reason that it has none.

Fleiss' kappa in statsmodels and alpha in NLTK have no intervals, and a bootstrap around them takes
seconds to minutes where `pooled` takes a hundredth of one. The tests hold it to both.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import sparse
from statsmodels.stats.inter_rater import cohens_kappa

from comity.arrays import Doubles, Places

Level = Literal["nominal", "ordinal", "interval"]

NO_OVERLAP = "no item has two ratings"
_ONE_LABEL = "every rating has the same label, so chance explains all the agreement"
_RESAMPLES, _FEWEST_RESAMPLES, _MOST_CELLS = 1000, 200, 10_000_000


@dataclass(frozen=True)
class Figure:
    value: float | None
    interval: tuple[float, float] | None = None
    reason: str | None = None


def cohen(one: Places, other: Places) -> Figure:
    """Two annotators' labels of the same items. The interval is the large-sample one."""
    labels, codes = np.unique(np.stack([one, other]), return_inverse=True)
    if len(labels) < 2:
        return Figure(None, reason=_ONE_LABEL)
    table = np.zeros((len(labels), len(labels)))
    np.add.at(table, tuple(codes.reshape(2, -1)), 1)
    with np.errstate(all="ignore"):
        result = cohens_kappa(table)
    low, high = max(float(result.kappa_low), -1.0), min(float(result.kappa_upp), 1.0)
    return Figure(float(result.kappa), (low, high) if high - low > 1e-6 else None)


def pooled(
    counts: sparse.csr_array, level: Level = "nominal", values: Doubles | None = None
) -> dict[str, Figure]:
    """Raw agreement, Fleiss' kappa and Krippendorff's alpha, with a bootstrap over the items.

    `counts` has a row for each item of two ratings or more, and a column for each label.
    `values` puts the labels on a scale, for a `level` other than nominal.
    """
    names = ("raw_agreement", "fleiss_kappa", "krippendorff_alpha")
    if not counts.shape[0]:
        return dict.fromkeys(names, Figure(None, reason=NO_OVERLAP))
    counts, weights = _resampled(counts)
    sizes, totals = counts.sum(axis=1), weights @ counts
    ratings = totals.sum(axis=1)
    unlike = (sizes**2 - (counts * counts).sum(axis=1)) / (sizes - 1)
    by_chance = ratings**2 - (totals**2).sum(axis=1)
    raw = 1 - weights @ (unlike / sizes) / weights.sum(axis=1)
    with np.errstate(all="ignore"):
        fleiss = 1 - (1 - raw) * ratings**2 / np.where(by_chance > 0, by_chance, np.nan)
        varied = by_chance > 0
        if values is not None:
            if level == "ordinal":  # Krippendorff's distance is the one between mid-ranks.
                order = np.argsort(values)
                values = (totals[0, order].cumsum() - totals[0, order] / 2)[np.argsort(order)]
            values = values - totals[0] @ values / ratings[0]
            unlike = (sizes * (counts @ values**2) - (counts @ values) ** 2) / (sizes - 1)
            by_chance = ratings * (totals @ values**2) - (totals @ values) ** 2
        alpha = np.where(varied, 1 - (ratings - 1) * (weights @ unlike) / by_chance, np.nan)
    figures = dict(zip(names, map(_figure, (raw, fleiss, alpha)), strict=True))
    if sizes.min() != sizes.max():
        reason = (
            f"items have from {sizes.min():.0f} to {sizes.max():.0f} ratings, and it needs the "
            "same number for each; Krippendorff's alpha does not"
        )
        figures["fleiss_kappa"] = Figure(None, reason=reason)
    return figures


def _resampled(counts: sparse.csr_array) -> tuple[sparse.csr_array, Doubles]:
    """The distinct rows, and how often each occurs: first in the data, then in each resample."""
    keys = counts @ np.random.default_rng(0).integers(
        1 << 63, size=counts.shape[1], dtype=np.uint64
    )
    _, firsts, often = np.unique(keys, return_index=True, return_counts=True)
    rounds = np.clip(_MOST_CELLS // len(often), _FEWEST_RESAMPLES, _RESAMPLES)
    drawn = np.random.default_rng(0).multinomial(len(keys), often / len(keys), rounds)
    return counts[firsts].astype(float), np.vstack([often, drawn]).astype(float)


def _figure(estimates: Doubles) -> Figure:
    if not np.isfinite(estimates[0]):
        return Figure(None, reason=_ONE_LABEL)
    low, high = np.quantile(estimates[np.isfinite(estimates)], [0.025, 0.975]).tolist()
    return Figure(float(estimates[0]), (low, high) if high - low > 1e-6 else None)
