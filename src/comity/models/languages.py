"""Name each text's language for a model that has not learnt to, with the network of `open`."""

from functools import cache

import numpy as np

from comity.arrays import Ints
from comity.models.features import Features, cut_windows, featurise
from comity.models.folder import Folder
from comity.models.network import Weights, glance
from comity.models.weights import read_weights
from comity.text.normalise import Words

_SOURCE = "open"


def known_languages() -> list[str]:
    return Folder(_SOURCE).manifest.languages


def identify(words: Words, languages: list[str], features: Features | None = None) -> Ints:
    """For each text, an index into `languages`. The first stands for any that they lack."""
    weights, places = _identifier(tuple(languages))
    found = glance(weights, features or featurise(words), cut_windows(words)).languages
    return places[found * words.have_letters()]


@cache
def _identifier(languages: tuple[str, ...]) -> tuple[Weights, Ints]:
    places = [languages.index(tag) if tag in languages else 0 for tag in known_languages()]
    return read_weights(Folder(_SOURCE)), np.array(places, np.int32)
