"""A scan's speed beside `Detector.score`'s, its memory at two sizes, and what Dask adds.

Usage: python -m benchmarks.scanning CORPORA [ROWS]

The rows are everyday tweets, drawn at random, each with a number added. The effort is fast.
"""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import polars as pl
import psutil
from distributed import LocalCluster

from comity import Detector

WORKER_SETTINGS = {"MALLOC_TRIM_THRESHOLD_": "268435456", "MALLOC_MMAP_THRESHOLD_": "33554432"}


def make_rows(corpora: Path, count: int) -> pl.DataFrame:
    tweets = pl.read_parquet(corpora / "tweeteval-emoji/*.parquet")["text"]
    drawn = tweets.gather(np.random.default_rng(0).integers(0, len(tweets), count))
    rows = drawn.to_frame().with_row_index("id")
    return rows.with_columns(pl.format("{} {}", "text", pl.col("id") % 9973).alias("text"))


def run_scan(source: Path, *options: str, others: tuple[psutil.Process, ...] = ()) -> list[float]:
    """Seconds, the scan's own CPU seconds, and the peak MB of it and `others` together."""
    command = [
        sys.executable,
        "-m",
        "comity",
        "scan",
        "--effort=fast",
        source,
        "-o",
        source.with_name("out.parquet"),
    ]
    start, before, peak = time.perf_counter(), sum(os.times()[2:4]), 0
    scan = psutil.Popen([*command, *options], stderr=subprocess.DEVNULL)
    while scan.poll() is None:
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, sum(process.memory_info().rss for process in (scan, *others)))
        time.sleep(0.02)
    assert scan.returncode == 0
    return [time.perf_counter() - start, sum(os.times()[2:4]) - before, peak / 2**20]


def main(corpora: Path, count: int = 5_000_000) -> None:
    rows, detector = make_rows(corpora, count), Detector(effort="fast")
    texts = rows["text"][: count // 10]
    detector.score(texts[:20_000])
    start = time.perf_counter()
    detector.score(texts)
    own = len(texts) / (time.perf_counter() - start)
    print(f"{os.cpu_count()} cores. `Detector.score`: {own:,.0f} rows a second\n")
    print("| To Parquet | Rows | Rows a second | Of `score`'s | Own CPU seconds | Peak MB |")
    print("|---|" + "---:|" * 5)

    def show(name: str, size: int, seconds: float, cpu: float, peak: float) -> None:
        speed = f"{size / seconds:,.0f} | {size / seconds / own:.0%}"
        print(f"| {name} | {size:,} | {speed} | {cpu:.1f} | {peak:.0f} |", flush=True)

    with tempfile.TemporaryDirectory() as scratch:
        for name, write in (
            ("CSV", pl.DataFrame.write_csv),
            ("Parquet", pl.DataFrame.write_parquet),
        ):
            source = Path(scratch, f"in.{name.lower()}")
            for size in (count // 10, count):
                write(rows[:size], source)
                show(f"From {name}", size, *run_scan(source))
        rows[: count // 5].write_parquet(source)
        show("From Parquet", count // 5, *run_scan(source))
        os.environ.update(WORKER_SETTINGS)
        with LocalCluster(
            n_workers=os.cpu_count(),
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            env={"NUMBA_NUM_THREADS": "1"},
        ) as cluster:
            workers = tuple(psutil.Process(nanny.pid) for nanny in cluster.workers.values())
            figures = run_scan(source, "--cluster", cluster.scheduler_address, others=workers)
            show(f"From Parquet, on {len(workers)} Dask workers here", count // 5, *figures)


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(int, sys.argv[2:]))
