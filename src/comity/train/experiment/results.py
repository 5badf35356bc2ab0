"""From cells to a table: means over seeds and folds, with bootstrap intervals."""

import warnings
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from comity.evaluate.calibration import Doubles
from comity.evaluate.display import table
from comity.train.experiment.cells import METRICS, Cell

MEAN = "mean"


class Line(NamedTuple):
    data: str
    protocol: str
    kind: str
    shots: int | None
    trained_on: str
    tested_on: str


@dataclass(frozen=True)
class Results:
    """`table` has a row for each `Line`, and `confusions` one for each pair of its classes."""

    title: str
    table: pl.DataFrame
    confusions: pl.DataFrame
    notes: list[str]

    def __str__(self) -> str:
        head = ("Kind", "Rows", "Trained on", "Tested on", "Accuracy", "Precision", "Recall")
        tail = ("Macro-F1", "95% interval", "Weighted F1", "AUC", "Training s", "Texts/s")
        interval = pl.concat_list("macro_f1_low", "macro_f1_high").map_elements(_range, pl.String)
        shown = [
            *("kind", "training_rows", "trained_on", "tested_on", *METRICS[:4]),
            *(interval, *METRICS[4:], pl.col("training_seconds").round(1).cast(pl.String)),
            "texts_per_second",
        ]
        return "\n\n".join(
            f"{data}, {protocol}\n\n{table(head + tail, own.select(shown).rows())}"
            for (data, protocol), own in self.table.group_by(
                "data", "protocol", maintain_order=True
            )
        )


def gather(title: str, cells: Mapping[Line, list[Cell]], notes: list[str]) -> Results:
    """Where a protocol tests each language once, a line gives the mean of the languages."""
    groups: dict[tuple[object, ...], list[Line]] = defaultdict(list)
    for line in cells:
        groups[line[:4]].append(line)
    rows = []
    for lines in groups.values():
        rows += [_row(line, [cells[line]]) for line in lines]
        joint = {line.trained_on for line in lines} == {"all"} and lines[0].protocol == "joint"
        if lines[1:] and (joint or all(line.trained_on == line.tested_on for line in lines)):
            mean = lines[0]._replace(trained_on="all" if joint else "each", tested_on=MEAN)
            rows.append(_row(mean, [cells[line] for line in lines]))
    confusions = [
        (*line, truth, predicted, sum(cell.confusion[i][j] for cell in own if cell.confusion))
        for line, own in cells.items()
        for i, truth in enumerate(own[0].classes if own[0].confusion else ())
        for j, predicted in enumerate(own[0].classes)
    ]
    names, types = [*Line._fields, "true", "predicted", "rows"], {"shots": pl.Int64}
    return Results(
        title,
        pl.DataFrame(rows, schema_overrides=types).fill_nan(None),
        pl.DataFrame(confusions, names, schema_overrides=types, orient="row"),
        notes,
    )


def _row(line: Line, tests: list[list[Cell]]) -> dict[str, object]:
    """`tests` holds the runs of each test set. Pooling the runs' resamples makes an interval for
    one run, so it covers the luck of the seed as well as that of the test rows."""
    runs = min(map(len, tests))
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # All undefined.
        figures = np.nanmean(_stacked(tests, runs, "figures"), axis=(0, 1))
        draws = np.nanmean(_stacked(tests, runs, "resampled"), axis=0).reshape(-1, len(METRICS))
        lows, highs = np.nanquantile(draws, [0.025, 0.975], axis=0)
    cells = [cell for own in tests for cell in own]
    row: dict[str, object] = {
        **line._asdict(),
        "runs": runs,
        "training_rows": round(np.mean([cell.training_rows for cell in cells])),
        "test_rows": round(sum(cell.test_rows for cell in cells) / runs),
    }
    for name, *values in zip(METRICS, figures, lows, highs, strict=True):
        row |= zip((name, f"{name}_low", f"{name}_high"), np.round(values, 5).tolist(), strict=True)
    speed = sum(cell.test_rows for cell in cells) / sum(cell.scoring_seconds for cell in cells)
    seconds = float(np.mean([cell.training_seconds for cell in cells]))
    return row | {"training_seconds": round(seconds, 2), "texts_per_second": round(speed)}


def _stacked(tests: list[list[Cell]], runs: int, part: str) -> Doubles:
    return np.array([[getattr(cell, part) for cell in own[:runs]] for own in tests], float)


def _range(ends: pl.Series) -> str:
    return "-" if ends.has_nulls() else f"{ends[0]:.3f}-{ends[1]:.3f}"
