"""Topics: a non-negative factorisation of the texts' TF-IDF, kept as a weight for each word."""

import warnings
from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from comity.features.grammar import function_words
from comity.lexicon.word_table import word_table

_MOST_TEXTS, _MOST_CHARACTERS, _MOST_WORDS, _SHOWN = 20_000, 2000, 5000, 8
_MANY_TEXTS, _COMMONEST_SHARE = 500, 0.05


class Topics:
    def __init__(self, count: int, weights: Mapping[str, Sequence[float]]) -> None:
        self.count, self.weights = count, weights
        self.names = [f"topic_{number + 1}" for number in range(count)]
        self._words = pl.Series("word", list(weights), pl.String)
        self._matrix = np.array(list(weights.values())).reshape(len(weights), count)

    @classmethod
    def learn(cls, texts: Sequence[str], count: int, seed: int) -> "Topics":
        """Where there are too few texts or words for them all, the last topics are empty."""
        if not count:
            return cls(0, {})
        from sklearn.decomposition import NMF  # Scoring needs none of its slow import.
        from sklearn.preprocessing import normalize

        rows = np.random.default_rng(seed).permutation(len(texts))[:_MOST_TEXTS]
        words = word_table([texts[row][:_MOST_CHARACTERS] for row in rows.tolist()])
        words = words.join(function_words(words), "word", "anti")
        most = len(rows) * (_COMMONEST_SHARE if len(rows) > _MANY_TEXTS else 1)
        known = (
            words.group_by("word")
            .agg(texts_with=pl.col("row").n_unique())
            .filter(pl.col("texts_with").is_between(2, most))
            .sort("texts_with", "word", descending=True)
            .head(_MOST_WORDS)
        )
        weights = np.zeros((known.height, count))
        if found := min(count, known.height, len(rows)):
            idf = 1 + np.log(len(rows) / known["texts_with"].to_numpy())
            matrix = normalize(_holds(words, known["word"], len(rows)) * idf)
            with warnings.catch_warnings(action="ignore"):  # Rough topics serve.
                factors = NMF(found, init="nndsvd", max_iter=60, random_state=seed).fit(matrix)
            weights[:, :found] = normalize(np.nan_to_num(factors.components_)).T
        return cls(count, dict(zip(known["word"], weights.round(4).tolist(), strict=True)))

    def features(self, words: pl.DataFrame, rows: int) -> pl.DataFrame:
        """Each text's shares of the topics, which are all 0 where it has no known word."""
        sums = _holds(words, self._words, rows) @ self._matrix
        shares = sums / sums.sum(axis=1, keepdims=True).clip(1e-9)
        return pl.DataFrame(dict(zip(self.names, shares.T, strict=True)))

    def top_words(self) -> dict[str, str]:
        """Of each topic that has any, with commas between them."""
        return {
            name: ", ".join(self._words[int(at)] for at in np.argsort(-own)[:_SHOWN] if own[at])
            for name, own in zip(self.names, self._matrix.T, strict=True)
            if own.any()
        }


def _holds(words: pl.DataFrame, known: pl.Series, rows: int) -> csr_array:
    pairs = words.join(known.to_frame().with_row_index("column"), "word").unique(["row", "column"])
    places = pairs["row"].to_numpy(), pairs["column"].to_numpy()
    return csr_array((np.ones(pairs.height), places), shape=(rows, len(known)))
