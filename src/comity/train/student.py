"""Carry a model over to texts that have no labels, such as those of another language.

A multilingual model ranks such texts fairly, but its threshold is off, and it misses their slang.
A student learns that slang from the two ends of the ranking.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from comity.arrays import Floats
from comity.data.labelled import Labelled
from comity.detect.detector import Detector
from comity.errors import InputError
from comity.models.model import Model
from comity.train.dataset import FEWEST_ROWS
from comity.train.fitting import Fitted, fit_model
from comity.wording import counted

_KEPT = 0.6  # Of each class's share.
_TAUGHT = "These are the terms of the model that taught this one."


def labelled_by_rank(teacher: Model, data: Labelled, texts: Sequence[str]) -> Labelled:
    """The texts at either end of the teacher's ranking. Classes are as common as in `data`."""
    frame, count = Detector(teacher).score(texts), len(texts)
    targets: Floats = np.full((count, len(data.scheme.outputs)), np.nan, np.float32)
    shares = np.nanmean(data.targets, axis=0)
    for own, name, share in zip(targets.T, data.scheme.outputs, shares, strict=True):
        order = np.argsort(frame[name].to_numpy(), kind="stable")
        own[order[: round(_KEPT * (1 - share) * count)]] = 0
        own[order[::-1][: round(_KEPT * share * count)]] = 1
    kept = (~np.isnan(targets)).sum(axis=1) > 0
    if data.scheme.target == "multi-class":
        targets = np.nan_to_num(targets)
        kept = targets.sum(axis=1) == 1
    if kept.sum() < FEWEST_ROWS or not (targets[kept] == 1).any():
        raise InputError(f"{counted(count, 'unlabelled text')} are too few for a student: add more")
    return Labelled(list(texts), targets, data.scheme).only(kept)


def fit_student(teacher: Fitted, rows: Labelled, held: Labelled, kind: str, seed: int) -> Fitted:
    """Its card has the teacher's terms, with those of an ensemble's members."""
    student = fit_model(rows, held, kind, seed=seed, name=teacher.model.manifest.name)
    terms = {
        title: f"{body} {_TAUGHT}"
        for title, body in teacher.sections.items()
        if title.lower().endswith("terms")
    }
    return replace(student, sections={**student.sections, **terms})
