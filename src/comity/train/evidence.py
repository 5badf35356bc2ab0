"""What each word's span logit should be: marked spans where a row has them, else statistics."""

import numpy as np

from comity.arrays import Floats, Ints, sigmoid
from comity.text.normalise import Words
from comity.train.examples import Examples

_CLEAN_WEIGHT, _GUESSED_WEIGHT, _MARKED_WEIGHT = 0.3, 0.3, 3.0
_TELLING_RATIO = 2.2  # The log of how much commoner a word of evidence is in abusive rows.


def word_targets(examples: Examples, words: Words, ids: Ints) -> tuple[Floats, Floats]:
    """A target and a weight for every word. A weight of 0 means unknown."""
    rows = np.repeat(np.arange(len(examples.texts), dtype=np.int32), np.diff(words.firsts))
    abusive, clean = (examples.abusive >= 0.5)[rows], (examples.abusive < 0.25)[rows]
    languages = examples.languages[rows] + 1

    def counted(keys: Ints) -> tuple[Floats, Floats]:
        return (
            np.bincount(keys, abusive).astype(np.float32)[keys],
            np.bincount(keys, clean).astype(np.float32)[keys],
        )

    pairs = ids.astype(np.int64) * (languages.max(initial=0) + 1) + languages
    in_abusive, in_clean = counted(np.unique(pairs, return_inverse=True)[1].astype(np.int32))
    all_abusive, all_clean = counted(languages)
    odds = (all_abusive + 1) / (all_clean + 1)
    ratio = np.log((in_abusive / odds + 0.3) / (in_clean + 0.3), dtype=np.float32)
    targets = sigmoid(np.float32(3) * (ratio - np.float32(_TELLING_RATIO))) * abusive
    guessed = abusive & (in_abusive + in_clean >= 5)
    weights = (_GUESSED_WEIGHT * guessed + _CLEAN_WEIGHT * clean).astype(np.float32)

    for row, spans in enumerate(examples.spans or ()):
        if spans:
            own = slice(words.firsts[row], words.firsts[row + 1])
            targets[own], weights[own] = 0, _MARKED_WEIGHT
            for start, end in spans:
                targets[own][(words.starts[own] < end) & (words.ends[own] > start)] = 1
    if examples.weights is not None:
        weights *= np.minimum(examples.weights[rows], 1)
    return targets, weights
