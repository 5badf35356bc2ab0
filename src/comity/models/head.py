"""A correction's second part, which scores a text afresh from three opinions of it.

They are the model's own logit, that of a small model trained on the community's rows, and a linear
function of the encoder's states. A text that is unlike those rows keeps its score.
"""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass

import numpy as np
import safetensors.numpy

from comity.arrays import Codes, Floats
from comity.models.correction import whole_words
from comity.models.folder import Files
from comity.models.manifest import Manifest
from comity.models.model import Model
from comity.models.windowed import WindowPrediction, worst_windows
from comity.text.normalise import Words

_HEAD, _ARRAYS, _LOCAL_FILE = "head-{}.json", "head-{}.safetensors", "local-{}.{}"
TERMS = 4  # The three opinions, and 1.


@dataclass(frozen=True)
class Head:
    """`local` is the small model, with its `contents`. Its outputs are the labels that are scored.

    For each label, `directions` has the weights of the states and then a bias, and `mixes` has the
    weights of the terms: a row for a text without states, and one for a text with them.
    `ceilings` has the highest logit that the model gave each output in a row without that label.
    `words` are the sorted hashes of the rows' words. Few rows had more words than `reach`, and the
    further a text goes beyond that, the less its score moves.
    """

    local: Model
    contents: Mapping[str, bytes]
    languages: list[str]
    words: Codes
    ceilings: Floats
    directions: Floats
    mixes: Floats
    reach: int

    @classmethod
    def open(cls, files: Files, layer: int, open_model: Callable[[Files], Model]) -> "Head | None":
        if _HEAD.format(layer) not in files.names:
            return None
        saved = json.loads(files.read(_HEAD.format(layer)))
        contents = files.under(_LOCAL_FILE.format(layer, ""))
        local = open_model(Files(Manifest.of(saved["local"]), contents))
        count = len(local.manifest.outputs)
        arrays = safetensors.numpy.load(files.read(_ARRAYS.format(layer)))
        return cls(
            local,
            contents,
            saved["languages"],
            arrays["words"],
            arrays["ceilings"].reshape(count, len(files.manifest.outputs)),
            arrays["directions"].reshape(count, -1),
            arrays["mixes"].reshape(count, 2, TERMS),
            saved["reach"],
        )

    def saved(self, layer: int) -> dict[str, bytes]:
        local = asdict(self.local.manifest)
        fields = {"languages": self.languages, "reach": self.reach, "local": local}
        names = "words", "ceilings", "directions", "mixes"
        arrays = safetensors.numpy.save({name: getattr(self, name) for name in names})
        own = {_LOCAL_FILE.format(layer, k): v for k, v in self.contents.items()}
        return own | {
            _HEAD.format(layer): json.dumps(fields).encode(),
            _ARRAYS.format(layer): arrays,
        }

    @property
    def needs_states(self) -> bool:
        return bool(self.mixes[:, 1, 2].any())

    def rescore(
        self, model: Model, texts: Sequence[str], found: WindowPrediction, logits: Floats
    ) -> Floats:
        """New `logits` for the windows. Those of a text all move alike, and keep their order."""
        familiar = np.flatnonzero(np.isin(whole_words(found.features), self.words))
        covered = np.isin(np.arange(len(texts)), found.words.texts_of(familiar))
        covered &= np.isin(model.manifest.languages, self.languages)[found.languages]
        if not covered.any():
            return logits
        before = worst_windows(logits, found.windows)
        states = found.states if self.needs_states else None
        read = 0 if states is None else states.any(axis=1).astype(int)
        opinions = terms(model, before, self.local, texts, found.words, states, self.directions)
        shares = covered * (self.reach / np.maximum(np.diff(found.words.firsts), self.reach)) ** 2
        gains = np.zeros_like(before)
        for at, label in enumerate(self.local.manifest.outputs):
            wanted = (opinions[:, at] * self.mixes[at, read]).sum(axis=1)
            gain = wanted - model.odds(before + gains, label)
            never_overruled = (found.logits > self.ceilings[at]).any(axis=1)
            gain *= shares * ~(never_overruled & (gain < 0))
            gains += np.outer(gain, model.outputs_under(label))
        return logits + np.repeat(gains, np.diff(found.windows.firsts), axis=0)


def terms(
    model: Model,
    logits: Floats,
    local: Model,
    texts: Sequence[str],
    words: Words,
    states: Floats | None,
    directions: Floats,
) -> Floats:
    """What a mix weighs, by text, label and term."""
    theirs = np.column_stack([model.odds(logits, label) for label in local.manifest.outputs])
    meaning = np.zeros_like(theirs)
    if states is not None:
        meaning = states @ directions[:, :-1].T + directions[:, -1]
    own = local.predict(texts, words).logits
    return np.stack([theirs, own, meaning, np.ones_like(own)], axis=2, dtype=np.float32)
