"""Prequential figures: each row is scored first, and only then learnt."""

import numpy as np

from comity.arrays import Floats
from comity.evaluate import metrics
from comity.evaluate.display import Cell, table
from comity.models.manifest import Target

TITLE = "Prequential results"
_STRETCHES, _SHORTEST_STRETCH = 10, 50


def prequential_section(logits: Floats, targets: Floats, target: Target) -> str:
    """For the card: the figures of each stretch of the stream, and of all of it."""
    count = len(targets)
    stretches = np.array_split(range(count), np.clip(count // _SHORTEST_STRETCH, 1, _STRETCHES))
    rows: list[tuple[Cell, ...]] = [
        (f"{at[0] + 1:,} to {at[-1] + 1:,}", *_figures(logits[at], targets[at], target))
        for at in stretches
    ]
    rows.append(("all", *_figures(logits, targets, target)))
    return (
        "Each training row was scored before it was learnt, without calibration. "
        "Repeated, noisy and model-labelled rows flatter these figures.\n\n"
        + table(("Rows", "Accuracy", "Macro-F1"), rows)
    )


def _figures(logits: Floats, targets: Floats, target: Target) -> tuple[float | None, float | None]:
    if target == "multi-class":
        truth, guesses = targets.argmax(axis=1), logits.argmax(axis=1)
    else:
        known = ~np.isnan(targets)
        truth, guesses = targets[known] == 1, logits[known] > 0
    return metrics.accuracy(truth, guesses), metrics.macro_f1(truth, guesses)
