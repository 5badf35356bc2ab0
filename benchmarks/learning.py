"""What a model learns from a community's decisions, and what it forgets.

Usage: python -m benchmarks.learning CORPORA
"""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl
import typer

from benchmarks.measuring import timed
from benchmarks.tables import show
from comity import Detector
from comity.evaluate.metrics import auc
from comity.review.moderation.intake import sampling_key
from comity.train import train

SIZES, DRAWS = (100, 300, 1000, 3000), 3


def main(corpora: Path) -> None:
    chat = pl.read_parquet(corpora / "net-conda/posts.parquet").rename({"toxic": "abusive"})
    pool = chat.filter(split="train").select("text", "abusive")
    macd = pl.read_parquet(corpora / "macd/val.parquet").with_columns(abusive=pl.col("label") == 0)
    jigsaw = pl.read_parquet(corpora / "jigsaw-toxic/test.parquet").rename({"toxic": "abusive"})
    tests = [chat.filter(split="valid"), macd.sample(8000, seed=0), jigsaw.sample(3000, seed=0)]

    def aucs(detector: Detector) -> list[float]:
        return [auc(rows["abusive"], detector.score(rows["text"])["abusive"]) for rows in tests]

    def adapted(order: np.ndarray) -> list[float]:
        with tempfile.TemporaryDirectory() as scratch:
            pool[order].write_parquet(data := Path(scratch, "decisions.parquet"))
            seconds = timed(lambda: train(data, Path(scratch, "model"), start="general"))
            return [seconds, *aucs(Detector(Path(scratch, "model")))]

    general = Detector()
    scores, before = general.score(pool["text"])["abusive"].to_numpy(), aucs(general)
    chances = [np.random.default_rng(seed).random(pool.height) for seed in range(DRAWS)]
    orders = {
        "at random": chances,
        "by the queue": [sampling_key(scores, each) for each in chances],
    }
    lines = [("none", "", before[0], "", *before[1:], "")]
    for size in SIZES:
        for name, keys in orders.items():
            seconds, own, *others = np.mean([adapted(key.argsort()[:size]) for key in keys], axis=0)
            cut = 1 - (1 - own) / (1 - before[0])
            lines.append((size, name, own, f"{cut:.0%}", *others, f"{seconds:.1f}"))
    head = ("Decisions", "Chosen", "AUC", "1 - AUC cut by", "MACD AUC", "Jigsaw AUC", "Seconds")
    show(head, lines)


if __name__ == "__main__":
    typer.run(main)
