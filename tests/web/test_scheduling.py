"""Costly work holds up nothing cheap. A stand-in for the encoder's time makes the order exact."""

import asyncio
import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from servers import serving_here, wait_for

from comity import Detector
from comity.models.stopping import checkpoint
from comity.web.http.errors import Refusal
from comity.web.worker.backlog import Backlog
from comity.web.worker.lanes import Job, Lane


@pytest.fixture(scope="module")
def server(two_efforts, tmp_path_factory):
    with serving_here(tmp_path_factory.mktemp("load"), model=str(two_efforts)) as server:
        server.own = server.key()
        yield server


@pytest.fixture
def stalled(monkeypatch):
    """A text that begins with "slow" is scored until its work is stopped."""
    begun, judge = [], Detector._judge

    def endless(detector, texts, *options):
        if texts[0].startswith("slow"):
            begun.append(texts)
            for _ in range(6000):
                checkpoint()
                threading.Event().wait(0.01)
        return judge(detector, texts, *options)

    monkeypatch.setattr(Detector, "_judge", endless)
    return begun


def send(server, route, body):
    content = json.dumps(body)
    head = f"X-API-Key: {server.own}\r\nContent-Type: application/json\r\n"
    head += f"Content-Length: {len(content)}"
    client = socket.create_connection(("127.0.0.1", server.client.base_url.port), 30)
    client.sendall(f"POST {route} HTTP/1.1\r\n{head}\r\n\r\n{content}".encode())
    return client


def check(server, text):
    sent = {"json": {"text": text, "effort": "fast"}, "params": {"key": server.own}}
    return server.client.post("/v1/check", timeout=20, **sent)


def waiting(server):
    lanes = server.service.scorer._lanes
    queues = [queue for lane in lanes for queue in list(lane._queues.values())]
    return sum(len(queue.jobs) + queue.running for queue in queues)


@pytest.mark.parametrize(
    ("route", "count", "size", "cheap"),
    [("/v1/check", 12, 49_000, 5000), ("/v1/items", 45, 20_000, 5000), ("/v1/check", 60, 2900, 15)],
)
def test_costly_requests_stall_nothing_and_end_with_their_clients(
    server, stalled, route, count, size, cheap
):
    with ExitStack() as clients:
        for number in range(count):
            body = {"text": "slow".ljust(size)} | ({"id": number} if "items" in route else {})
            clients.enter_context(send(server, route, body))
        wait_for(lambda: waiting(server) == count and len(stalled) == 2, 30)
        assert check(server, "calm " * (cheap // 5)).is_success
        assert server.client.get("/login", timeout=20).is_success
    wait_for(lambda: not waiting(server), 30)
    assert len(stalled) < count / 2
    assert check(server, "calm".ljust(size)).is_success


def test_a_client_past_its_backlog_is_told_to_wait(server, stalled):
    long = "slow".ljust(800_000)
    with send(server, "/v1/check", {"text": long}), send(server, "/v1/check", {"text": long}):
        wait_for(lambda: len(stalled) == 2, 30)
        refused = check(server, " " * 200_000)
        assert (refused.status_code, refused.headers["Retry-After"]) == (503, "5")
        assert check(server, "hello").is_success and check(server, " " * 50_000).is_success
    wait_for(lambda: not waiting(server), 30)
    assert check(server, " " * 200_000).is_success


def test_no_client_alone_fills_the_backlog():
    backlog = Backlog()
    with backlog.holding("a", 1000), backlog.holding("b", 1000):
        with backlog.holding("c", 60), pytest.raises(Refusal), backlog.holding("d", 1):
            pass
        with backlog.holding("d", 1):
            pass


def test_clients_take_turns_and_a_clients_cheap_job_goes_first():
    order = []

    def work(names):
        order.extend(names)
        threading.Event().wait(0.02)
        return names

    async def run():
        lane = Lane(1)
        wanted = [("a", 3), ("a", 4), ("a", 2), ("a", 1), ("b", 9)]
        jobs = [Job(client, rank, 5000, work, [f"{client}{rank}"]) for client, rank in wanted]
        return await asyncio.gather(*map(lane.run, jobs))

    with ThreadPoolExecutor(1) as pool:  # Playwright may have an event loop on this thread.
        assert pool.submit(asyncio.run, run()).result() == [["a3"], ["a4"], ["a2"], ["a1"], ["b9"]]
    assert order == ["a1", "b9", "a2", "a3", "a4"]
