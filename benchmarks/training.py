"""The time and memory that `comity train` takes on 100,000 comments, and the models' speed.

Usage: python -m benchmarks.training CORPORA [KIND...]
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

import polars as pl

from benchmarks.measuring import comity, measured, timed
from benchmarks.tables import show
from comity import Detector

ROWS = 100_000


def comments(corpora: Path) -> pl.DataFrame:
    """Long English comments and short Indic ones, half of each."""
    english = pl.read_parquet(corpora / "jigsaw-toxic/train.parquet")
    indic = pl.read_parquet(corpora / "macd/train.parquet")
    parts = (
        english.select("text", label=pl.col("toxic") == 1),
        indic.select("text", label=pl.col("label") == 0),
    )
    return pl.concat(part.sample(ROWS // 2, seed=0) for part in parts)


def main(corpora: Path, kinds: list[str]) -> None:
    frame, rows = comments(corpora), []
    texts = frame["text"].sample(20_000, seed=1).to_list()
    with tempfile.TemporaryDirectory() as scratch:
        frame.write_parquet(data := Path(scratch, "data.parquet"))
        for kind in kinds:
            model = Path(scratch, kind)
            run = measured(comity("train", data, "--kind", kind, "-o", model))
            detector = Detector(model)
            detector.score(texts[:100])
            speed = len(texts) / timed(partial(detector.score, texts))
            size = sum(path.stat().st_size for path in model.iterdir()) / 2**20
            rows.append((kind, *map(round, (run.seconds, run.megabytes, size, speed))))
    print(
        f"{ROWS:,} comments of {frame['text'].str.len_chars().mean():.0f} characters on average\n"
    )
    show(("Kind", "Seconds", "Peak MB", "Folder MB", "Texts scored a second"), rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or ["compact", "linear", "stream"])
