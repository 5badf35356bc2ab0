"""What a trainer learns from."""

from collections.abc import Sequence
from dataclasses import dataclass

from comity.arrays import Floats, Ints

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
