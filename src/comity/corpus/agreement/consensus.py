"""One label for each item: the majority's, and Dawid and Skene's, which weighs the annotators."""

import numpy as np
import polars as pl
from scipy import sparse, special

from comity.arrays import Doubles
from comity.corpus.agreement.measure import Coded
from comity.corpus.agreement.ratings import Ratings
from comity.errors import InputError

_MOST_CELLS = 30_000_000
_FLOOR = 1e-10


def consensus(ratings: Ratings) -> pl.DataFrame:
    """A row for each item. `majority` is null where the commonest labels tie."""
    coded = Coded(ratings.frame)
    if len(coded.labels) * max(len(coded.items), len(coded.item) // 4) > _MOST_CELLS:
        raise InputError("there are too many items and labels for Dawid-Skene: merge some labels")
    votes = coded.counts(coded.label).toarray()
    top, beliefs = votes.max(axis=1), dawid_skene(coded)
    tied = (votes == top[:, None]).sum(axis=1) > 1
    single = all(len(own) == 1 for own in coded.sets)
    names = pl.Series(coded.labels if single else coded.sets)
    texts = {"text": list(map(ratings.texts.get, coded.items))} if ratings.texts else {}
    return pl.DataFrame(
        {
            "item": coded.items,
            **texts,
            "ratings": votes.sum(axis=1),
            "majority": names.gather(pl.Series(votes.argmax(axis=1)).set(pl.Series(tied), None)),
            "majority_share": (top / votes.sum(axis=1)).round(4),
            "dawid_skene": names.gather(beliefs.argmax(axis=1)),
            "dawid_skene_probability": beliefs.max(axis=1).round(4),
        }
    )


def dawid_skene(coded: Coded, rounds: int = 100, tolerance: float = 1e-5) -> Doubles:
    """The probability of each label for each item, by expectation-maximisation from the votes.

    crowd-kit has this too, but needs Transformers, pandas and PyArrow.
    """
    labels = len(coded.labels)
    answers, answer = np.unique(coded.annotator * labels + coded.label, return_inverse=True)
    got = sparse.csr_array((np.ones(len(answer)), (coded.item, answer)))
    speaker = answers // labels
    firsts = np.flatnonzero(np.diff(speaker, prepend=-1))
    votes = coded.counts(coded.label).toarray()
    beliefs: Doubles = votes / votes.sum(axis=1, keepdims=True)
    for _ in range(rounds):
        said = np.maximum(got.T @ beliefs, _FLOOR)
        confusion = said / np.add.reduceat(said, firsts)[speaker]
        prior = np.maximum(beliefs.mean(axis=0), _FLOOR)
        before, beliefs = beliefs, special.softmax(np.log(prior) + got @ np.log(confusion), axis=1)
        if abs(beliefs - before).max() < tolerance:
            break
    return beliefs
