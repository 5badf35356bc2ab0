"""Measure a bundled model on test splits and on the blind comments, and write its card."""

from pathlib import Path

import polars as pl
from jinja2 import Environment, FileSystemLoader

from comity import Detector
from comity.evaluate.metrics import auc, figures
from comity.models.manifest import Manifest
from comity.types import LABELS
from recipes.corpora import LANGUAGES, TABLE
from recipes.written import blind_rows, read_folder

MOST_TEST_ROWS, MOST_OTHER_ROWS = 200, 120  # Of a language in a corpus, if it is ours or not.
LONGEST = 600  # Characters.
FEWEST_BY_PEOPLE, FEWEST_BY_MODEL = 10, 3  # Rows of each class.
Line = dict[str, object]


def results(rows: pl.DataFrame, detector: Detector) -> list[Line]:
    """A line for each label of each supported language, and for all the blind comments together."""
    measured = detector.model.manifest.measured
    most = pl.when(pl.col("language").is_in(LANGUAGES)).then(MOST_TEST_ROWS)
    test = rows.filter(~pl.col("everyday"), pl.col("text").str.len_chars() < LONGEST, split="test")
    test = test.sample(fraction=1, shuffle=True, seed=0).filter(
        pl.col("language").is_in(list(measured)),
        pl.row_index().over("corpus", "language") < most.otherwise(MOST_OTHER_ROWS),
    )
    people, ours = (
        own.hstack(detector.score(own["text"]).select(pl.all().name.prefix("got_")))
        for own in (test, blind_rows().filter(split="test"))
    )
    lines = [
        {"language": language, "label": label}
        | {"people": _figures(people.filter(language=language), label, FEWEST_BY_PEOPLE)}
        | {"ours": _figures(ours.filter(language=language), label, FEWEST_BY_MODEL)}
        for language, labels in measured.items()
        for label in labels
    ]
    return lines + [
        {"language": None, "label": label, "ours": _figures(ours, label, FEWEST_BY_MODEL)}
        for label in LABELS
    ]


def _figures(rows: pl.DataFrame, label: str, fewest: int) -> Line | None:
    """Corpora that mark only one class are left out."""
    rows, truth = rows.drop_nulls([label, f"got_{label}"]), pl.col(label) >= 0.5
    rows = rows.filter(truth.any().over("corpus"), (~truth).any().over("corpus"))
    marked, scores = rows[label].to_numpy() >= 0.5, rows[f"got_{label}"].to_numpy()
    if min(marked.sum(), (~marked).sum()) < fewest:
        return None
    return {
        "rows": len(rows),
        "auc": auc(marked, scores),
        "recall": figures(marked, scores >= 0.5).recall,
        "false_alarms": float((scores[~marked] >= 0.5).mean()),
        "corpora": ", ".join(rows["corpus"].unique().sort()),
    }


def write_card(manifest: Manifest, lines: list[Line], rows: pl.DataFrame) -> str:
    """`rows` are those that the model could learn from."""
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent), trim_blocks=True, keep_trailing_newline=True
    )
    used = set(rows.filter(pl.col("split").is_in(["train", "val"]))["corpus"])
    return templates.get_template("card.md.jinja").render(
        manifest=manifest,
        is_open=manifest.name == "open",
        lines=lines,
        labels=LABELS,
        corpora={name: rules for name, rules in sorted(TABLE.items()) if name in used},
        written=len(rows.filter(corpus="written"))
        + len(read_folder("corrections", "codes", "text")),
        labelled=len(rows.filter("labelled", split="train")),
    )
