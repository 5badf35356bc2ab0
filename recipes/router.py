"""Sharpen the router on validation rows, where the network's real mistakes show."""

import numpy as np
import polars as pl

from comity.evaluate.calibration import fit_logistic
from comity.models.features import cut_windows, featurise
from comity.models.kinds.compact import Compact
from comity.models.manifest import Manifest
from comity.models.network import Weights, forward
from comity.text.normalise import normalise
from recipes.calibrate import OUR_OWN, always_exiting, with_logits

OPEN_SHARE = (
    0.008  # Of GoEmotions' Reddit comments, which then reach the encoder at a floor of 0.5.
)


def refit_router(rows: pl.DataFrame, manifest: Manifest, weights: Weights) -> Weights:
    """The best sum of all the network's logits for telling its mistakes on written comments and
    `dynahate` from ordinary rows. Each logit is linear in the pooled states, so the sum is too."""
    rows = with_logits(
        rows.filter(pl.col("key").str.count_matches(" ") < 20), Compact(manifest, weights)
    )
    corpus, hard = pl.col("corpus"), pl.col("corpus").is_in([*OUR_OWN, "dynahate"])
    wrong = (pl.col("abusive_logit") > 0) != (pl.col("abusive") >= 0.5)
    weight = (
        pl.when(corpus.is_in(OUR_OWN)).then(1.0)
        .when(corpus == "tweeteval-emoji").then(8.0)
        .when(pl.col("everyday") | (corpus == "davidson")).then(1.0)
        .otherwise(0.2)
    )  # fmt: skip
    rows = rows.filter(~hard | wrong).with_columns(hard=hard, weight=weight)

    words = normalise(rows["text"].to_list())
    features, windows = featurise(words), cut_windows(words)
    full, early = (
        forward(each, features, windows, explain=False).logits[windows.firsts[:-1]]
        for each in (weights, always_exiting(weights))
    )
    logits = np.c_[full, early, np.ones(len(rows))]
    shares = fit_logistic(logits, rows["hard"], rows["weight"], ridge=10)
    reference = (logits @ shares)[rows["corpus"].to_numpy() == "goemotions"]

    outputs, head = len(weights.head), weights.head.copy()
    head[-1] = shares[:outputs] @ weights.head
    head[-1, -weights.exit_head.shape[1] :] += shares[outputs:-1] @ weights.exit_head
    head[-1, -1] += shares[-1] - np.quantile(reference, 1 - OPEN_SHARE)
    return weights._replace(head=head)
