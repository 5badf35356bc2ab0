"""Whether two models differ by more than chance: a paired bootstrap, and Holm's correction."""

import math
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Literal

import numpy as np
import polars as pl

from comity.arrays import Doubles
from comity.evaluate.measure import Difference
from comity.evaluate.predictions import Predictions

Metric = Literal["macro_f1", "weighted_f1"]
LEVEL, RESAMPLES = 0.05, 1000
_WEIGHTS_AT_ONCE = 4_000_000


def differences(
    models: Mapping[str, Sequence[Predictions]],
    seeds: Sequence[int] = (0,),
    metric: Metric = "macro_f1",
) -> list[Difference]:
    """Each pair of models, by the mean of their runs. Run `n` of every model has the same rows,
    and the seed `seeds[n]`.

    Texts and seeds are both resampled, alike for all the models. A text that several runs or rows
    share is drawn as one, so more seeds do not pass for more data. The p is that of the difference
    over its bootstrap standard error: a count of resamples could not be small enough to survive
    a correction for many comparisons.
    """
    if len(models) < 2:
        return []
    tested = [run.about["text"] for run in next(iter(models.values()))]
    numbers = pl.concat(tested).rank("dense").to_numpy() - 1
    texts = np.split(numbers, np.cumsum([len(own) for own in tested])[:-1])
    total = numbers.max() + 1
    counts = [
        np.stack([_counts(own[at]) for own in models.values()], 1) for at in range(len(texts))
    ]

    def figures(weights: Doubles) -> Doubles:
        """For each row of weights, each model's figure in each run."""
        runs = zip(texts, counts, strict=True)
        return np.stack([_f1(np.tensordot(weights[:, at], own, 1), metric) for at, own in runs], -1)

    rng = np.random.default_rng(0)
    steps = np.array_split(np.arange(RESAMPLES), total * RESAMPLES // _WEIGHTS_AT_ONCE + 1)
    drawn = np.concatenate([figures(_draw(rng, len(step), total)) for step in steps if len(step)])
    distinct, seed_of = np.unique(seeds, return_inverse=True)
    shares = _draw(rng, RESAMPLES, len(distinct))[:, None, seed_of]
    resampled = dict(zip(models, ((drawn * shares).sum(-1) / shares.sum(-1)).T, strict=True))
    whole = dict(zip(models, figures(np.ones((1, total)))[0].mean(-1).tolist(), strict=True))
    found = []
    for first, second in combinations(models, 2):
        gap, gaps = whole[first] - whole[second], resampled[first] - resampled[second]
        p = math.erfc(abs(gap) / max(gaps.std(ddof=1), 1e-9) / math.sqrt(2))
        low, high = np.quantile(gaps, [LEVEL / 2, 1 - LEVEL / 2]).tolist()
        found.append(Difference(first, second, gap, low, high, p))
    return found


def holm(p: pl.Expr) -> pl.Expr:
    """Corrected, so that `LEVEL` is the chance of any false finding among them all."""
    steps = (p.sort() * pl.int_range(pl.len(), 0, -1)).cum_max()
    return steps.gather(p.rank("ordinal") - 1).clip(upper_bound=1)


def _draw(rng: np.random.Generator, times: int, size: int) -> Doubles:
    """How often each of `size` things is picked, in each of so many resamples."""
    picks = rng.integers(size, size=(times, size)) + size * np.arange(times)[:, None]
    return np.bincount(picks.ravel(), minlength=times * size).reshape(times, size).astype(float)


def _counts(run: Predictions) -> Doubles:
    """For each row and class: whether it is a hit, is true, and is predicted."""
    true, called = run.rows.truth == 1, run.rows.predicted & ~np.isnan(run.rows.truth)
    return np.stack([true & called, true, called], -1).astype(float)


def _f1(counts: Doubles, metric: Metric) -> Doubles:
    hits, true, called = np.moveaxis(counts, -1, 0)
    weights = true if metric == "weighted_f1" else true + called > 0
    total = (weights * 2 * hits / np.maximum(true + called, 1)).sum(-1)
    return np.asarray(total / np.maximum(weights.sum(-1), 1))
