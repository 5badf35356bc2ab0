"""From cells to a table: means over seeds and folds, with bootstrap intervals."""

import warnings
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import astuple, dataclass, field
from typing import NamedTuple

import numpy as np
import polars as pl

from comity.arrays import Doubles
from comity.evaluate.measure import TITLES
from comity.evaluate.significance import LEVEL, Metric, differences, holm
from comity.report.markdown import table
from comity.train.experiment.cells import METRICS, Run

MEAN = "mean"


class Line(NamedTuple):
    data: str
    protocol: str
    kind: str
    shots: int | None
    trained_on: str
    tested_on: str


_COMPARISON = {
    **{name: pl.Int64 if name == "shots" else pl.String for name in Line._fields if name != "kind"},
    **dict.fromkeys(("first", "second"), pl.String),
    **dict.fromkeys(("difference", "low", "high", "p"), pl.Float64),
}


@dataclass(frozen=True)
class Results:
    """`table` has a row for each `Line`, and `confusions` one for each pair of its classes.

    `comparisons` has one for each pair of kinds on each test, by `metric`. `runs` are what each
    line is the mean of, `means` are the lines that average languages, and `record` has
    the versions and hashes.
    """

    title: str
    metric: Metric
    table: pl.DataFrame
    confusions: pl.DataFrame
    comparisons: pl.DataFrame
    runs: dict[Line, list[Run]]
    means: set[Line]
    notes: list[str]
    record: Mapping[str, object] = field(default_factory=dict)

    @property
    def predictions(self) -> pl.DataFrame:
        """A row for each test row in each run."""
        frames = []
        for line, runs in self.runs.items():
            for run in runs if line not in self.means else ():
                named = line._asdict() | {"seed": run.seed, "fold": run.fold}
                named["model"] = run.model and run.model.name
                types = dict.fromkeys(("shots", "seed", "fold"), pl.Int64)
                keys = pl.DataFrame([named], {name: types.get(name, pl.String) for name in named})
                frames.append(
                    keys.join(run.predictions.frame(), how="cross", maintain_order="right")
                )
        return pl.concat(frames, how="diagonal")

    def sections(self) -> Iterator[tuple[str, str, pl.DataFrame, pl.DataFrame]]:
        """Each data set and protocol, with its part of `table` and of `comparisons`."""
        for (data, protocol), own in self.table.group_by("data", "protocol", maintain_order=True):
            yield data, protocol, own, self.comparisons.filter(data=data, protocol=protocol)

    def __str__(self) -> str:
        head = [
            *("Kind", "Training rows", "Trained on", "Tested on", "Accuracy", "Precision"),
            *("Recall", "Macro-F1", "SD", "95% interval", "Weighted F1", "AUC", "Training s"),
            "Texts/s",
        ]
        interval = pl.concat_list("macro_f1_low", "macro_f1_high").map_elements(_range, pl.String)
        shown = [
            *("kind", "training_rows", "trained_on", "tested_on", *METRICS[:4], "macro_f1_sd"),
            *(interval, *METRICS[4:], pl.col("training_seconds").round(1).cast(pl.String)),
            "texts_per_second",
        ]
        return "\n\n".join(
            f"{data}, {protocol}\n\n{table(head, own.select(shown).rows())}"
            + _differing(comparisons, self.metric)
            for data, protocol, own, comparisons in self.sections()
        )


def gather(
    title: str,
    metric: Metric,
    runs: Mapping[Line, list[Run]],
    notes: list[str],
    joint: Collection[str],
) -> Results:
    """Where a protocol tests each language once, a line gives the mean of the languages.

    `joint` names the protocols that do so with one model of them all.
    """
    groups: dict[tuple[object, ...], list[Line]] = defaultdict(list)
    for line in runs:
        groups[line[:4]].append(line)
    tests: dict[Line, list[list[Run]]] = {}
    for lines in groups.values():
        tests |= {line: [runs[line]] for line in lines}
        is_joint = lines[0].protocol in joint
        if lines[1:] and (is_joint or all(line.trained_on == line.tested_on for line in lines)):
            mean = lines[0]._replace(trained_on="all" if is_joint else "each", tested_on=MEAN)
            tests[mean] = [runs[line] for line in lines]
    cells = {line: [run.cell for run in own] for line, own in runs.items()}
    pooled = {line: [run for each in own for run in each] for line, own in tests.items()}
    confusions = [
        (*line, truth, predicted, sum(cell.confusion[i][j] for cell in own if cell.confusion))
        for line, own in cells.items()
        for i, truth in enumerate(own[0].classes if own[0].confusion else ())
        for j, predicted in enumerate(own[0].classes)
    ]
    names, types = [*Line._fields, "true", "predicted", "rows"], {"shots": pl.Int64}
    rows = [_row(*each) for each in tests.items()]
    return Results(
        title,
        metric,
        pl.DataFrame(rows, schema_overrides=types).fill_nan(None),
        pl.DataFrame(confusions, names, schema_overrides=types, orient="row"),
        _comparisons(pooled, metric),
        pooled,
        tests.keys() - runs.keys(),
        notes,
    )


def by_test(runs: Mapping[Line, list[Run]]) -> dict[Line, dict[str, list[Run]]]:
    """The runs of each kind that sat a test, which is a line with no kind."""
    tests: dict[Line, dict[str, list[Run]]] = defaultdict(dict)
    for line, own in runs.items():
        tests[line._replace(kind="")][line.kind] = own
    return tests


def _comparisons(runs: Mapping[Line, list[Run]], metric: Metric) -> pl.DataFrame:
    """Those of one data set and protocol, which make one table, are corrected together."""
    rows = []
    for test, kinds in by_test(runs).items():
        models = {kind: [run.predictions for run in own] for kind, own in kinds.items()}
        seeds = [run.seed for run in next(iter(kinds.values()))]
        rows += [
            (*test[:2], *test[3:], *astuple(gap)) for gap in differences(models, seeds, metric)
        ]
    found = pl.DataFrame(rows, _COMPARISON, orient="row")
    found = found.with_columns(p_holm=holm(pl.col("p")).over("data", "protocol"))
    return found.with_columns(significant=pl.col("p_holm") < LEVEL)


def _differing(comparisons: pl.DataFrame, metric: Metric) -> str:
    if not comparisons.height:
        return ""
    found = comparisons.filter("significant")
    lead = (
        f"\n\nSignificant differences in {TITLES[metric]}: {found.height} of {comparisons.height}"
    )
    head = "First", "Second", "Training rows", "Trained on", "Tested on", "Difference"
    shown = found["first", "second", "shots", "trained_on", "tested_on", "difference", "p_holm"]
    return f"{lead}\n\n{table([*head, 'Corrected p'], shown.rows())}" if found.height else lead


def _row(line: Line, tests: list[list[Run]]) -> dict[str, object]:
    """`tests` holds the runs of each test set. Pooling the runs' resamples makes an interval for
    one run, so it covers the luck of the seed as well as that of the test rows."""
    runs = min(map(len, tests))
    seeds = np.array([run.seed for run in tests[0][:runs]])
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # All undefined.
        each = _stacked(tests, runs, "figures")
        figures = np.nanmean(each, axis=(0, 1))
        by_seed = [np.nanmean(each[:, seeds == seed], axis=(0, 1)) for seed in np.unique(seeds)]
        spreads = np.nanstd(by_seed, axis=0, ddof=1)
        draws = np.nanmean(_stacked(tests, runs, "resampled"), axis=0).reshape(-1, len(METRICS))
        lows, highs = np.nanquantile(draws, [0.025, 0.975], axis=0)
    cells = [run.cell for own in tests for run in own]
    row: dict[str, object] = {
        **line._asdict(),
        "runs": runs,
        "seeds": len(by_seed),
        "training_rows": round(np.mean([cell.training_rows for cell in cells])),
        "test_rows": round(sum(cell.test_rows for cell in cells) / runs),
    }
    for name, *values in zip(METRICS, figures, lows, highs, spreads, strict=True):
        names = name, f"{name}_low", f"{name}_high", f"{name}_sd"
        row |= zip(names, np.round(values, 5).tolist(), strict=True)
    speed = sum(cell.test_rows for cell in cells) / sum(cell.scoring_seconds for cell in cells)
    seconds = float(np.mean([cell.training_seconds for cell in cells]))
    return row | {"training_seconds": round(seconds, 2), "texts_per_second": round(speed)}


def _stacked(tests: list[list[Run]], runs: int, part: str) -> Doubles:
    return np.array([[getattr(run.cell, part) for run in own[:runs]] for own in tests], float)


def _range(ends: pl.Series) -> str:
    return "-" if ends.has_nulls() else f"{ends[0]:.3f}-{ends[1]:.3f}"
