"""A model's accuracy on test splits at each effort, beside alt-profanity-check's on English ones.

Usage: python -m benchmarks.quality CORPORA [--work FOLDER] [--model MODEL]
"""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated

import numpy as np
import polars as pl
import typer

from benchmarks.contenders import WORD_COUNTER
from benchmarks.tables import Row, Trial, record
from benchmarks.texts import WORK, read, shuffled
from comity import Detector
from comity.evaluate.metrics import accuracy, auc, best_cut, macro_f1
from recipes.assemble import mean_span_f1
from recipes.rows import corpus_rows

Scorer = Callable[[pl.Series], pl.DataFrame]  # As `Detector.score`.
VAL_ROWS, TWEETS = 1500, 20_000


def peer(texts: pl.Series) -> pl.DataFrame:
    scores = WORD_COUNTER.score(texts.to_list())
    return pl.DataFrame({"abusive": scores, "flagged": scores >= 0.5})


def macro_f1s(score: Scorer, rows: pl.DataFrame) -> tuple[float, float]:
    """With a cut that is chosen on val, and with the default verdict."""
    val, test = rows.filter(split="val"), rows.filter(split="test")
    val = val.sample(min(len(val), VAL_ROWS), seed=0)
    cut = best_cut(val["abusive"] >= 0.5, score(val["text"])["abusive"])
    truth, found = test["abusive"] >= 0.5, score(test["text"])
    return macro_f1(truth, found["abusive"] >= cut), macro_f1(truth, found["flagged"])


def measures(
    corpora: Path, rows: pl.DataFrame, detectors: list[Detector], most: int | None
) -> Iterator[Row]:
    ours = [detector.score for detector in detectors]
    everyone = [*ours, peer]

    def test(name: str) -> pl.DataFrame:
        return read(corpora, f"{name}/test")[:most]

    def aucs(rows: pl.DataFrame, truth: pl.Series) -> list[float | None]:
        return [auc(truth, score(rows["text"])["abusive"]) for score in everyone]

    macd = rows.filter(corpus="macd").with_columns(pl.col("language").str.slice(0, 2))
    tongues = [macd.filter(language=tag) for tag in ("hi", "ta", "te", "kn", "ml")]
    means = (np.mean([macro_f1s(score, own)[0] for own in tongues]) for score in ours)
    yield "MACD, mean macro-F1 of five languages, cuts from val", *means, ""
    jigsaw = test("jigsaw-toxic").filter("in_balanced_sample")
    wiki, olid = test("wiki-context"), test("olid")
    yield "Jigsaw balanced sample, AUC", *aucs(jigsaw, jigsaw["toxic"])
    yield "`wiki-context`, AUC", *aucs(wiki, wiki["toxic"])
    yield "OLID, AUC", *aucs(olid, olid["subtask_a"] == "OFF")
    for title, name, scorers, blank in (
        ("OLID", "olid", everyone, ()),
        ("`stop-sr`", "stop-sr", ours, ("",)),
    ):
        own = rows.filter(corpus=name)
        from_val, default = zip(*(macro_f1s(score, own) for score in scorers), strict=True)
        yield f"{title}, macro-F1, cut from val", *from_val, *blank
        yield f"{title}, macro-F1, default verdict", *default, *blank
    dynahate, spans = test("dynahate"), test("toxic-spans")
    hate = (score(dynahate["text"])["hate"].fill_null(0) >= 0.5 for score in ours)
    yield "`dynahate`, accuracy of `hate`", *(accuracy(dynahate["hate"] == 1, h) for h in hate), ""
    yield "`toxic-spans`, character F1", *(mean_span_f1(each, spans) for each in detectors), ""
    tweets = shuffled(corpora, "tweets")[: most or TWEETS]
    shares = (f"{score(tweets)['flagged'].mean():.1%}" for score in everyone)
    yield "Everyday tweets flagged, swearing included", *shares


def main(
    corpora: Path,
    work: Path = WORK,
    model: Annotated[str, typer.Option(help="Another model's table is only printed.")] = "general",
    trial: Trial = False,
) -> None:
    work.mkdir(parents=True, exist_ok=True)
    rows = corpus_rows(corpora, work).filter(pl.col("corpus").is_in(["macd", "olid", "stop-sr"]))
    if trial:
        rows = rows.filter(pl.row_index().over("corpus", "language", "split") < 10)
    detectors = [Detector(model, effort=effort) for effort in ("thorough", "fast")]
    lines = measures(corpora, rows, detectors, 30 if trial else None)
    head = ("Measure", "`thorough`", "`fast`", WORD_COUNTER.name)
    record("accuracy", head, lines, trial or model != "general")


if __name__ == "__main__":
    typer.run(main)
