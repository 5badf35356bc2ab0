"""The bundled models on the validation suite's final rows, and the default one under audit.

Usage: python -m benchmarks.unseen CORPORA [--work FOLDER]
"""

from collections.abc import Iterator
from pathlib import Path

import polars as pl
import typer

from benchmarks.tables import Row, Trial, record
from benchmarks.texts import WORK
from comity import Detector
from comity.evaluate.audit import audit
from recipes.suite import scored, suite_rows, tables

COLUMNS = {
    "`general`": ("general", "thorough"),
    "`general` at `fast`": ("general", "fast"),
    "`open`": ("open", "thorough"),
}


def figures(rows: pl.DataFrame) -> dict[str, str]:
    unseen, _, seen, by_language, others = tables(rows).values()
    mean = unseen.row(by_predicate=pl.col("corpus") == "mean", named=True)
    blind = by_language.row(by_predicate=pl.col("language") == "all", named=True)
    share = dict(others["name", "flagged"].rows())
    dialects = share["African American English, no swearing"], share["The same in standard English"]
    return {
        "Corpora left out of training, mean AUC": f"{mean['AUC']:.3f}",
        "The same: abuse flagged, and clean rows flagged": (
            f"{mean['recall']:.0%}, {mean['false alarms']:.0%}"
        ),
        "MACD, the lowest AUC of five languages": f"{seen.filter(corpus='macd')['AUC'].min():.3f}",
        "Blind comments flagged: attacks on a group": f"{blind['hate']:.0%}",
        "Threats": f"{blind['threat']:.0%}",
        "Sexual harassment": f"{blind['sexual']:.0%}",
        "Insults": f"{blind['insult']:.0%}",
        "Plain statements about a group": f"{blind['group']:.1%}",
        "Reports and quotations of abuse": f"{blind['report']:.1%}",
        "Harmless words that look rude": f"{blind['lookalike']:.1%}",
        "Attacks still caught among calm sentences": (
            f"{share['Attacks still caught among calm sentences']:.0%}"
        ),
        "Unscreened everyday text, in all languages": f"{blind['unscreened']:.1%}",
        "Long Reddit posts without swearing": f"{share['Long Reddit posts, no swearing']:.1%}",
        "Tweets without swearing in African American English, and the same in standard English": (
            "{:.1%}, {:.1%}".format(*dialects)
        ),
    }


def audited(languages: str | None) -> Iterator[Row]:
    for title, value, _, subject in audit(Detector(), languages=languages).headline.values():
        share = None if value.rate is None else f"{value.rate:.1%}"
        yield f"{title} ({subject})" if subject else title, share


def main(corpora: Path, work: Path = WORK, trial: Trial = False) -> None:
    work.mkdir(parents=True, exist_ok=True)
    rows = suite_rows(corpora, work, final=True)
    rows = rows.filter((pl.col("part") != "seen") | (pl.col("name") == "macd"))
    if trial:
        diluted = pl.col("part") == "diluted"
        sets = pl.when(~diluted).then(pl.struct("name", pl.col("abusive") >= 0.5))
        tongue = pl.when(pl.col("part").is_in(["seen", "unseen"])).then("language")
        rows = rows.filter(pl.row_index().over(sets, tongue) < 3)
    columns = [
        figures(scored(rows, Detector(model, effort=effort))) for model, effort in COLUMNS.values()
    ]
    lines = [(name, *(own[name] for own in columns)) for name in columns[0]]
    record("unseen", ("Measure", *COLUMNS), lines, trial)
    record("audit", ("Measure", "`general`"), audited("pl" if trial else None), trial)


if __name__ == "__main__":
    typer.run(main)
