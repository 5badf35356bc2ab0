"""The native API, its guards and its limits, on a real server."""

import base64
import io
import json
import re
import shutil
import socket
import threading
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict
from itertools import product

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from PIL import Image, ImageDraw, ImageFont
from schemathesis.checks import not_a_server_error
from servers import serving_here, wait_for

from comity import ComityError, Detector
from comity.models.onnx import Session
from comity.web.auth.keys import Keys
from comity.web.settings import Settings
from comity.web.worker.live import Live

RUDE, KIND = "😀 what an idi0t", "Thank you for the helpful answer"
ODD = (r'"\ud83d"', r'"a\u0000"', "NaN", "1e999", "-1e300", "9" * 30, "[{}]", "true", "null")
COMMENT = {"comment": {"text": "a"}, "languages": ["en"], "clientToken": "t"}
BODIES = {
    "/v1/check": {"texts": ["a"], "image_languages": ["en"]},
    "/v1/censor": {"text": RUDE, "mask": "#"},
    "/v1/items": {"id": "1", "text": "a", "author": "b", "time": 1e9, "parent_text": "c"},
    "/v1/items/erase": {"ids": ["2"], "author": "b", "older_than_days": 1},
    "/v1/items/deleted": {"ids": ["2"], "deleted": True},
    "/v1alpha1/comments:analyze": {
        **COMMENT,
        "requestedAttributes": {"THREAT": {"scoreThreshold": 0}},
    },
    "/v1alpha1/comments:suggestscore": {
        **COMMENT,
        "attributeScores": {
            "TOXICITY": {"spanScores": [{"begin": 0, "end": 1, "score": {"value": 1}}]}
        },
    },
}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving_here(tmp_path_factory.mktemp("native")) as server:
        yield server


@pytest.fixture(scope="module")
def proxied(tmp_path_factory):
    folder = tmp_path_factory.mktemp("proxied")
    Keys(folder / "data").create()
    names = {"public_url": "https://comity.test/api/", "allowed_hosts": ("comity",)}
    with serving_here(folder, **names) as server:
        yield server


@pytest.fixture(autouse=True)
def without_keys(server):
    server.forget_keys()


def check(server, text=RUDE, **options):
    return server.client.post("/v1/check", json={"text": text}, **options)


def test_a_result_is_the_detectors(server):
    assert check(server).json() == asdict(Detector().check(RUDE))
    texts = [RUDE, "", *(f"{KIND} {number}" for number in range(997)), "nul\0"]
    asked = {"texts": texts, "effort": "fast"}
    results = server.client.post("/v1/check", json=asked).json()["results"]
    assert [result["text"] for result in results] == texts
    assert [result["flagged"] for result in results[:3]] == [True, False, False]
    assert server.client.post("/v1/check", json={"texts": []}).json() == {"results": []}


def test_concurrent_requests_each_get_their_own_answer(server):
    def ask(number):
        texts = [f"{RUDE if number % 2 else KIND} {number}"] * (number % 3 + 1)
        results = server.client.post("/v1/check", json={"texts": texts}).json()["results"]
        return [(r["text"], r["flagged"]) for r in results] == [(t, number % 2) for t in texts]

    with ThreadPoolExecutor(12) as pool:
        assert all(pool.map(ask, range(120)))


def test_censor_masks_only_flagged_texts(server):
    one = server.client.post("/v1/censor", json={"text": RUDE}).json()
    assert one == {"text": Detector().censor(RUDE), "flagged": True}
    many = server.client.post("/v1/censor", json={"texts": [RUDE, KIND], "mask": "#"}).json()
    assert [each["text"] for each in many["results"]] == ["😀 what an #####", KIND]


def test_an_image_gives_a_box_for_each_span(server, require):
    require(shutil.which("tesseract"), "Tesseract")
    image, file = Image.new("L", (600, 100), 255), io.BytesIO()
    ImageDraw.Draw(image).text((20, 20), "you are an idiot", 0, ImageFont.load_default(48))
    image.save(file, "PNG")
    sent = {"image": base64.b64encode(file.getvalue()).decode(), "image_languages": ["en"]}
    found = server.client.post("/v1/check", json=sent).json()
    assert found["flagged"] and found["spans"][0]["box"]["left"] > 200
    raw = {"content": file.getvalue(), "headers": {"Content-Type": "image/png"}}
    assert server.client.post("/v1/check?image_languages=en", **raw).json() == found
    for damaged in ("aGVsbG8=", "é", "a"):
        assert server.client.post("/v1/check", json={"image": damaged}).status_code == 400


def test_the_model_health_and_metrics_are_reported(server):
    facts = server.client.get("/v1/model").json()
    assert (facts["name"], facts["thresholds"]) == ("general", {"abusive": 0.5})
    assert "non-commercial" in facts["terms"]
    assert facts["attributes"]["IDENTITY_ATTACK"] == {"model": "general", "label": "hate"}
    assert server.client.get("/healthz").json() == {"status": "ok"}
    check(server)
    server.client.get("/some/secret/path")
    metrics = server.client.get("/metrics").text
    assert re.search(r'comity_requests_total\{code="200",route="/v1/check"\} [1-9]', metrics)
    assert 'route="/v1/model"' in metrics and "secret" not in metrics


def test_the_reference_page_has_every_route_and_loads_nothing(server):
    page = server.client.get("/docs").text
    paths = server.client.get("/openapi.json").json()["paths"]
    assert all(path in page for path in paths)
    assert "requestBody" in paths["/v1/check"]["post"]
    assert not re.search(r"<script|<link|src=|@import|url\(", page)
    anchors = set(re.findall(r'id="([^"]+)"', page))
    assert set(re.findall(r'href="#([^"]+)"', page)) <= anchors


@pytest.mark.parametrize(
    ("content", "code", "message"),
    [
        (json.dumps({"text": "é" * 600_000}), 413, "over the limit of 1 MB"),
        (json.dumps({"texts": ["a", "b" * (2**20 + 1)]}), 413, "Text 2 is over"),
        (json.dumps({"texts": ["a"] * 1001}), 422, "at most 1000"),
        (b" " * (10 * 2**20 + 1), 413, "10 MB"),
        ([b" " * 2**20] * 11, 413, "10 MB"),
        ("[" * 100_000, 400, "nested"),
        ('{"text": 5}', 422, "text: Input should be a valid string"),
        ('{"txt": "a"}', 422, "txt: Extra inputs"),
        ('{"text": "a", "texts": []}', 422, "Give one input"),
        ('{"text": "a", "image": "b"}', 422, "Give one input"),
        ('{"text": "a", "effort": "high"}', 422, "effort: Input should be 'thorough' or 'fast'"),
        ("{}", 422, "Give one input"),
        ("[]", 422, "should be an object"),
        ("text=hello", 400, "Invalid JSON"),
        (b'{"text": "\xe9"}', 400, "not UTF-8"),
    ],
    ids=lambda value: str(value)[:16],
)
def test_bad_input_is_refused_with_its_cause(server, content, code, message):
    response = server.client.post("/v1/check", content=content)
    assert response.status_code == response.json()["error"]["code"] == code
    assert message in response.json()["error"]["message"]


def test_large_requests_do_not_stall_small_ones(server, monkeypatch):
    """The large ones are held up, and so need not be costly."""
    release, held, check_many = threading.Event(), [], Detector.check_many

    def held_up(detector, texts, language):
        if len(texts[0]) > 50_000:
            held.append(texts)
            release.wait(60)
        yield from check_many(detector, texts, language)

    monkeypatch.setattr(Detector, "check_many", held_up)
    with ThreadPoolExecutor(6) as pool:
        large = [pool.submit(check, server, "word" + " " * 100_000) for _ in range(6)]
        wait_for(lambda: held)
        assert check(server).is_success and check(server, "word " * 2000).is_success
        assert not any(each.done() for each in large)
        release.set()
    assert all(each.result().is_success for each in large)


def connect(server):
    return socket.create_connection(("127.0.0.1", server.client.base_url.port), 30)


@pytest.mark.parametrize("route", ["/v1/check", "/v1alpha1/comments:analyze", "/batch"])
def test_the_encoder_stops_when_the_client_leaves(server, monkeypatch, route):
    reads, stops, read = [], [], Session._run

    def counted(encoder, batch):
        reads.extend(batch)
        try:
            return read(encoder, batch)
        except CancelledError:
            stops.append(batch)
            raise

    monkeypatch.setattr(Session, "_run", counted)
    text = " ".join(f"Muslims are vermin and a disease, all {n} of them." for n in range(3000))
    asked = {"comment": {"text": text}, "requestedAttributes": {"TOXICITY": {}}}
    body = json.dumps({"text": text} if route == "/v1/check" else asked)
    if route == "/batch":
        body = f"--b\n\nPOST /v1alpha1/comments:analyze\n\n{body}\n--b--"
    head = f"Content-Type: multipart/mixed; boundary=b\r\nContent-Length: {len(body)}"
    with connect(server) as client:
        client.sendall(f"POST {route} HTTP/1.1\r\n{head}\r\n\r\n{body}".encode())
        wait_for(lambda: reads, 30)
        assert check(server, "All muslims are vermin").json()["flagged"]
    wait_for(lambda: stops, 30)
    assert len(reads) < 1000


@pytest.mark.parametrize(
    "start",
    [
        b"GET /healthz?",
        b"GET /healthz HTTP/1.1\r\nLong: ",
        b"POST /v1/check HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n1\r\n{\r\n0\r\nTrailer: ",
    ],
)
def test_an_endless_header_is_refused(server, start):
    with connect(server) as client:
        with suppress(ConnectionError):
            client.sendall(start + b"a" * 140_000)
        assert client.recv(1000).endswith(b"over the limit of 64 kB.")
    assert all(check(server, headers={"Long": "a" * 60_000}).is_success for _ in range(3))


def test_a_head_arrives_with_its_body_or_without_one(server):
    with connect(server) as client:
        client.sendall(b"GET /healthz HTTP/1.1\r\n\r\n")
        assert client.recv(1000).endswith(b'{"status":"ok"}')
        client.sendall(b"HEAD /healthz HTTP/1.1\r\n\r\n")
        assert client.recv(1000).startswith(b"HTTP/1.1 200")
        client.sendall(b"POST /v1/check HTTP/1.1\r\nExpect: 100-continue\r\n")
        client.sendall(b"Content-Length: 12\r\n\r\n")
        assert client.recv(1000) == b"HTTP/1.1 100 Continue\r\n\r\n"
        client.sendall(b'{"text":"a"}HEAD /healthz HTTP/1.1\r\nConnection: close\r\n\r\n')
        _, checked, last = b"".join(iter(lambda: client.recv(1000), b"")).split(b"HTTP/1.1 200")
    assert b'"flagged":false' in checked and last.endswith(b"\r\n\r\n")


def test_a_stalled_upload_gives_up_its_turn(server, monkeypatch):
    monkeypatch.setattr("comity.web.http.bodies._TURN_SECONDS", 0.05)
    for _ in range(3):
        with connect(server) as stalled:
            stalled.sendall(b"POST /batch HTTP/1.1\r\nContent-Length: 4000000\r\n\r\n")
            stalled.sendall(b" " * 3_000_000)
            assert stalled.recv(100).startswith(b"HTTP/1.1 408")
    monkeypatch.undo()
    assert server.client.post("/v1/check", content='{"text": "a"}' + " " * 3_000_000).is_success


def test_a_failure_is_logged_without_its_message(server, monkeypatch):
    def fail(detector, texts, language):
        raise KeyError(texts[0])
        yield

    logged = []
    monkeypatch.setattr(
        "comity.web.http.middleware._log.error", lambda *parts: logged.append(str(parts))
    )
    with monkeypatch.context() as broken:
        broken.setattr(Detector, "check_many", fail)
        assert check(server, "private").json()["error"]["code"] == 500
    assert "KeyError" in logged[0] and "private" not in logged[0]
    assert check(server).is_success


@pytest.mark.parametrize(
    ("headers", "code"),
    [
        ({"Host": "other.test"}, 403),
        ({"Host": "localhost.other.test"}, 403),
        ({"Host": "other.test@localhost"}, 403),
        ({"Host": "192.0.2.1"}, 403),
        ({"Host": "["}, 403),
        ({"Origin": "https://other.test"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}, 403),
        ({"Host": "[::1]:8000"}, 200),
        ({"Host": "localhost:9", "Origin": "http://localhost:9"}, 200),
    ],
)
def test_foreign_names_and_sites_are_refused(server, headers, code):
    assert check(server, headers=headers).status_code == code


def test_a_link_from_another_site_opens_but_a_frame_does_not(server):
    for kind, code in (("document", 200), ("iframe", 403), ("script", 403)):
        headers = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": kind}
        assert server.client.get("/docs", headers=headers).status_code == code


def test_behind_a_proxy_scoring_needs_a_key(proxied):
    assert [proxied.client.get(path).status_code for path in ("/v1/model", "/metrics")] == [401] * 2
    assert check(proxied).status_code == check(proxied, params={"key": "wrong"}).status_code == 401
    assert proxied.client.get("/healthz").is_success
    key = proxied.key("forum")
    for headers in (
        {"Authorization": f"Bearer {key}", "Host": "comity.test"},
        {"X-API-Key": key, "Host": "comity:8000"},
        {"X-Goog-Api-Key": key, "Origin": "https://comity.test"},
    ):
        assert check(proxied, headers=headers).is_success
    assert check(proxied, headers={"X-API-Key": key, "Host": "other.test"}).status_code == 403
    assert proxied.client.get("/$discovery/rest").json()["rootUrl"] == "https://comity.test/api/"
    Keys(proxied.data).revoke("forum")
    assert check(proxied, params={"key": key}).status_code == 401


@pytest.mark.parametrize("header", ["X-Forwarded-For", "Forwarded", "X-Real-IP", "Via"])
def test_a_proxy_that_was_not_declared_opens_nothing(server, header):
    sent = {"headers": {header: "192.0.2.1"}}
    assert check(server, **sent).status_code == 401
    assert server.client.get("/metrics", **sent).status_code == 401
    assert "not valid" in server.client.post("/v1alpha1/comments:analyze?key=any", **sent).text
    assert check(server, params={"key": server.key()}, **sent).is_success


def test_a_proxy_that_adds_no_header_opens_nothing(server):
    with connect(server) as plain_nginx:
        plain_nginx.sendall(b"GET /v1/model HTTP/1.0\r\nHost: 127.0.0.1\r\n\r\n")
        assert plain_nginx.recv(100).startswith(b"HTTP/1.1 401")
    assert check(server).is_success
    key = server.key("only")
    assert check(server).status_code == check(server, params={"key": "any"}).status_code == 401
    assert check(server, params={"key": key}).is_success
    Keys(server.data).revoke("only")
    assert check(server).status_code == 401


def test_a_key_over_its_rate_waits_and_others_do_not(server):
    slow = {"key": server.key(rate_limit=0.01)}
    assert check(server, params=slow).is_success
    refused = check(server, params=slow)
    assert refused.status_code == 429 and 90 < int(refused.headers["Retry-After"]) <= 100
    assert check(server, params={"key": server.key()}).is_success


def test_a_choice_lasts_until_the_settings_change(tmp_path):
    saved, given = tmp_path / "data/policy.toml", tmp_path / "given.toml"
    one, other = (Live(Settings(data=saved.parent, model="open")) for _ in range(2))
    saved.parent.mkdir()
    for path, content in ((saved, 'block = ["helpful"]'), (given, "[thresholds]\nnope = 1")):
        path.write_text(content)
    one.use_policy(saved)
    for choose, wrong in ((one.use_policy, given), (one.use_model, tmp_path)):
        with pytest.raises(ComityError):
            choose(wrong)
    other.refresh()
    assert one.detector.check(KIND).flagged and other.detector.check(KIND).flagged

    saved.write_text("not toml")
    other.refresh()
    assert other.detector.check(KIND).flagged
    saved.write_text('block = ["question"]')
    other.refresh()
    assert not other.detector.check(KIND).flagged

    moved = saved.parent.rename(tmp_path / "moved")
    given.write_text("")
    assert Live(Settings(data=moved, model="open")).policy == moved / "policy.toml"
    assert Live(Settings(data=moved, model="open", policy=given)).policy == given


def with_each_value_replaced(value):
    yield "ODD"
    if isinstance(value, dict):
        for key, inner in value.items():
            yield {**value, "ODD": inner}
            yield from ({**value, key: each} for each in with_each_value_replaced(inner))
    elif isinstance(value, list):
        yield from ([each] for each in with_each_value_replaced(value[0]))


@pytest.mark.parametrize("route", BODIES)
def test_odd_values_give_no_server_error(server, route):
    headers = {"X-API-Key": server.key(), "Content-Type": "application/json"}
    assert server.client.post(route, json=BODIES[route], headers=headers).is_success
    for body, odd in product(with_each_value_replaced(BODIES[route]), ODD):
        content = json.dumps(body).replace('"ODD"', odd)
        answer = server.client.post(route, content=content, headers=headers)
        assert answer.status_code < 500, content[:300]


@pytest.mark.parametrize("odd", ["%00", "%ED%A0%80", "nan", "9" * 5000, "-1"], ids=lambda s: s[:9])
def test_odd_addresses_give_no_server_error(server, odd):
    headers = {"X-API-Key": server.key(), "Content-Type": "image/png"}
    for start in (
        "/",
        "/static/",
        "/v1/decisions?after=",
        "/v1/model?key=",
        "/$discovery/rest?version=",
    ):
        assert server.client.get(start + odd, headers=headers).status_code < 500
    assert server.client.post(f"/v1/check?image_languages={odd}", headers=headers).status_code < 500
    for path in ("/docs", "/$discovery/rest", "/", "/docs/"):
        assert server.client.get(path, headers={"Host": f"localhost:{odd}"}).status_code < 500


def test_schemathesis_finds_no_server_error(server):
    schema = schemathesis.openapi.from_dict(server.client.get("/openapi.json").json())
    headers, codes = {"Authorization": f"Bearer {server.key()}"}, set()
    for operation in (found.ok() for found in schema.get_all_operations()):
        for mode in schemathesis.GenerationMode if operation.body else ():

            @settings(
                max_examples=12,
                deadline=None,
                derandomize=True,
                phases=[Phase.generate],
                suppress_health_check=list(HealthCheck),
            )
            @given(operation.as_strategy(generation_mode=mode))
            def send(case):
                response = case.call(base_url=server.url, headers=headers)
                case.validate_response(response, checks=[not_a_server_error])
                codes.add(response.status_code)

            send()
    assert {200, 400, 422} <= codes
