"""An experiment's results as LaTeX tables."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from comity.evaluate.measure import TITLES
from comity.evaluate.significance import LEVEL
from comity.train.experiment.results import MEAN, Results

_ESCAPES = str.maketrans(
    {
        **{sign: f"\\{sign}" for sign in "&%$#_{}"},
        **{sign: f"{{{sign}}}" for sign in "[*"},  # The end of the row above would take these.
        **dict.fromkeys(map(chr, range(32)), " "),
        **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
        **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"},
    }
)
_TABLE = r"""\begin{table}
\centering
\caption{%s}
\begin{tabular}{%s}
\toprule
%s \\
\midrule
%s
\bottomrule
\end{tabular}
\end{table}
"""
_TEST = ["shots", "trained_on", "tested_on"]


def latex(results: Results) -> str:
    """A table for each data set and protocol."""
    tables = (_table(own, pairs, results.metric) for _, _, own, pairs in results.sections())
    return "\n".join(["% Needs \\usepackage{booktabs}.\n", *tables])


def _table(lines: pl.DataFrame, comparisons: pl.DataFrame, metric: str) -> str:
    """A column for each test, or for each metric where there is only one test."""
    several = lines["tested_on"].n_unique() > 1
    keys = {"shots": "Training rows"} if lines["shots"].count() else {}
    if lines.group_by("kind", "shots", "tested_on").len()["len"].max() != 1:
        keys["trained_on"] = "Trained on"
    keys["kind"] = "Model"
    marked = _marked(lines, comparisons, metric)
    tests = lines["tested_on"].unique(maintain_order=True).to_list()
    rows = []
    for block in marked.partition_by(list(keys)[:-1] or "data"):
        for names, own in block.group_by(*keys, maintain_order=True):
            by_test = {line["tested_on"]: line for line in own.to_dicts()}
            shown = [(t, metric) for t in tests] if several else [(tests[0], m) for m in TITLES]
            cells = (_cell(by_test.get(test, {}), name, name == metric) for test, name in shown)
            rows.append(" & ".join([*map(_escaped, names), *cells]) + r" \\")
        rows.append(r"\midrule")
    columns = [("Mean" if test == MEAN else test) for test in tests] if several else TITLES.values()
    head = " & ".join(map(_escaped, [*keys.values(), *columns]))
    caption = _caption(lines, TITLES[metric], several, comparisons.height)
    return _TABLE % (caption, "l" * len(keys) + "r" * len(columns), head, "\n".join(rows[:-1]))


def _marked(lines: pl.DataFrame, comparisons: pl.DataFrame, metric: str) -> pl.DataFrame:
    """With whether each line is the `best` on its test, or significantly `worse` than that."""
    pairs = comparisons.filter("significant").select(*_TEST, "first", "second").rows()
    apart = {(*pair[:3], frozenset(pair[3:])) for pair in pairs}
    leader = pl.col("kind").sort_by(metric, nulls_last=False).last().over(_TEST)
    rivals = lines.select(*_TEST, "kind", leader=leader).rows()
    return lines.with_columns(
        best=(pl.col(metric) == pl.max(metric).over(_TEST)) & bool(comparisons.height),
        worse=pl.Series([(*row[:3], frozenset(row[3:])) in apart for row in rivals]),
    )


def _cell(line: Mapping[str, Any], metric: str, compared: bool) -> str:
    if line.get(metric) is None:
        return "--"
    text, spread = f"{100 * line[metric]:.1f}", line[f"{metric}_sd"]
    text = rf"\mathbf{{{text}}}" if compared and line["best"] else text
    text += r"^{\dagger}" if compared and line["worse"] else ""
    return f"${text}$" if spread is None else rf"${text}_{{\pm {100 * spread:.1f}}}$"


def _caption(lines: pl.DataFrame, metric: str, several: bool, comparisons: int) -> str:
    data, protocol, seeds = lines["data", "protocol", "seeds"].row(0)
    caption = (
        f"{metric if several else 'Results'} on {_escaped(data)} ({_escaped(protocol)}), in \\%."
    )
    if seeds > 1:
        caption += f" Mean and standard deviation over {seeds} seeds."
    if comparisons:
        caption += (
            rf" The best {metric} is bold; $\dagger$ is significantly worse than that "
            f"(paired bootstrap, $p < {LEVEL}$ after Holm's correction)."
        )
    return caption


def _escaped(name: object) -> str:
    return str(name).translate(_ESCAPES)
