"""`comity corpus build` on a million posts, and the agreement of the STOP corpus's two raters.

Usage: python -m benchmarks.corpus CORPORA [POSTS]
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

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
        words = pl.read_parquet(corpora / f"{source}.parquet")["text"].drop_nulls().str.split(" ")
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


def run(arguments: list[str]) -> tuple[float, float, float, dict]:
    """Seconds, CPU seconds, peak MB and the report. A small parent keeps the peak true."""
    probe = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
        "used = resource.getrusage(resource.RUSAGE_CHILDREN); "
        "print(used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)"
    )
    command = [sys.executable, "-c", probe, sys.executable, "-m", "comity", "corpus", *arguments]
    start = time.perf_counter()
    report, usage = subprocess.check_output(command, text=True).splitlines()
    cpu, peak = map(float, usage.split())
    return time.perf_counter() - start, cpu, peak, json.loads(report)


def speed(corpora: Path, count: int) -> None:
    print(f"| `build`, {count:,} posts, {os.cpu_count()} cores | Seconds | CPU | Peak MB | Kept |")
    print("|---|---:|---:|---:|---:|")
    with tempfile.TemporaryDirectory() as scratch:
        source, target = Path(scratch, "in.csv"), Path(scratch, "out.csv")
        write_export(corpora, count, source)
        for name, options in RUNS.items():
            *costs, report = run(
                ["build", str(source), "-o", str(target), "--json", "--effort=fast", *options]
            )
            cells = [name, *(f"{cost:,.0f}" for cost in costs), f"{report['kept']:,}"]
            print(f"| {' | '.join(cells)} |", flush=True)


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


def raters(corpora: Path) -> None:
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
    print("| Corpus | Question | Items | Raw | Cohen's kappa (95%) | Fleiss' kappa | Alpha |")
    print("|---|---|---:|---:|---:|---:|---:|")
    for unit, frame in units.items():
        for question, label in questions.items():
            result = agreement(Ratings(frame.select("item", "annotator", label=label)))
            raw, cohen, _, fleiss, alpha = result.overall.values()
            low, high = cohen.interval or (cohen.value, cohen.value)
            print(
                f"| {unit} | {question} | {result.items:,} | {raw.value:.3f} "
                f"| {cohen.value:.3f} ({low:.3f} to {high:.3f}) "
                f"| {fleiss.value:.3f} | {alpha.value:.3f} |"
            )
        kappas = {name: own["cohen_kappa"].value for name, own in result.categories.items()}
        common = {name: kappa for name, kappa in kappas.items() if result.counts[name] >= 20}
        least, most = min(common, key=common.get), max(common, key=common.get)
        span = f"{common[least]:.3f} (`{least}`) to {common[most]:.3f} (`{most}`)"
        print(f"| {unit} | Each code alone | {result.items:,} | | {span} | | |")


if __name__ == "__main__":
    raters(Path(sys.argv[1]))
    print()
    speed(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 1_000_000)
