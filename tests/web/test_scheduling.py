"""Costly work holds up nothing cheap. A stand-in for the encoder's time makes the order exact."""

import asyncio
import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

import pytest
from servers import serving_here, wait_for

from comity import Detector, Policy
from comity.errors import InputError
from comity.models.stopping import checkpoint
from comity.web.http.errors import Refusal
from comity.web.worker.backlog import Backlog
from comity.web.worker.lanes import Job, Lane
from comity.web.worker.scoring import Scorer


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


@pytest.fixture
def batches(monkeypatch):
    """The texts and the thread of each call that was finished. The text "fault" fails its call."""
    finished, check_many = [], Detector.check_many

    def noted(detector, texts, language=None):
        if "fault" in texts:
            raise KeyError
        results = list(check_many(detector, texts, language))
        finished.append((texts, threading.current_thread().name))
        return results

    monkeypatch.setattr(Detector, "check_many", noted)
    return finished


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


def on_a_new_loop(coroutine):
    with ThreadPoolExecutor(1, "loop") as pool:  # Playwright may have a loop on this thread.
        return pool.submit(asyncio.run, asyncio.wait_for(coroutine, 60)).result()


def at_once(requests):
    async def run():
        checks = (scorer.check(*request) for request in requests)
        return await asyncio.gather(*checks, return_exceptions=True)

    scorer = Scorer()
    return on_a_new_loop(run())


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


def test_a_batch_of_calls_ends_quietly_with_its_client(server, stalled, monkeypatch):
    logged = []
    monkeypatch.setattr(
        "comity.web.http.middleware._log.error", lambda *parts: logged.append(parts)
    )
    call = json.dumps({"comment": {"text": "slow"}, "requestedAttributes": {"TOXICITY": {}}})
    body = f"--b\n\nPOST /v1alpha1/comments:analyze\n\n{call}\n" * 3 + "--b--"
    headers = {"X-API-Key": server.own, "Content-Type": "multipart/mixed; boundary=b"}
    with server.client.stream("POST", "/batch", content=body, headers=headers):
        wait_for(lambda: stalled, 30)
        threading.Event().wait(0.1)  # Until each call watches the connection.
    wait_for(lambda: not waiting(server), 30)
    assert check(server, "hello").is_success and not logged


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
        jobs = [Job(who, rank, 5000, 1, partial(work), [f"{who}{rank}"]) for who, rank in wanted]
        return await asyncio.gather(*map(lane.run, jobs))

    assert on_a_new_loop(run()) == [["a3"], ["a4"], ["a2"], ["a1"], ["b9"]]
    assert order == ["a1", "b9", "a2", "a3", "a4"]


def test_requests_of_a_kind_share_a_batch_and_keep_their_own_answers(server, batches):
    thorough, fast = map(server.service.live.at_effort, ("thorough", "fast"))
    strict = Detector(fast.model, Policy(block=["tea"]), "fast")
    kinds = [(thorough, None), (thorough, "de"), (fast, None), (fast, "de"), (strict, None)]
    wanted = (["tea"], ["an idiot", "hello"], ["more tea"])
    requests = [(detector, texts, language) for texts in wanted for detector, language in kinds]
    answers = at_once(requests)
    assert [len(texts) for texts, _ in batches] == [4] * len(kinds)
    for (detector, texts, language), answer in zip(requests, answers, strict=True):
        assert answer == [detector.check(text, language) for text in texts]


@pytest.mark.parametrize("effort", ["thorough", "fast"])
def test_a_fault_reaches_only_its_own_request(server, batches, effort):
    detector = server.service.live.at_effort(effort)
    requests = [(["one"], None), (["fault"], None), (["two"], "no code"), (["three"], None)]
    one, fault, two, three = at_once([(detector, *request) for request in requests])
    assert (type(fault), type(two)) == (KeyError, InputError)
    assert one + three == [detector.check("one"), detector.check("three")]


def test_the_event_loop_runs_the_small_network_and_never_the_encoder(server, batches):
    thorough, fast = map(server.service.live.at_effort, ("thorough", "fast"))
    manifest = thorough.model.manifest
    routings = dict.fromkeys(manifest.routings, manifest.routings["thorough"])
    eager = Detector(fast.model.with_manifest(replace(manifest, routings=routings)), effort="fast")
    answers = at_once([(fast, ["hello"]), (eager, ["good day"]), (thorough, ["good night"])])
    assert [answer[0].flagged for answer in answers] == [False, True, True]
    assert [texts for texts, thread in batches if thread.startswith("loop")] == [["hello"]]

    batches.clear()
    at_once([(fast, ["calm " * 190])] * 40)
    assert 0 < sum(len(texts) for texts, thread in batches if thread.startswith("loop")) < 10


def test_short_texts_of_successive_turns_share_a_batch(server, batches):
    async def run():
        scorer, fast, checks = Scorer(), server.service.live.at_effort("fast"), []
        for number in range(500):
            checks.append(asyncio.create_task(scorer.check(fast, [f"hello {number}"])))
            await asyncio.sleep(0)
        await asyncio.gather(*checks)

    on_a_new_loop(run())
    assert 1 < len(batches) < 10 and all(thread.startswith("loop") for _, thread in batches)


def test_costly_requests_are_split_between_the_threads(server, batches):
    at_once([(server.service.live.at_effort("thorough"), ["calm " * 15])] * 12)
    assert len(batches) > 1 and max(len(texts) for texts, _ in batches) in (5, 6)


@pytest.mark.parametrize("leaving", [1, 2])
def test_a_batch_stops_only_when_all_of_its_callers_have_left(leaving):
    begun, left, finished = threading.Event(), threading.Event(), []

    def work(names):
        begun.set()
        left.wait(30)
        checkpoint()
        finished.extend(names)
        return names

    async def run():
        def start(name):
            return asyncio.create_task(lane.run(Job(name, 0, 1, 0, partial(work), [name])))

        lane = Lane(1)
        callers = [start("a"), start("b")]
        await asyncio.to_thread(begun.wait, 30)
        for caller in callers[:leaving]:
            caller.cancel()
        await asyncio.wait(callers[:leaving])
        left.set()
        return await asyncio.gather(*callers[leaving:], start("c"))

    assert on_a_new_loop(run()) == [["b"], ["c"]][leaving - 1 :]
    assert sorted(finished) == (["a", "b", "c"] if leaving == 1 else ["c"])
