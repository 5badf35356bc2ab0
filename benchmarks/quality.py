"""A model's accuracy on test splits, beside alt-profanity-check's on the English ones.

Usage: python -m benchmarks.quality CORPORA [MODEL [EFFORT]]
"""

import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl
from profanity_check import predict_prob

from comity import Detector
from comity.evaluate.metrics import accuracy, auc, best_cut, macro_f1
from comity.types import DEFAULT_EFFORT, Effort
from recipes.assemble import mean_span_f1
from recipes.corpora import read_corpora

Scorer = Callable[[pl.Series], np.ndarray]
VAL_ROWS = 1500


def f1_with_cut_from_val(score: Scorer, rows: pl.DataFrame) -> float:
    val, test = rows.filter(split="val"), rows.filter(split="test")
    val = val.sample(min(len(val), VAL_ROWS), seed=0)
    cut = best_cut(val["abusive"] >= 0.5, score(val["text"]))
    return macro_f1(test["abusive"] >= 0.5, score(test["text"]) >= cut)


def main(corpora: Path, model: str = "general", effort: Effort = DEFAULT_EFFORT) -> None:
    detector, rows = Detector(model, effort=effort), read_corpora(corpora)

    def ours(texts: pl.Series) -> np.ndarray:
        return detector.score(texts)["abusive"].to_numpy()

    def peer(texts: pl.Series) -> np.ndarray:
        return predict_prob(texts.to_list())

    def flagged(score: Scorer, texts: pl.Series) -> np.ndarray:
        return detector.score(texts)["flagged"].to_numpy() if score is ours else peer(texts) >= 0.5

    def test(name: str) -> pl.DataFrame:
        return pl.read_parquet(corpora / name / "test.parquet")

    def show(name: str, measure: Callable[[Scorer], float | None], english: bool = True) -> None:
        other = f"{measure(peer):.3f}" if english else ""
        print(f"| {name} | {measure(ours):.3f} | {other} |", flush=True)

    print(f"| Measure | `{model}` | alt-profanity-check |\n|---|---:|---:|")
    tongue = pl.col("language").str.slice(0, 2)
    macd = {
        language: f1_with_cut_from_val(ours, rows.filter(tongue == language, corpus="macd"))
        for language in ("hi", "ta", "te", "kn", "ml")
    }
    each = ", ".join(f"{language} {f1:.3f}" for language, f1 in macd.items())
    show(f"MACD, mean macro-F1, cuts from val ({each})", lambda _: np.mean([*macd.values()]), False)

    jigsaw, wiki = test("jigsaw-toxic").filter("in_balanced_sample"), test("wiki-context")
    show("Jigsaw balanced sample, AUC", lambda score: auc(jigsaw["toxic"], score(jigsaw["text"])))
    show("`wiki-context`, AUC", lambda score: auc(wiki["toxic"], score(wiki["text"])))
    olid = test("olid")
    show("OLID, AUC", lambda score: auc(olid["subtask_a"] == "OFF", score(olid["text"])))
    for name, english in (("olid", True), ("stop-sr", False)):
        own = rows.filter(corpus=name)
        truth, texts = own.filter(split="test").select(pl.col("abusive") >= 0.5, "text")
        show(
            f"`{name}`, macro-F1, cut from val",
            lambda score, own=own: f1_with_cut_from_val(score, own),
            english,
        )
        show(
            f"`{name}`, macro-F1, default verdict",
            lambda score, truth=truth, texts=texts: macro_f1(truth, flagged(score, texts)),
            english,
        )
    dynahate = test("dynahate")
    hate = detector.score(dynahate["text"])["hate"].fill_null(0) >= 0.5
    show("`dynahate`, accuracy of `hate`", lambda _: accuracy(dynahate["hate"] == 1, hate), False)
    show(
        "`toxic-spans`, character F1", lambda _: mean_span_f1(detector, test("toxic-spans")), False
    )
    tweets = test("tweeteval-emoji")["text"]
    show("Everyday tweets flagged, per cent", lambda score: 100 * flagged(score, tweets).mean())


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
