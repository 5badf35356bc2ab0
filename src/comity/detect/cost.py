"""Roughly what scoring costs, so that long work can be cut into steps and shared out."""

import os
from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

from comity.detect.detector import Detector
from comity.models.translated import Translated

_SLOW_SECONDS, _FAST_SECONDS = 40e-6, 2e-6  # For a character, on one core.
_CHARACTERS_A_TEXT = 20  # What a text costs beyond its characters.
_STEP_SECONDS = 2.0 * min(os.cpu_count() or 1, 8)


def has_faster_effort(detector: Detector) -> bool:
    routings = detector.model.manifest.routings
    return bool(routings) and routings[detector.effort] != routings["fast"]


def is_slow(detector: Detector) -> bool:
    """Whether a transformer reads nearly every text."""
    model = detector.model
    reads_all = model.manifest.kind in ("transformer", "embedding", "llm")
    return has_faster_effort(detector) or reads_all or isinstance(model, Translated)


def size_of(texts: Sequence[str]) -> int:
    return sum(map(len, texts)) + _CHARACTERS_A_TEXT * len(texts)


def core_seconds(detector: Detector, characters: int, texts: int = 1) -> float:
    rate = _SLOW_SECONDS if is_slow(detector) else _FAST_SECONDS
    return rate * (characters + _CHARACTERS_A_TEXT * texts)


def cost_of(detector: Detector, texts: Sequence[str]) -> float:
    return core_seconds(detector, size_of(texts), 0)


def steps(detector: Detector, lengths: Iterable[int], seconds: float | None = None) -> list[slice]:
    """One or more runs of texts. Beside its first text, a run costs under `seconds` of a core.

    By default that is a few seconds' wait, so that progress shows and an interruption is quick.
    """
    work = (np.fromiter(lengths, np.int64) + _CHARACTERS_A_TEXT).cumsum()
    numbers = work * core_seconds(detector, 1, 0) // (seconds or _STEP_SECONDS)
    cuts = np.flatnonzero(np.diff(numbers)) + 1
    return [slice(*ends) for ends in pairwise([0, *cuts.tolist(), len(work)])]
