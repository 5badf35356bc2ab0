"""What a model folder says about itself, in `manifest.json`."""

from dataclasses import dataclass, field
from typing import Any, get_args

from comity.arrays import logit
from comity.types import UNKNOWN_LANGUAGE, Effort, Target

FORMAT = 2
NEVER = 1e9  # A floor that no logit reaches.


@dataclass(frozen=True)
class Calibration:
    """An output's logit becomes `scale * logit + shift`, plus any shift for the text's language."""

    scales: list[float]
    shifts: list[float]
    language_shifts: dict[str, list[float]] = field(default_factory=dict)


@dataclass(frozen=True)
class Routing:
    """Which windows a cascade's encoder reads at one effort, and how its logits join the network's.

    `floors` holds two logits for each language that is read at all. A window goes to the encoder
    when the router is over the first, or the network's first output is over the second.

    For each output, `blend` has six weights, unless `blends` has the language: for the network's
    logit, the encoder's and 1, and then for those three times the router's chance. The encoder
    stops at an early exit where that blend is under the language's logit for it in `exits`.

    A text of over `long_text` words is also scored sentence by sentence, less `sentence_margin`.
    A long text loses `length_allowance` for each step in the logarithm of its length, and a
    very short one `short_allowance` likewise. The encoder reads no window of under `fewest_words`.
    """

    floors: dict[str, list[float]]
    blend: list[list[float]]
    blends: dict[str, list[list[float]]] = field(default_factory=dict)
    long_text: int = 32
    sentence_margin: float = 1.5
    length_allowance: float = 0.0
    short_allowance: float = 0.0
    fewest_words: int = 1
    exits: dict[str, list[float]] = field(default_factory=dict)


@dataclass(frozen=True)
class Manifest:
    """`outputs` are what the network learnt, and `main_label` decides the verdict.

    In a multi-label model the main label is never lower than another, and in a multi-class model
    it is the chance of any class but `clean_class`. It need not be an output. `measured` gives the
    labels measured in each language; the others score None there, unless they are in `always`.
    `positive` and `negative` are the values that a binary target had in the training file.
    `perspective_scale` holds the knots, ours and theirs, of a map onto Perspective's scores. It
    serves every label that has none of its own in `perspective_label_scales`.
    A text of over `long_text` words is also scored in stretches. A model that `borrows_languages`
    has them identified by a bundled network. A word is evidence if it reaches `span_threshold`, or
    `span_share` of the best word's score.

    A model with `routings` is a cascade. Its encoder reads a romanised language in that language's
    own script too, by the file in `word_tables`. The evidence for one of `sentence_labels` is a
    whole sentence, unless the label that it maps to is likely as well, or one word is clearly it.
    It is a sentence too where the encoder flags a window with no word that reaches `span_floor`.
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
    span_share: float = 1.0
    span_floor: float = 0.15
    routings: dict[Effort, Routing] = field(default_factory=dict)
    word_tables: dict[str, str] = field(default_factory=dict)
    sentence_labels: dict[str, str | None] = field(default_factory=dict)
    kind: str = "compact"
    perspective_scale: list[list[float]] = field(default_factory=list)
    perspective_label_scales: dict[str, list[list[float]]] = field(default_factory=dict)
    long_text: int | None = None
    borrows_languages: bool = False

    def __post_init__(self) -> None:
        if not all(0 < cut < 1 for cut in (self.threshold, self.span_threshold)):
            raise ValueError("A threshold must lie between 0 and 1")

    @classmethod
    def of(cls, stored: dict[str, Any]) -> "Manifest":
        """From its fields as JSON holds them."""
        stored = _from_format_1(stored) if "second_reading" in stored else stored
        nested: dict[str, Any] = {
            "calibration": Calibration(**stored["calibration"]),
            "routings": {effort: Routing(**own) for effort, own in stored["routings"].items()},
        }
        return cls(**stored | nested)

    @property
    def labels(self) -> tuple[str, ...]:
        if self.main_label is None or self.main_label in self.outputs:
            return tuple(self.outputs)
        return (self.main_label, *self.outputs)


def _from_format_1(stored: dict[str, Any]) -> dict[str, Any]:
    """A cascade of that format has one routing, which serves every effort."""
    fields: dict[str, Any] = stored | {"routings": {}}
    if old := fields.pop("second_reading"):
        floors = {key: [logit(old["floor"]), NEVER] for key in old["languages"]}
        routing = {"floors": floors, "blend": [[*own, 0, 0, 0] for own in old["blend"]]}
        fields["routings"] = dict.fromkeys(get_args(Effort), routing)
        fields["sentence_labels"] = {"hate": "profanity"}
        fields["span_floor"] = fields["span_threshold"]
    return fields
