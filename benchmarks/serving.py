"""The server's speed and memory under wrk, beside a route that does nothing.

Usage: python -m benchmarks.serving CORPORA [--minutes 10]
"""

import json
import re
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path
from typing import Annotated, NamedTuple

import httpx
import polars as pl
import psutil
import typer
from fastapi import FastAPI

CHECK, ANALYZE = "/v1/check", "/v1alpha1/comments:analyze?key=k"
PERSPECTIVE = '{"comment":{"text":%s},"requestedAttributes":{"TOXICITY":{}},"doNotStore":true}'
# Every comment ends in a number of its own, so no two are the same.
SCRIPT = """
local texts, sent, shape, count = {}, 0
function init(args)
  for line in io.lines(args[1]) do texts[#texts + 1] = line:sub(1, -2) .. " " end
  shape, count = args[2], tonumber(args[3])
end
function request()
  local some = {}
  for i = 1, count do
    sent = sent + 1
    some[i] = texts[sent % #texts + 1] .. sent .. '"'
  end
  local body = shape:format(table.concat(some, ","))
  return wrk.format("POST", nil, {["Content-Type"] = "application/json"}, body)
end
function done(all, time)
  local faults = 0
  for _, count in pairs(all.errors) do faults = faults + count end
  print("result", all.requests, all.duration, time:percentile(50), time:percentile(99), faults)
end
"""


class Load(NamedTuple):
    name: str
    path: str
    shape: str
    count: int = 1
    corpus: str = "tweeteval-emoji/test"


ONE = Load("`/v1/check`, one tweet", CHECK, '{"text":%s}')
LOADS = (
    ONE,
    Load("`comments:analyze`, one tweet", ANALYZE, PERSPECTIVE),
    ONE._replace(name="`/v1/check`, one long comment", corpus="wiki-context/test"),
    ONE._replace(name="`/v1/check`, one abusive tweet", corpus="davidson/all"),
    Load("`/v1/check`, 100 tweets", CHECK, '{"texts":[%s]}', 100),
)

idle = FastAPI()


@idle.post(CHECK)
async def nothing() -> None:
    pass


class Server(NamedTuple):
    url: str
    processes: list[psutil.Process]
    scratch: Path

    def cpu_seconds(self) -> float:
        return sum(sum(process.cpu_times()[:2]) for process in self.processes)

    def megabytes(self) -> float:
        return max(process.memory_info().rss for process in self.processes) / 2**20


@contextmanager
def started(scratch: Path, workers: int, *command: str) -> Iterator[Server]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = ["--port", str(port), "--workers", str(workers)]
    log = scratch / "server.log"
    with log.open("wb") as output:
        process = psutil.Popen([sys.executable, "-m", *command, *options], stderr=output)
    try:
        while len(re.findall("Serving the|startup complete", log.read_text())) < workers:
            assert process.poll() is None, log.read_text()
            time.sleep(0.1)
        time.sleep(0.5)
        yield Server(f"http://127.0.0.1:{port}", [process, *process.children()], scratch)
    finally:
        process.terminate()
        process.wait()


def measure(server: Server, load: Load, seconds: int) -> str:
    files = server.scratch / "load.lua", server.scratch / Path(load.corpus).parent
    command = ["wrk", "-t1", "-c16", f"-d{seconds}s", "--timeout", "10s", "-s", files[0]]
    command += [server.url + load.path, "--", files[1], load.shape, str(load.count)]
    before = server.cpu_seconds()
    printed = subprocess.check_output(command, text=True).rpartition("result")[2]
    requests, micros, median, p99, faults = map(float, printed.split())
    assert not faults, f"{faults:.0f} requests failed: {load.name}"
    rate, cpu = 1e6 * requests / micros, 1e6 * (server.cpu_seconds() - before) / requests
    return (
        f"{rate:,.0f} | {rate * load.count:,.0f} | {median / 1000:.1f} | {p99 / 1000:.1f} "
        f"| {cpu / load.count:.0f} | {server.megabytes():.0f}"
    )


@contextmanager
def large_requests(server: Server, text: str) -> Iterator[None]:
    def send() -> None:
        while not done.is_set():
            httpx.post(server.url + CHECK, json={"text": text}, timeout=60, trust_env=False)

    done, sender = threading.Event(), threading.Thread(target=send)
    sender.start()
    yield
    done.set()
    sender.join()


def main(
    corpora: Path,
    minutes: Annotated[int, typer.Option(help="Watch the memory for this long instead.")] = 0,
    seconds: Annotated[int, typer.Option(help="The length of each measurement.")] = 8,
    workers: Annotated[list[int], typer.Option()] = [1, 2],  # noqa: B006
    effort: str = "fast",
) -> None:
    print(
        f"| {'Minute' if minutes else 'Workers'} | Load | Requests a second | Comments a second |",
        end=" ",
    )
    print(
        "Median ms | p99 ms | CPU µs a comment | Largest worker, MB |\n|---:|---"
        + "|---:" * 6
        + "|"
    )
    with tempfile.TemporaryDirectory() as folder:
        scratch, texts = Path(folder), {}
        (scratch / "load.lua").write_text(SCRIPT)
        for corpus in {load.corpus for load in LOADS}:
            texts[corpus] = pl.read_parquet(corpora / f"{corpus}.parquet")["text"].drop_nulls()
            (scratch / Path(corpus).parent).write_text("\n".join(map(json.dumps, texts[corpus])))
        large = "\n".join(texts[ONE.corpus]).encode()[: 10**6].decode(errors="ignore")
        comity = ("comity", "serve", "--data", str(scratch / "data"), f"--effort={effort}")
        if minutes:
            with started(scratch, workers[-1], *comity) as server:
                for minute, load in zip(range(1, minutes + 1), cycle(LOADS)):
                    print(f"| {minute} | {load.name} | {measure(server, load, 60)} |", flush=True)
            return
        for count in workers:
            name = "A FastAPI route that does nothing"
            bare = ("uvicorn", "benchmarks.serving:idle", "--no-access-log")
            with started(scratch, count, *bare) as server:
                print(f"| {count} | {name} | {measure(server, ONE, seconds)} |")
            with started(scratch, count, *comity) as server:
                for load in LOADS:
                    print(
                        f"| {count} | {load.name} | {measure(server, load, seconds)} |", flush=True
                    )
                with large_requests(server, large):
                    beside = measure(server, ONE, seconds)
                print(f"| {count} | {ONE.name}, beside a stream of 1 MB texts | {beside} |")


if __name__ == "__main__":
    typer.run(main)
