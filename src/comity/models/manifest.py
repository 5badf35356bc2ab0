"""What a model folder says about itself, in `manifest.json`."""

from dataclasses import dataclass, field
from typing import Any

from comity.types import UNKNOWN_LANGUAGE, Target

FORMAT = 1
KINDS = (
    *("compact", "linear", "trees", "stream"),
    *("char-cnn", "word-cnn", "bilstm", "transformer", "ensemble"),
)


@dataclass(frozen=True)
class Calibration:
    """An output's logit becomes `scale * logit + shift`, plus any shift for the text's language."""

    scales: list[float]
    shifts: list[float]
    language_shifts: dict[str, list[float]] = field(default_factory=dict)


@dataclass(frozen=True)
class SecondReading:
    """Which windows go to the second reader, and how its logits join the network's.

    The network's last output is the gate: the chance that a window needs the reader. A window in
    one of `languages` goes when that is over `floor`. For each output, `blend` holds the weight
    of the network's calibrated logit, that of the reader's, and a shift.
    """

    languages: list[str]
    floor: float
    blend: list[list[float]]


@dataclass(frozen=True)
class Manifest:
    """`outputs` are what the network learnt, and `main_label` decides the verdict.

    In a multi-label model the main label is never lower than another, and in a multi-class model
    it is the chance of any class but `clean_class`. It need not be an output. `measured` gives the
    labels measured in each language; the others score None there, unless they are in `always`.
    `positive` and `negative` are the values that a binary target had in the training file.
    `perspective_scale` holds the knots, ours and theirs, of a map onto Perspective's scores.
    A text of over `long_text` words is also scored in stretches.
    """

    name: str
    target: Target
    outputs: list[str]
    main_label: str | None
    always: list[str]
    calibration: Calibration
    languages: list[str] = field(default_factory=lambda: [UNKNOWN_LANGUAGE])
    measured: dict[str, list[str]] = field(default_factory=dict)
    clean_class: str | None = None
    positive: list[str] = field(default_factory=list)
    negative: list[str] = field(default_factory=list)
    threshold: float = 0.5
    span_threshold: float = 0.5
    second_reading: SecondReading | None = None
    kind: str = "compact"
    perspective_scale: list[list[float]] = field(default_factory=list)
    long_text: int | None = None

    def __post_init__(self) -> None:
        floor = self.second_reading.floor if self.second_reading else 0.5
        if not all(0 < cut < 1 for cut in (self.threshold, self.span_threshold, floor)):
            raise ValueError("A threshold must lie between 0 and 1")

    @classmethod
    def of(cls, stored: dict[str, Any]) -> "Manifest":
        """From its fields as JSON holds them."""
        reading = stored["second_reading"]
        nested: dict[str, Any] = {
            "calibration": Calibration(**stored["calibration"]),
            "second_reading": reading and SecondReading(**reading),
        }
        return cls(**stored | nested)

    @property
    def labels(self) -> tuple[str, ...]:
        if self.main_label is None or self.main_label in self.outputs:
            return tuple(self.outputs)
        return (self.main_label, *self.outputs)
