"""The README's table and chart: accuracy against speed, for the bundled models and two peers.

Usage: python -m benchmarks.comparison CORPORA [--work FOLDER] [--fill-cache]
"""

import json
from pathlib import Path
from typing import Annotated

import polars as pl
import typer

from benchmarks import ROOT
from benchmarks.chart import TITLE, chart
from benchmarks.contenders import WORD_COUNTER, Contender, bundled, rates, toxic_bert
from benchmarks.tables import Row, Trial, replace, show
from benchmarks.texts import KINDS, WORK, shuffled
from comity.evaluate.metrics import auc
from recipes.suite import suite_rows

CHART = "docs/reference/comparison.svg"
ENGLISH = {"jigsaw-toxic": "Jigsaw", "olid": "OLID", "hasoc2020": "HASOC", "gametox": "Game chat"}
MOST_ENGLISH, MOST_OTHER = 250, 50  # The abusive rows of one set, and the clean ones.
SAVED_EVERY = 500
RANK = pl.row_index().over("name", "language", "abusive")
HEAD = (
    "Model",
    *ENGLISH.values(),
    "Other languages: mean AUC, lowest",
    "Texts a second, at worst",
    "At best",
)


def accuracy_rows(corpora: Path, work: Path) -> pl.DataFrame:
    """The suite's final rows on abuse of any kind. Outside English, only unseen corpora."""
    rows = suite_rows(corpora, work, final=True)
    rows = rows.with_columns(pl.col("abusive") >= 0.5, english=pl.col("language") == "en")
    english = pl.col("name").is_in(list(ENGLISH)) & (RANK < MOST_ENGLISH)
    other = (pl.col("part") == "unseen") & (RANK < MOST_OTHER)
    return rows.filter(
        pl.col("label").fill_null("abusive") == "abusive",
        pl.when("english").then(english).otherwise(other),
    ).select("name", "language", "english", "text", "abusive")


def cached_scores(contender: Contender, texts: list[str], folder: Path) -> list[float]:
    """Scores only the texts that the folder lacks. An interrupted run loses little."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{contender.name}.json"
    known = json.loads(path.read_bytes()) if path.exists() else {}
    missing = sorted(set(texts) - set(known), key=len)
    for at in range(0, len(missing), SAVED_EVERY):
        some = missing[at : at + SAVED_EVERY]
        known |= zip(some, contender.score(some).tolist(), strict=True)
        path.write_text(json.dumps(known))
    return [known[text] for text in texts]


def aucs(model: str, rows: pl.DataFrame) -> pl.DataFrame:
    sets = rows.group_by("name", "english", "language")
    found = [(model, *key[:2], auc(own["abusive"], own["score"])) for key, own in sets]
    return pl.DataFrame(found, ["model", "name", "english", "auc"], orient="row")


def line(model: str, accuracy: pl.DataFrame, speed: pl.DataFrame) -> Row:
    english = dict(accuracy.filter(model=model, english=True)["name", "auc"].rows())
    other = accuracy.filter(model=model, english=False)["auc"]
    slowest, *_, fastest = speed.filter(model=model).sort("rate")["rate", "kind"].rows()
    return (
        model,
        *(f"{english[name]:.2f}" for name in ENGLISH),
        f"{other.mean():.2f}, {other.min():.2f}",
        *(f"{float(f'{rate:.2g}'):,.0f} ({kind})" for rate, kind in (slowest, fastest)),
    )


def main(
    corpora: Path,
    work: Path = WORK,
    cache: Annotated[Path, typer.Option(help="For toxic-bert's scores.")] = ROOT / "build/peers",
    fill_cache: Annotated[
        bool, typer.Option("--fill-cache", help="Only that, on one core.")
    ] = False,
    trial: Trial = False,
) -> None:
    work.mkdir(parents=True, exist_ok=True)
    rows, bert = accuracy_rows(corpora, work), toxic_bert(1 if fill_cache else None)
    if trial:
        rows = rows.filter(RANK < 1)
    texts = rows["text"].to_list()
    scores = {bert.name: cached_scores(bert, texts, cache)}
    if fill_cache:
        return
    slow, quick = (
        [bundled(model, effort) for model in ("general", "open")] for effort in ("thorough", "fast")
    )
    scores |= {each.name: each.score(texts) for each in (*slow, *quick, WORD_COUNTER)}
    accuracy = pl.concat(
        aucs(name, rows.with_columns(pl.Series("score", own))) for name, own in scores.items()
    )
    timings = []
    for kind in KINDS:
        for group in ([*slow, bert], [*quick, WORD_COUNTER]):
            found = rates(group, shuffled(corpora, kind), 3, trial)
            timings += [(each.name, kind, rate) for each, rate in zip(group, found, strict=True)]
    speed = pl.DataFrame(timings, ["model", "kind", "rate"], orient="row")
    names = [each.name for each in (slow[0], quick[0], slow[1], quick[1], bert, WORD_COUNTER)]
    table = show(HEAD, [line(name, accuracy, speed) for name in names])
    (cache / "trial.svg" if trial else ROOT / CHART).write_text(chart(names, accuracy, speed))
    if not trial:
        replace(ROOT / "README.md", "comparison", f"{table}\n\n![{TITLE}]({CHART})")


if __name__ == "__main__":
    typer.run(main)
