"""Import a million comments, then time the queue and decisions through a real server.

Usage: python -m benchmarks.review CORPORA [--rows N] [--postgresql | --database URL]

`--postgresql` starts a throwaway cluster, and a `--database` must be empty. An import that takes
over two minutes is interrupted, and the rest is measured on the rows that it has stored.
"""

import argparse
import os
import re
import resource
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import httpx
import numpy as np
import polars as pl

from comity.review import accounts
from comity.review.schema import items
from comity.review.store import Store, last_id
from tests.clusters import cluster, find_pg_ctl

SETS = ("tweeteval-emoji/train", "goemotions/train", "davidson/all", "macd/val")
ROUNDS, IMPORT_SECONDS, FILTER_SECONDS, MORE_ROWS = 15, 120, 2, 20_000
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


def write_comments(corpora: Path, rows: int, path: Path) -> None:
    """Real texts, each made distinct by a number. A few authors write much, as on a real site."""
    texts = pl.concat(pl.read_parquet(corpora / f"{name}.parquet")["text"] for name in SETS)
    random, number = np.random.default_rng(0), pl.int_range(rows)
    pl.select(
        id=(number.hash(0) // 1024).cast(pl.String),
        text=pl.format("{} {}", pl.lit(texts.sample(rows, with_replacement=True, seed=0)), number),
        author=pl.format("u{}", pl.lit(pl.Series(100_000 ** random.random(rows)).cast(pl.Int64))),
        time=1_700_000_000 + 10 * number,
    ).write_csv(path)


@contextmanager
def moderator(data: Path, database: str | None) -> Iterator[httpx.Client]:
    with closing(Store(data, database)) as store:
        link = accounts.invite(store, "admin")
        login = accounts.accept(store, link, os.urandom(4).hex(), os.urandom(16).hex())
    command = comity(data, database, "serve", "--port", "0", "--effort=fast")
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = next(filter(None, (re.search("on (http[^,]+),", line) for line in server.stderr)))
            transport, cookies = httpx.HTTPTransport(retries=8), {"comity_login": login}
            with httpx.Client(base_url=url[1], cookies=cookies, transport=transport) as client:
                client.timeout = 60
                csrf = re.search(r'csrf" content="(\w+)', client.get("/queue").text)[1]
                client.headers["X-CSRF-Token"] = csrf
                yield client
        finally:
            server.terminate()


def comity(data: Path, database: str | None, *words: str) -> list[str]:
    place = ["--data", str(data), *(["--database", database] if database else [])]
    return [sys.executable, "-m", "comity", *words, *place]


def time_queue(client: httpx.Client) -> None:
    print("| Queue, ms (median, slowest) | Open it | Decide, and get the next | List 25 items |")
    print("|---|---|---|---|")
    for name, query in FILTERS.items():
        opened, decided, listed, end = [], [], [], time.monotonic() + FILTER_SECONDS
        while len(opened) < ROUNDS and time.monotonic() < end:
            opened.append(client.get(f"/queue?{query}"))
            listed.append(client.get(f"/items?{query}"))
            decided += decide(client, opened[-1], query)
        print(f"| {name} |", *map(summary, (opened, decided, listed)), flush=True)


def decide(client: httpx.Client, shown: httpx.Response, query: str = "") -> list[httpx.Response]:
    if not (item := re.search(r'data-item="(\d+)" data-seen="(\w+)', shown.text)):
        return []
    form = {"item": item[1], "seen": item[2], "action": "abusive"}
    answer = client.post(f"/queue?{query}", data=form)
    assert "Marked abusive" in answer.text
    return [answer]


def time_import(table: Path, data: Path, database: str | None) -> None:
    start = time.perf_counter()
    with subprocess.Popen(
        comity(data, database, "review", "import", str(table), "--effort=fast")
    ) as process:
        try:
            assert process.wait(IMPORT_SECONDS) == 0
        except subprocess.TimeoutExpired:
            process.send_signal(signal.SIGINT)
    seconds, used = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    with closing(Store(data, database)) as store, store.read() as db:
        rows = last_id(db, items)
    print(
        f"Imported and scored {rows:,} rows at {rows / seconds:,.0f} a second, in "
        f"{used.ru_utime + used.ru_stime:.0f} CPU seconds and {used.ru_maxrss >> 10} MB.\n"
    )


def time_sharing(client: httpx.Client, table: Path, data: Path, database: str | None) -> None:
    """Decide ten times a second while more rows are imported."""
    command = comity(
        data, database, "review", "import", str(table), "--id-prefix", "more", "--effort=fast"
    )
    opened, decided = client.get("/queue"), []
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None:
            decided += decide(client, decided[-1] if decided else opened)
            time.sleep(0.1)
        print("| during another import | |", summary(decided), "|\n")
        print("That import:", process.stderr.read().splitlines()[-1] + ".")
    erased = client.post("/queue/1/erase").raise_for_status()
    print(f"Erasing an item took {1000 * erased.elapsed.total_seconds():.0f} ms.")


def summary(responses: list[httpx.Response]) -> str:
    times = [1000 * each.raise_for_status().elapsed.total_seconds() for each in responses]
    return f"{np.median(times):.0f}, {max(times):.0f} |" if times else "|"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--database")
    parser.add_argument("--postgresql", action="store_true")
    given = parser.parse_args()
    with ExitStack() as stack:
        folder, database = Path(stack.enter_context(tempfile.TemporaryDirectory())), given.database
        if given.postgresql:
            pg_ctl = find_pg_ctl() or sys.exit("PostgreSQL is not installed")
            database = stack.enter_context(cluster(pg_ctl, durable=True))()
        table, data = folder / "comments.csv", folder / "data"
        write_comments(given.corpora, given.rows, table)
        time_import(table, data, database)
        write_comments(given.corpora, min(given.rows, MORE_ROWS), table)
        with moderator(data, database) as client:
            time_queue(client)
            time_sharing(client, table, data, database)


if __name__ == "__main__":
    main()
