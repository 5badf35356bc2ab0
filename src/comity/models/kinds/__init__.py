"""The kinds of model. Each has a trainer of its name in `comity.train.kinds`."""

from typing import NamedTuple


class Kind(NamedTuple):
    runtime: str  # A module here. All but `compact` have `load(files)`, which gives a `Scorer`.
    windowed: bool = False  # It cuts a long text into windows by itself.
    continues: bool = False  # It can go on training from another model.


KINDS = {
    "compact": Kind("compact", windowed=True, continues=True),
    "linear": Kind("linear"),
    "trees": Kind("trees"),
    "stream": Kind("linear", continues=True),
    "char-cnn": Kind("neural", windowed=True),
    "word-cnn": Kind("neural", windowed=True),
    "bilstm": Kind("neural", windowed=True),
    "transformer": Kind("neural", windowed=True, continues=True),
    "embedding": Kind("embedding"),
    "llm": Kind("llm", windowed=True),
    "ensemble": Kind("ensemble"),
}
CORRECTION_KIND = "correction"  # Not a kind of its own, but a part added to a model of any kind.
