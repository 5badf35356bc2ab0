"""Comity's speed and memory, beside alt-profanity-check's in the same run.

The effort is fast unless a row names another.

Usage: python -m benchmarks.speed CORPORA
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import polars as pl
from profanity_check import predict_prob

from benchmarks.measuring import comity, measured
from comity import Detector

ROUNDS = 7
SETS = {
    "everyday tweets": "tweeteval-emoji/test.parquet",
    "mostly abusive tweets": "davidson/all.parquet",
    "long comments": "wiki-context/test.parquet",
    "Indic comments": "macd/test.parquet",
}


def texts_of(corpora: Path, name: str) -> list[str]:
    return pl.read_parquet(corpora / SETS[name])["text"].fill_null("").to_list()


def race(*jobs: Callable[[], object], rounds: int = ROUNDS) -> list[float]:
    """Each job's median seconds. They take turns, after a round to warm up."""

    def timed(job: Callable[[], object]) -> float:
        start = time.perf_counter()
        job()
        return time.perf_counter() - start

    laps = [[timed(job) for job in jobs] for _ in range(rounds + 1)]
    return [statistics.median(seconds) for seconds in zip(*laps[1:], strict=True)]


def compare(name: str, count: int, ours: Callable[[], object], peer: Callable[[], object]) -> None:
    own, other = race(ours, peer)
    print(f"| {name} | {count / own:,.0f} | {count / other:,.0f} | {other / own:.2f} |", flush=True)


def time_command(name: str, *arguments: str) -> None:
    command = comity(*arguments)
    (seconds,) = race(lambda: subprocess.run(command, check=True, capture_output=True))
    print(f"| {name} | {seconds:.2f} | {measured(command).megabytes:.0f} |", flush=True)


def main(corpora: Path) -> None:
    detector = Detector(effort="fast")
    print(f"{os.cpu_count()} cores\n")
    print("| Texts a second | Comity | alt-profanity-check | Ratio |\n|---|---:|---:|---:|")
    for name in SETS:
        texts = texts_of(corpora, name)
        compare(
            f"`score`, {name}",
            len(texts),
            lambda texts=texts: detector.score(texts),
            lambda texts=texts: predict_prob(texts),
        )
    tweets = texts_of(corpora, "everyday tweets")
    compare(
        "`check_many`, everyday tweets",
        len(tweets),
        lambda: list(detector.check_many(tweets)),
        lambda: predict_prob(tweets),
    )
    for name in list(SETS)[:2]:
        few = texts_of(corpora, name)[:500]
        compare(
            f"`check`, one at a time, {name}",
            len(few),
            lambda few=few: [detector.check(text) for text in few],
            lambda few=few: [predict_prob([text]) for text in few],
        )

    thorough = Detector(effort="thorough")
    for name in SETS:
        few = texts_of(corpora, name)[:1000]
        compare(
            f"`score` at the effort thorough, {name}",
            len(few),
            lambda few=few: thorough.score(few),
            lambda few=few: predict_prob(few),
        )

    print("\n| Whole process | Seconds | Peak MB |\n|---|---:|---:|")
    time_command("`comity check hello`", "check", "hello")
    time_command("`comity check`, with the encoder", "check", "Muslims do not belong here")
    with tempfile.TemporaryDirectory() as scratch:
        source, target = Path(scratch, "in.csv"), Path(scratch, "out.csv")
        for copies in (1, 10):
            pl.DataFrame({"text": tweets * copies}).write_csv(source)
            name = f"`comity scan --effort fast`, CSV to CSV, {len(tweets) * copies:,} tweets"
            time_command(name, "scan", "--effort=fast", str(source), "-o", str(target))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
