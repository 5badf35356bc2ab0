"""More rows to learn from: noisy copies, and unlabelled texts that a first model is sure of."""

from collections.abc import Sequence
from dataclasses import replace
from random import Random

import numpy as np

from comity.arrays import Floats, Ints
from comity.data.copies import NO_WORDS, group_copies
from comity.data.labelled import Labelled
from comity.detect.detector import Detector
from comity.models.model import Model
from comity.text.disguise import KINDS, disguise

# The normaliser undoes most of the other disguises, so a model needs fewer examples of them.
NOISE = [*KINDS, *["stars", "misspelling"] * 3, "run together", "spacing"]
SURE = 0.9
_LONGEST_NOISED = 5000


def with_noise(data: Labelled, seed: int) -> Labelled:
    """Clean rows get a disguised copy too, so that a disguise alone is no sign of abuse."""
    rng, copies = Random(seed), []
    for text in data.texts:
        head, rest = text[:_LONGEST_NOISED], text[_LONGEST_NOISED:]
        copies.append(disguise(head, rng.choice(NOISE), rng) + rest)
    return data.plus(replace(data, texts=copies, originals=data.texts, notes=()))


def unseen(texts: Sequence[str], known: Sequence[str]) -> list[str]:
    """The first copy of each text that has words and is none of the `known` ones."""
    seen, groups = np.split(group_copies([*known, *texts]), [len(known)])
    distinct, firsts = np.unique(groups, return_index=True)
    fresh = firsts[~np.isin(distinct, np.append(seen, NO_WORDS))]
    return [texts[row] for row in sorted(fresh.tolist())]


def with_pseudo_labels(data: Labelled, texts: Sequence[str], model: Model) -> Labelled:
    """Add the texts for which the model is `SURE` of every output, the surest first.

    No class gets more than its share of `data`, or the easiest would crowd the others out.
    """
    frame = Detector(model).score(texts).to_dict()
    scores = np.column_stack([frame[name].to_numpy() for name in data.scheme.outputs])
    guesses, sureness = (scores > 0.5).astype(np.float32), np.maximum(scores, 1 - scores).min(1)
    classes, shares = _classes(guesses, data), np.bincount(_classes(data.targets, data))
    chosen: list[int] = []
    for number, share in enumerate(shares / shares.sum()):
        rows = np.flatnonzero((classes == number) & (sureness >= SURE))
        surest = rows[np.argsort(-sureness[rows], kind="stable")]
        chosen += surest[: round(share * len(texts))].tolist()
    chosen.sort()
    return data.plus(Labelled([texts[row] for row in chosen], guesses[chosen], data.scheme))


def _classes(targets: Floats, data: Labelled) -> Ints:
    if data.scheme.target == "multi-class":
        return np.asarray(targets.argmax(axis=1), np.int32)
    return np.asarray((targets == 1).any(axis=1), np.int32)
