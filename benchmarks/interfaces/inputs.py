"""Files for the commands and the pages, and batches of texts for the calls and the routes."""

import shutil
from collections.abc import Callable, Iterator
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks import ROOT
from benchmarks.measuring import race
from benchmarks.texts import NEEDS_ENCODER
from comity import Detector

SMALL, LARGE, BATCH = 300, 20_000, 1000  # Rows of a file, and the texts of a large call.
IMAGE, LEXICON = ROOT / "examples/chat.png", ROOT / "examples/lexicon.csv"
_MOST_DECIDED, _SECONDS = 1000, 0.15


def user_name(text: str) -> str:
    return "".join(word.capitalize() for word in text.split()[:2])[:30] or "Nobody"


def write_inputs(texts: pl.Series, folder: Path) -> Path:
    """The labels are the model's own verdicts, and the authors, times and replies are random."""
    folder.mkdir()
    count, rng = len(texts), np.random.default_rng(0)
    labels, ids = Detector(effort="fast").score(texts)["flagged"].cast(pl.Int8), np.arange(count)

    def people() -> list[str]:
        return [f"user{int(count / 20 * draw**2)}" for draw in rng.random(count)]

    parents = np.where(rng.random(count) < 0.5, ids - rng.integers(1, 30, count), -1)
    posts = pl.DataFrame(
        {"post_id": ids, "text": texts, "label": labels, "author": people(), "parent_id": parents}
    ).with_columns(
        pl.when(pl.col("parent_id") >= 0).then("parent_id"), time=1_700_000_000 + 60 * ids
    )
    posts.write_csv(folder / "posts.csv")
    decided = pl.when(pl.col("post_id") < min(2 * count // 3, _MOST_DECIDED)).then("label")
    posts.with_columns(decided).write_csv(folder / "items.csv")
    pl.DataFrame({"source": people(), "target": people()}).write_csv(folder / "edges.csv")
    slips = rng.random(count) < 0.1
    ratings = {"item": ids // 2, "annotator": ids % 2, "label": labels.to_numpy()[ids // 2] ^ slips}
    pl.DataFrame(ratings).write_csv(folder / "ratings.csv")
    (folder / "texts.txt").write_text("\n".join(" ".join(text.split()) for text in texts), "utf-8")
    (folder / "names.txt").write_text("\n".join(map(user_name, texts)), "utf-8")
    words = texts.str.to_lowercase().str.extract_all(r"\b[a-z]{5,}\b").explode().drop_nulls()
    lemmas = words.unique(maintain_order=True).head(count // 10)
    pl.DataFrame({"lemma": lemmas, "language": "en"}).write_csv(folder / "lexicon.csv")
    (folder / "linear.toml").write_text('data = "posts.csv"\nkinds = "linear"\n')
    shutil.copy(IMAGE, folder)
    return folder


def milliseconds(job: Callable[[], object], trial: bool) -> str:
    return f"{1000 * race(job, seconds=0 if trial else _SECONDS)[0]:,.1f}"


def one_and_many(job: Callable[[list[str]], object], texts: pl.Series, trial: bool) -> list[str]:
    """Milliseconds for one text and for a batch. Each round has texts of its own."""
    fresh: Iterator[str] = cycle(texts[: 20 * BATCH].to_list())
    job([NEEDS_ENCODER])
    sizes = 1, 10 if trial else BATCH
    return [milliseconds(lambda n=size: job(list(islice(fresh, n))), trial) for size in sizes]
