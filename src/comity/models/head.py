"""A correction's second part, which scores a text afresh from three opinions of it.

They are the model's own logit, that of a small model trained on the community's rows, and a linear
function of the encoder's states. Only texts in the languages of those rows are scored so.
"""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace

import numpy as np

from comity.arrays import Flags, Floats
from comity.models.folder import Files
from comity.models.manifest import Manifest
from comity.models.model import Model
from comity.models.windowed import WindowPrediction, worst_windows

_HEAD, _LOCAL_FILE = "head-{}.json", "local-{}.{}"
TERMS = 4  # The three opinions, and 1.


@dataclass(frozen=True)
class Head:
    """`local` is the small model, with its `contents`. Its outputs are the labels that are scored.

    For each label, `directions` has the weights of the states and then a bias, and `mixes` has the
    weights of the terms: a row for a text without states, and one for a text with them.
    """

    local: Model
    contents: Mapping[str, bytes]
    languages: list[str]
    directions: Floats
    mixes: Floats

    @classmethod
    def open(cls, files: Files, layer: int, open_model: Callable[[Files], Model]) -> "Head | None":
        if _HEAD.format(layer) not in files.names:
            return None
        saved = json.loads(files.read(_HEAD.format(layer)))
        contents = files.under(_LOCAL_FILE.format(layer, ""))
        local = open_model(Files(Manifest.of(saved["local"]), contents))
        count = len(local.manifest.outputs)
        return cls(
            local,
            contents,
            saved["languages"],
            np.array(saved["directions"], np.float32).reshape(count, -1),
            np.array(saved["mixes"], np.float32).reshape(count, 2, TERMS),
        )

    def saved(self, layer: int) -> dict[str, bytes]:
        fields = {
            "languages": self.languages,
            "mixes": self.mixes.tolist(),
            "directions": self.directions.tolist(),
            "local": asdict(self.local.manifest),
        }
        own = {_LOCAL_FILE.format(layer, k): v for k, v in self.contents.items()}
        return own | {_HEAD.format(layer): json.dumps(fields).encode()}

    @property
    def needs_states(self) -> bool:
        return bool(self.mixes[:, 1, 2].any())

    def rescore(
        self, model: Model, texts: Sequence[str], found: WindowPrediction, logits: Floats
    ) -> Floats:
        """New `logits` for the windows. Those of a text all move alike, and keep their order."""
        if not (covered := covers(self.languages, model, found)).any():
            return logits
        before = worst_windows(logits, found.windows)
        found = found if self.needs_states else replace(found, states=None)
        read = 0 if found.states is None else found.states.any(axis=1).astype(int)
        opinions = terms(model, before, self.local, texts, found, self.directions)
        gains = np.zeros_like(before)
        for at, label in enumerate(self.local.manifest.outputs):
            wanted = (opinions[:, at] * self.mixes[at, read]).sum(axis=1)
            gain = covered * (wanted - model.odds(before + gains, label))
            gains += np.outer(gain, model.outputs_under(label))
        return logits + np.repeat(gains, np.diff(found.windows.firsts), axis=0)


def covers(languages: Sequence[str], model: Model, found: WindowPrediction) -> Flags:
    """The texts that have words, and are in one of these languages."""
    known = np.isin(model.manifest.languages, languages)[found.languages]
    return np.asarray(known & (np.diff(found.words.firsts) > 0))


def terms(
    model: Model,
    logits: Floats,
    local: Model,
    texts: Sequence[str],
    found: WindowPrediction,
    directions: Floats,
) -> Floats:
    """What a mix weighs, by text, label and term."""
    theirs = np.column_stack([model.odds(logits, label) for label in local.manifest.outputs])
    meaning = np.zeros_like(theirs)
    if found.states is not None:
        meaning = found.states @ directions[:, :-1].T + directions[:, -1]
    own = local.predict(texts, found.words).logits
    return np.stack([theirs, own, meaning, np.ones_like(own)], axis=2, dtype=np.float32)
