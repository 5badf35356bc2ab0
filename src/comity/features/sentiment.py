"""VADER's sentiment, which knows English and emoji."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import polars as pl
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

from comity.features.pieces import pieces_of

_NAMES = {"compound": "sentiment", "pos": "positive", "neg": "negative"}
_LONGEST_PIECE = 400
_analyser = cache(SentimentIntensityAnalyzer)


def sentiment_features(texts: Sequence[str]) -> pl.DataFrame:
    """A long text has the mean of its pieces, weighted by their lengths."""
    rows, pieces = pieces_of(texts, _LONGEST_PIECE)
    scores = list(map(_analyser().polarity_scores, pieces))
    lengths, owners = np.array(list(map(len, pieces))), np.array(rows, int)
    totals = np.bincount(owners, lengths, len(texts)).clip(1)
    return pl.DataFrame(
        {
            name: np.bincount(owners, lengths * [each[key] for each in scores], len(texts)) / totals
            for key, name in _NAMES.items()
        }
    )
