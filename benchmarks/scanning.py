"""A scan's speed beside `Detector.score`'s, its memory at two sizes, and what Dask adds.

Usage: python -m benchmarks.scanning CORPORA
"""

import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import polars as pl
import psutil
import typer
from distributed import LocalCluster

from benchmarks.measuring import Run, comity, measured, race
from benchmarks.tables import Row, Trial, record
from benchmarks.texts import numbered, shuffled
from comity import Detector
from comity.types import Effort

WORKER_SETTINGS = {"MALLOC_TRIM_THRESHOLD_": "268435456", "MALLOC_MMAP_THRESHOLD_": "33554432"}
HEAD = ("To Parquet", "Rows", "Rows a second", "Of `score`'s", "Own CPU seconds", "Peak MB")
SCORED = {"thorough": 5000, "fast": 500_000}
SCANS = (  # The last is run on Dask and by a plain script as well.
    ("thorough", "CSV", 20_000),
    ("thorough", "CSV", 200_000),
    ("fast", "CSV", 500_000),
    ("fast", "CSV", 5_000_000),
    ("fast", "Parquet", 1_000_000),
)
WRITERS = {"CSV": pl.DataFrame.write_csv, "Parquet": pl.DataFrame.write_parquet}
PLAIN_SCRIPT = """
import sys, comity, polars as pl
rows = pl.read_parquet(sys.argv[1])
scores = comity.Detector(effort=sys.argv[3]).score(rows["text"])
rows.hstack(scores.with_columns(pl.col(pl.Float32).round(4))).write_parquet(sys.argv[2])
"""


def score_rate(texts: pl.Series, effort: Effort, seconds: float) -> float:
    detector = Detector(effort=effort)
    detector.model.prepare()
    detector.score(texts[: len(texts) // 10])
    return len(texts) / race(lambda: detector.score(texts), seconds=seconds)[0]


def on_dask(command: list[str]) -> Run:
    os.environ.update(WORKER_SETTINGS)
    with LocalCluster(
        n_workers=os.cpu_count(),
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        env={"NUMBA_NUM_THREADS": "1"},
    ) as cluster:
        run = measured([*command, "--cluster", cluster.scheduler_address])
        held = sum(psutil.Process(each.pid).memory_info().rss for each in cluster.workers.values())
    return run._replace(megabytes=run.megabytes + held / 2**20)


def scans(tweets: pl.Series, scratch: Path, trial: bool) -> Iterator[Row]:
    def line(name: str, count: int, run: Run, whole: float) -> Row:
        rate, cpu = count / run.seconds, f"{run.cpu_seconds:.1f}"
        return name, count, round(rate), f"{rate / whole:.0%}", cpu, round(run.megabytes)

    def some(count: int) -> pl.Series:
        return numbered(tweets, count // 500 if trial else count)

    rates, output = {}, scratch / "out.parquet"
    for effort, kind, count in SCANS:
        if effort not in rates:
            scored = some(SCORED[effort])
            rates[effort] = score_rate(scored, effort, 0 if trial else 6)
            yield f"`{effort}`: `score`, in memory", len(scored), round(rates[effort]), "", "", ""
        rows, source = some(count).to_frame().with_row_index("id"), scratch / f"in.{kind.lower()}"
        WRITERS[kind](rows, source)
        command = comity("scan", source, "-o", output, "--effort", effort)
        name = f"`{effort}`: from {kind}"
        yield line(name, len(rows), measured(command), rates[effort])
    plain = measured([sys.executable, "-c", PLAIN_SCRIPT, source, output, effort])
    yield line(f"{name}, by a plain script", len(rows), plain, rates[effort])
    name += f", on {os.cpu_count()} Dask workers here"
    yield line(name, len(rows), on_dask(command), rates[effort])


def main(corpora: Path, trial: Trial = False) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        record("scans", HEAD, scans(shuffled(corpora, "tweets"), Path(scratch), trial), trial)


if __name__ == "__main__":
    typer.run(main)
