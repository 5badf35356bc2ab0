"""The server's speed and memory at each effort under wrk, beside a route that does nothing.

Usage: python -m benchmarks.serving CORPORA [--minutes 10]
"""

import json
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle, islice
from pathlib import Path
from typing import Annotated, NamedTuple

import httpx
import psutil
import typer
from servers import serving, wait_for

from benchmarks.tables import Row, Trial, record, show
from benchmarks.texts import shuffled
from comity.types import Effort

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
    path: str = CHECK
    shape: str = '{"text":%s}'
    count: int = 1
    kind: str = "tweets"
    connections: int = 16


ONE = Load("`/v1/check`, one tweet")
LOADS = (
    ONE,
    Load("`comments:analyze`, one tweet", ANALYZE, PERSPECTIVE),
    Load("`/v1/check`, one long comment", kind="long comments"),
    Load("`/v1/check`, one Indic comment", kind="Indic comments"),
    Load("`/v1/check`, 100 tweets", shape='{"texts":[%s]}', count=100, connections=4),
)
FIGURES = (
    "Requests a second",
    "Of the empty route's",
    "Median ms",
    "p99 ms",
    "CPU µs a comment",
    "Largest worker, MB",
)


class Server(NamedTuple):
    url: str
    pid: int
    scratch: Path

    @property
    def processes(self) -> list[psutil.Process]:
        return [parent := psutil.Process(self.pid), *parent.children()]

    def cpu_seconds(self) -> float:
        return sum(sum(process.cpu_times()[:2]) for process in self.processes)

    def megabytes(self) -> float:
        return max(process.memory_info().rss for process in self.processes) / 2**20


class Figures(NamedTuple):
    rate: float
    others: Row

    def beside(self, empty: "Figures") -> Row:
        return round(self.rate), f"{self.rate / empty.rate:.0%}", *self.others


@contextmanager
def empty_route(scratch: Path, workers: int) -> Iterator[Server]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "uvicorn", "benchmarks.empty_route:app", "--no-access-log"]
    command += ["--port", str(port), "--workers", str(workers)]
    log = scratch / "empty.log"
    with log.open("wb") as output, subprocess.Popen(command, stderr=output) as process:
        try:
            wait_for(lambda: log.read_text().count("startup complete") >= workers)
            wait_for(lambda: "running on" in log.read_text())
            yield Server(f"http://127.0.0.1:{port}", process.pid, scratch)
        finally:
            process.terminate()


@contextmanager
def comity_at(effort: Effort, scratch: Path, workers: int) -> Iterator[Server]:
    with serving(scratch, "--effort", effort, "--workers", str(workers)) as server:
        wait_for(lambda: server.log().count("Serving the") >= workers)
        yield Server(server.url, server.process.pid, scratch)


def measure(server: Server, load: Load, seconds: int) -> Figures:
    command = ["wrk", "-t1", f"-c{load.connections}", f"-d{seconds}s", "--timeout", "60s"]
    command += ["-s", "load.lua", server.url + load.path, "--"]
    command += [load.kind, load.shape, str(load.count)]
    before = server.cpu_seconds()
    printed = subprocess.check_output(command, text=True, cwd=server.scratch)
    requests, micros, median, p99, faults = map(float, printed.rpartition("result")[2].split())
    assert not faults, f"{faults:.0f} requests failed: {load.name}"
    cpu = 1e6 * (server.cpu_seconds() - before) / max(requests, 1) / load.count
    others = f"{median / 1000:,.1f}", f"{p99 / 1000:,.1f}", round(cpu), round(server.megabytes())
    return Figures(1e6 * requests / micros, others)


@contextmanager
def large_requests(server: Server, text: str) -> Iterator[None]:
    def send() -> None:
        while not done.is_set():
            httpx.post(server.url + CHECK, json={"text": text}, timeout=120, trust_env=False)

    done, sender = threading.Event(), threading.Thread(target=send)
    sender.start()
    try:
        yield
    finally:
        done.set()
        sender.join()


def under_load(scratch: Path, workers: int, seconds: int, large: str) -> Iterator[Row]:
    """One worker gets every load, and more get only single tweets."""
    with empty_route(scratch, workers) as server:
        measure(server, ONE, 1)  # To warm up.
        empty = measure(server, ONE, seconds)
    yield "A FastAPI route that does nothing", "", workers, *empty.beside(empty)
    for effort in ("fast", "thorough"):
        setting = f"`{effort}`", workers
        with comity_at(effort, scratch, workers) as server:
            measure(server, ONE, 1)
            for load in LOADS if workers == 1 else [ONE]:
                yield load.name, *setting, *measure(server, load, seconds).beside(empty)
            if workers == 1:
                with large_requests(server, large):
                    found = measure(server, ONE, seconds)
                yield f"{ONE.name}, beside a stream of 1 MB texts", *setting, *found.beside(empty)


def watch_memory(scratch: Path, minutes: int) -> Iterator[Row]:
    with comity_at("thorough", scratch, 1) as server:
        for minute, load in enumerate(islice(cycle(LOADS), minutes), 1):
            rate = measure(server, load, 60).rate
            yield load.name, minute, round(rate), round(server.megabytes())


def main(
    corpora: Path,
    minutes: Annotated[int, typer.Option(help="Watch the memory for this long instead.")] = 0,
    trial: Trial = False,
) -> None:
    if not shutil.which("wrk"):
        sys.exit("This needs wrk, which is in Debian's package of that name")
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        (scratch / "load.lua").write_text(SCRIPT)
        for kind in {load.kind for load in LOADS}:
            (scratch / kind).write_text("\n".join(map(json.dumps, shuffled(corpora, kind))))
        if minutes:
            show(("Load", "Minute", FIGURES[0], FIGURES[-1]), watch_memory(scratch, minutes))
            return
        seconds, size = (1, 10**4) if trial else (4, 10**6)
        large = "\n".join(shuffled(corpora, "tweets")).encode()[:size].decode(errors="ignore")
        rows = [row for workers in (1, 2) for row in under_load(scratch, workers, seconds, large)]
        record("serving", ("Load", "Effort", "Workers", *FIGURES), rows, trial)


if __name__ == "__main__":
    typer.run(main)
