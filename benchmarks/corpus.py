"""`comity corpus build` on a million posts, and the agreement of the STOP corpus's two raters.

Usage: python -m benchmarks.corpus CORPORA [POSTS]
"""

import json
import re
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.measuring import comity, measured
from benchmarks.tables import Row, show
from benchmarks.texts import texts_of
from comity.corpus.agreement.measure import agreement
from comity.corpus.agreement.ratings import Ratings

SOURCES = (
    "tweeteval-emoji/test",
    "davidson/all",
    "macd/train",
    "stop-sr/train",
    "goemotions/train",
)
RUNS = {
    "Defaults": [],
    "`--language en --max-mixing 0.2 --sample uncertain=1000`": [
        *("--language", "en", "--max-mixing", "0.2", "--sample", "uncertain=1000"),
    ],
}


def write_export(corpora: Path, count: int, path: Path) -> None:
    """Each post joins the halves of two real ones of a corpus. Some are reposts or copies."""
    random = np.random.default_rng(0)
    parts = []
    for source in SOURCES:
        words = texts_of(corpora, source).str.split(" ")
        half = pl.lit((words.list.len() // 2 + 1).clip(0, 30))
        halves = words.list.head(half).list.join(" "), words.list.tail(half).list.join(" ")
        size = count // len(SOURCES)
        first, second = (
            each.sample(size, with_replacement=True, seed=n) for n, each in enumerate(halves)
        )
        parts.append(first + " " + second)
    texts = pl.concat(parts).shuffle(0)
    count, text, other = len(texts), pl.col("text"), pl.col("text").shift(7, fill_value="")
    draw = pl.lit(pl.Series(random.random(count)))
    export = pl.DataFrame(
        {
            "id": np.arange(count) + 10**18,
            "author": pl.Series(random.integers(1, 450, count) * random.integers(1, 450, count)),
            "created_at": np.datetime64("2024-01-01", "ms") + np.arange(count) * 30_000,
            "text": texts,
        }
    ).with_columns(
        text=pl.when(draw < 0.05)
        .then("RT @someone: " + other)
        .when(draw < 0.08)
        .then(other)
        .when(draw < 0.11)
        .then(other + " lol")
        .when(draw < 0.12)
        .then(text + " call +381 64 123 4567")
        .when(draw < 0.4)
        .then(pl.format("@user{} {}", "author", "text"))
        .otherwise(text)
    )
    export.write_csv(path)


def speed(corpora: Path, count: int) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        source, target = Path(scratch, "in.csv"), Path(scratch, "out.csv")
        write_export(corpora, count, source)
        build = comity("corpus", "build", source, "-o", target, "--json", "--effort=fast")
        for name, options in RUNS.items():
            *costs, report, _ = measured([*build, *options])
            yield name, *map(round, costs), json.loads(report)["kept"]


def stop_ratings(corpora: Path) -> pl.DataFrame:
    """The raters coded each sentence of a post, and the sentences are those of `stop-sr`."""
    posts = pl.read_parquet(corpora / "stop-sr-paragraphs/*.parquet")
    rows = [
        (post["paragraph_id"], place, rater, sorted(set(re.findall(r"U|[1-7][a-c]?", cell))))
        for post in posts.iter_rows(named=True)
        for rater in ("annotator1", "annotator2")
        for place, cell in enumerate(post[rater].split(","))
    ]
    schema = {"post": int, "sentence": int, "annotator": str, "codes": pl.List(pl.String)}
    return pl.DataFrame(rows, schema, orient="row")


def raters(corpora: Path) -> Iterator[Row]:
    codes, rated = pl.col("codes"), stop_ratings(corpora)
    units = {
        "`stop-sr`": rated.with_columns(item=pl.format("{}/{}", "post", "sentence")),
        "`stop-sr-paragraphs`": rated.group_by("annotator", item=pl.col("post").cast(pl.String))
        .agg(codes.explode().drop_nulls().unique().sort())
        .sort("item", "annotator"),
    }
    questions = {
        "Abusive or not": pl.concat_list((codes.list.len() > 0).cast(pl.String)),
        "Hateful or not": pl.concat_list(codes.list.join("").str.contains(r"\d").cast(pl.String)),
        "Every code": codes,
    }
    for unit, frame in units.items():
        for question, label in questions.items():
            result = agreement(Ratings(frame.select("item", "annotator", label=label)))
            raw, cohen, _, fleiss, alpha = result.overall.values()
            low, high = cohen.interval or (cohen.value, cohen.value)
            kappa = f"{cohen.value:.3f} ({low:.3f} to {high:.3f})"
            yield unit, question, result.items, raw.value, kappa, fleiss.value, alpha.value
        kappas = {name: own["cohen_kappa"].value for name, own in result.categories.items()}
        common = {name: kappa for name, kappa in kappas.items() if result.counts[name] >= 20}
        least, most = min(common, key=common.get), max(common, key=common.get)
        span = f"{common[least]:.3f} (`{least}`) to {common[most]:.3f} (`{most}`)"
        yield unit, "Each code alone", result.items, "", span, "", ""


def main(corpora: Path, count: int = 1_000_000) -> None:
    head = ("Corpus", "Question", "Items", "Raw", "Cohen's kappa (95%)", "Fleiss' kappa", "Alpha")
    show(head, raters(corpora))
    head = (f"`build`, {count:,} posts", "Seconds", "CPU", "Peak MB", "Kept")
    show(head, speed(corpora, count))


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(int, sys.argv[2:]))
