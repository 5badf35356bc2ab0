"""Import a million comments, then time the queue and decisions through a real server.

Usage: python -m benchmarks.review CORPORA [--rows N] [--database URL]

A PostgreSQL database must be empty.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import httpx
import numpy as np
import polars as pl

from comity.review import accounts
from comity.review.store import Store

SETS = ("tweeteval-emoji/train", "goemotions/train", "davidson/all", "macd/val")
ROUNDS = 20
FILTERS = {
    "most severe first": "",
    "teaches most first": "order=teach",
    "a rare label": "label=threat",
    "a label and language that nothing has": "label=covert&language=zh",
    "the busiest author": "author=u1",
    "the busiest author, teaches most first": "author=u1&order=teach",
    "a rare word": "q=zebra",
    "a common word": "q=the",
    "a common word that is seldom flagged": "q=california",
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
        link = accounts.invite(store, "moderator")
        login = accounts.accept(store, link, os.urandom(4).hex(), os.urandom(16).hex())
    command = comity(data, database, "serve", "--port", "0")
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
        opened, decided, listed = [], [], []
        for _ in range(ROUNDS):
            opened.append(client.get(f"/queue?{query}"))
            listed.append(client.get(f"/items?{query}"))
            if item := re.search(r'data-item="(\d+)', opened[-1].text):
                form = {"item": item[1], "action": "abusive"}
                decided.append(client.post(f"/queue?{query}", data=form))
                assert "Marked abusive" in decided[-1].text
        print(f"| {name} |", *map(summary, (opened, decided, listed)), flush=True)


def summary(responses: list[httpx.Response]) -> str:
    times = [1000 * each.raise_for_status().elapsed.total_seconds() for each in responses]
    return f"{np.median(times):.0f}, {max(times):.0f} |" if times else "|"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--database")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        table, data = Path(folder, "comments.csv"), Path(folder, "data")
        write_comments(given.corpora, given.rows, table)
        start, command = time.perf_counter(), ("review", "import", str(table))
        subprocess.run(comity(data, given.database, *command), check=True)
        seconds, used = time.perf_counter() - start, os.times()
        print(
            f"Imported and scored {given.rows:,} rows at {given.rows / seconds:,.0f} a second, "
            f"in {used.children_user + used.children_system:.0f} CPU seconds.\n"
        )
        with moderator(data, given.database) as client:
            time_queue(client)


if __name__ == "__main__":
    main()
