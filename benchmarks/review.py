"""Import a million comments, then time the queue and decisions through a real server.

Usage: python -m benchmarks.review CORPORA [--rows N] [--database URL]

It measures SQLite and then PostgreSQL, which is a throwaway cluster unless `--database` names an
empty one. An import that takes over two minutes is interrupted, and the rest is measured on the
rows that it has stored.
"""

import signal
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path
from typing import NamedTuple

import httpx
import numpy as np
import polars as pl
import typer
from clusters import cluster, find_pg_ctl

from benchmarks.measuring import comity
from benchmarks.tables import Row, Trial, record
from benchmarks.texts import numbered, texts_of
from benchmarks.workbench import SHOWN, decide, running_site
from comity.review.schema import items
from comity.review.store import Store, last_id

SETS = ("tweeteval-emoji/train", "goemotions/train", "davidson/all", "macd/val")
ROUNDS, IMPORT_SECONDS, FILTER_SECONDS, MORE_ROWS = 15, 120, 1.5, 20_000
FILTERS = {
    "most severe first": "",
    "teaches most first": "order=teach",
    "a rare label": "label=threat",
    "a rare language": "language=sr",
    "a label and language that nothing has": "label=covert&language=zh",
    "the busiest author": "author=u1",
    "the busiest author, teaches most first": "author=u1&order=teach",
    "a rare word": "q=zebra",
    "a common word": "q=the",
    "a common word that is seldom flagged": "q=california",
    "two common words": "q=the+love",
}


class Figures(NamedTuple):
    store: Row
    queue: dict[str, Row]


def write_comments(texts: pl.Series, rows: int, path: Path) -> None:
    """A few authors write much, as on a real site."""
    random, number = np.random.default_rng(0), pl.int_range(rows)
    pl.select(
        id=(number.hash(0) // 1024).cast(pl.String),
        text=numbered(texts, rows),
        author=pl.format("u{}", pl.lit(pl.Series(100_000 ** random.random(rows)).cast(pl.Int64))),
        time=1_700_000_000 + 10 * number,
    ).write_csv(path)


def summary(responses: list[httpx.Response]) -> str:
    times = [1000 * each.raise_for_status().elapsed.total_seconds() for each in responses]
    return f"{np.median(times):.0f}, {max(times):.0f}" if times else ""


def time_filter(client: httpx.Client, query: str, rounds: int) -> Row:
    opened, decided, listed, end = [], [], [], time.monotonic() + FILTER_SECONDS
    while len(opened) < rounds and time.monotonic() < end:
        opened.append(client.get(f"/queue?{query}"))
        listed.append(client.get(f"/items?{query}"))
        decided += decide(client, opened[-1], query)
    return [summary(each) for each in (opened, decided, listed)]


def time_import(command: list[str]) -> float:
    started = time.perf_counter()
    with subprocess.Popen(command) as process:
        try:
            assert process.wait(IMPORT_SECONDS) == 0
        except subprocess.TimeoutExpired:
            process.send_signal(signal.SIGINT)
    return time.perf_counter() - started


def time_sharing(client: httpx.Client, command: list[str]) -> Row:
    """Decide ten times a second while more rows are imported."""
    opened, decided = client.get("/queue"), []
    with subprocess.Popen(command) as process:
        while process.poll() is None:
            decided += decide(client, decided[-1] if decided else opened)
            time.sleep(0.1)
    assert process.returncode == 0
    return "", summary(decided), ""


def measure(inputs: Path, database: str | None, rounds: int) -> Figures:
    with tempfile.TemporaryDirectory() as scratch:
        data = Path(scratch, "data")
        command = comity("review", "import", "--effort=fast", "--data", data)
        command += ["--database", database] if database else []
        seconds = time_import([*command, inputs / "comments.csv"])
        with closing(Store(data, database)) as store, store.read() as db:
            rows = last_id(db, items)
        with running_site(Path(scratch), "fast", database) as site:
            client = site.client("admin")
            queue = {name: time_filter(client, query, rounds) for name, query in FILTERS.items()}
            more = [*command, inputs / "more.csv", "--id-prefix", "more"]
            queue["during another import"] = time_sharing(client, more)
            item, seen = SHOWN.findall(client.get("/queue").text)[0]
            erased = client.post(f"/queue/{item}/erase", data={"seen": seen}).raise_for_status()
    return Figures(
        (rows, round(rows / seconds), round(1000 * erased.elapsed.total_seconds())), queue
    )


def main(
    corpora: Path, rows: int = 1_000_000, database: str | None = None, trial: Trial = False
) -> None:
    rows, rounds = (500, 2) if trial else (rows, ROUNDS)
    with ExitStack() as stack:
        if not database:
            pg_ctl = find_pg_ctl() or sys.exit("PostgreSQL is not installed")
            database = stack.enter_context(cluster(pg_ctl, durable=True))()
        inputs = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        for name, count in (("comments", rows), ("more", min(rows, MORE_ROWS))):
            write_comments(texts_of(corpora, *SETS), count, inputs / f"{name}.csv")
        sqlite, postgresql = (measure(inputs, each, rounds) for each in (None, database))
    head = ("Store", "Items", "Imported and scored a second", "Milliseconds to erase one")
    record("store", head, [("SQLite", *sqlite.store), ("PostgreSQL", *postgresql.store)], trial)
    head = ("SQLite: open", "Decide", "List", "PostgreSQL: open", "Decide", "List")
    lines = [(name, *own, *postgresql.queue[name]) for name, own in sqlite.queue.items()]
    record("queue", ("Milliseconds: median, slowest", *head), lines, trial)


if __name__ == "__main__":
    typer.run(main)
