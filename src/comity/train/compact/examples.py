"""What the compact network learns from: a target for each text, and one for each word."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from comity.arrays import Floats, Ints, sigmoid
from comity.data.labelled import Labelled
from comity.models.manifest import Manifest
from comity.text.normalise import Words
from comity.types import UNKNOWN_LANGUAGE

Offsets = Sequence[Sequence[int]]
_CLEAN_WEIGHT, _GUESSED_WEIGHT, _MARKED_WEIGHT = 0.3, 0.3, 3.0
_TELLING_RATIO = 2.2  # The log of how much commoner a word of evidence is in abusive rows.


@dataclass(frozen=True)
class Examples:
    """Labelled texts.

    `targets` has a column for each output, from 0 to 1, with NaN for unknown. `exclusive` columns
    are classes, of which `clean_class` may be the one that is not abusive. `abusive` says which
    rows hold evidence, and `spans` where it is, for the rows that have any marked. `languages`
    index the model's languages, with -1 for unknown. Rows of one `source` above 0 share an offset
    on each output, which absorbs a corpus's own guidelines and is dropped after training.
    """

    texts: Sequence[str]
    targets: Floats
    abusive: Floats
    languages: Ints
    exclusive: bool = False
    clean_class: int | None = None
    weights: Floats | None = None
    sources: Ints | None = None
    spans: Sequence[Offsets | None] | None = None


def examples_of(data: Labelled, manifest: Manifest) -> Examples:
    numbers = {tag: number or -1 for number, tag in enumerate(manifest.languages)}
    tags = data.languages or [UNKNOWN_LANGUAGE] * len(data.texts)
    return Examples(
        data.texts,
        data.targets,
        data.abusive,
        np.array([numbers[tag] for tag in tags], np.int32),
        exclusive=manifest.target == "multi-class",
        clean_class=manifest.outputs.index(manifest.clean_class) if manifest.clean_class else None,
    )


def word_targets(examples: Examples, words: Words, ids: Ints) -> tuple[Floats, Floats]:
    """Each word's target, by marked spans or else statistics, and its weight, 0 if unknown."""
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
