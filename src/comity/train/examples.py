"""What a trainer learns from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from comity.arrays import Floats, Ints
from comity.evaluate.labelled import Labelled
from comity.models.manifest import Manifest
from comity.types import UNKNOWN_LANGUAGE

Offsets = Sequence[Sequence[int]]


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
