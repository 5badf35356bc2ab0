"""What every kind's trainer is given."""

from dataclasses import dataclass, field

from comity.evaluate.labelled import Labelled
from comity.evaluate.measure import Report
from comity.models.manifest import Manifest


@dataclass(frozen=True)
class Job:
    """`held` rows may stop training early or weigh an ensemble, and there may be none.

    `start` is the model or encoder to go on from. A trainer adds to `sections`, by heading, any
    Markdown that belongs in the model's card.
    """

    training: Labelled
    held: Labelled
    manifest: Manifest
    seed: int = 0
    start: str | None = None
    report: Report = lambda done, total: None
    sections: dict[str, str] = field(default_factory=dict)
