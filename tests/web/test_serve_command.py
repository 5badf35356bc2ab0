"""`comity serve` and `comity keys`, as an operator runs them."""

import json
import socket
from pathlib import Path

import httpx
import psutil
import pytest
from commands import comity
from servers import serving, wait_for

from comity.web.auth.keys import Keys
from comity.web.settings import Settings
from comity.web.worker.live import Live

PRIVATE = "a private remark about quinces"


@pytest.fixture(autouse=True)
def in_an_empty_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


def test_keys_are_created_listed_and_revoked():
    status, secret, _ = comity("keys", "create", "forum", "--score-only", "--rate-limit", 5)
    secret, keys = secret.strip(), Keys(Path("comity-data"))
    assert status == 0 and keys.find(secret).name == "forum"
    assert secret[11:] not in Path("comity-data/keys.json").read_text()
    assert "score only, 5 a second" in comity("keys", "list")[1]
    assert json.loads(comity("keys", "list", "--json")[1])["start"] == secret[:11]
    assert comity("keys", "create", "forum")[0] == comity("keys", "revoke", "other")[0] == 2
    assert comity("keys", "revoke", "forum")[0] == 0 and keys.find(secret) is None


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--host", "0.0.0.0"], "run comity keys create"),
        (["--host", ""], "run comity keys create"),
        (["--public-url", "https://comity.test"], "run comity keys create"),
        (["--require-keys"], "run comity keys create"),
        (["--public-url", "comity.test"], "give one like https://"),
        (["--allow-host", "*"], "give one name"),
        (["--model", "nowhere"], "not a model folder"),
        (["--policy", "nowhere.toml"], "Cannot read the policy"),
        (["--rate-limit", "0"], "above 0"),
        (["--workers", "0"], "--workers"),
        (["--data", __file__], "--data"),
    ],
)
def test_a_mistake_stops_it_with_one_line(tmp_path, options, message):
    status, _, error = comity("serve", "--port", 0, *options)
    assert status == 2 and message in error and error.count("\n") == 1
    assert not list(tmp_path.iterdir())


def test_a_port_in_use_is_named(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        monkeypatch.setenv("COMITY_PORT", port := str(taken.getsockname()[1]))
        status, _, error = comity("serve")
    assert status == 2 and f"port {port}" in error


def test_two_workers_act_as_one_and_finish_their_work(tmp_path):
    with serving(tmp_path, "--access-log", env={"COMITY_WORKERS": "2"}) as server:
        wait_for(lambda: server.log().count("Serving the model") == 2)
        clients = a_client_of_each_worker(server)
        key, sent = server.key(rate_limit=0.001), {"text": PRIVATE}
        answers = [client.post(f"/v1/check?key={key}", json=sent) for client in clients]
        assert [answer.status_code for answer in answers] == [200, 429]
        other = server.key()
        for client in (*clients, server.client):
            client.headers["X-API-Key"] = other
        for client in clients:
            client.post("/v1/censor", json=sent)
            client.post(f"/v1alpha1/comments:analyze?key={key}", content=f"{{text: '{PRIVATE}")
        assert "comity_texts_total 3.0" in server.client.get("/metrics").text

        Live(Settings(data=server.data, model="general")).use_model("open")
        wait_for(lambda: all(each.get("/v1/model").json()["name"] == "open" for each in clients))

        body = json.dumps({"texts": [PRIVATE] * 1000, "effort": "fast"}).encode()
        with socket.create_connection(("127.0.0.1", httpx.URL(server.url).port)) as accepted:
            head = f"POST /v1/check HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n"
            accepted.sendall(f"{head}X-API-Key: {other}\r\nExpect: 100-continue\r\n\r\n".encode())
            assert b"100 Continue" in accepted.recv(100)
            server.process.terminate()
            wait_for(lambda: not any(map(is_connected, clients)))
            accepted.sendall(body)
            answer = accepted.makefile("rb").read()
        assert len(json.loads(answer.partition(b"\r\n\r\n")[2])["results"]) == 1000
        assert server.process.wait(30) == 0

    assert "POST /v1/check 429" in server.log()
    for path in filter(Path.is_file, tmp_path.rglob("*")):
        assert b"quinces" not in path.read_bytes() and key.encode() not in path.read_bytes()


def a_client_of_each_worker(server):
    """With one worker paused, the other takes the connection."""
    children = psutil.Process(server.process.pid).children()
    clients = []
    for worker in (child for child in children if "--multiprocessing-fork" in child.cmdline()):
        worker.suspend()
        limits = httpx.Limits(keepalive_expiry=None)
        clients.append(
            httpx.Client(base_url=server.url, timeout=60, trust_env=False, limits=limits)
        )
        wait_for(lambda worker=worker: worker.status() == psutil.STATUS_STOPPED)
        clients[-1].get("/healthz")
        worker.resume()
    return clients


def is_connected(client):
    try:
        return client.get("/healthz", timeout=1).is_success
    except httpx.TransportError:
        return False
