"""Items in and decisions out, over HTTP."""

import re
from contextlib import closing, contextmanager

import pytest
import sqlalchemy as sa
from browsing import PASSWORD, Site, seen_in
from servers import serving

from comity.review.moderation import decisions
from comity.review.moderation.arrivals import Arrivals
from comity.review.moderation.intake import NewItem, score
from comity.review.schema import items
from comity.review.store import Store, by_post_id

SUGGEST = "/v1alpha1/comments:suggestscore"


@pytest.fixture(scope="module")
def platform(site):
    with closing(site.client()) as client:
        client.headers["Authorization"] = f"Bearer {site.server.key('forum')}"
        yield client


def coral(text, token, value):
    return {
        "comment": {"text": text},
        "context": {"entries": [{"text": '{"url": "https://example.org/story"}'}]},
        "attributeScores": {"TOXICITY": {"summaryScore": {"value": value}}},
        "languages": ["en"],
        "communityId": "Coral:news",
        "clientToken": token,
    }


def feed(platform, after=0):
    while True:
        page = platform.get("/v1/decisions", params={"after": after, "limit": 2}).json()
        yield from page["decisions"]
        if not page["more"]:
            return
        after = page["next"]


def test_the_store_needs_a_key_on_loopback_and_scoring_stores_nothing(site):
    client, weak = site.client("admin"), site.server.key("weak", score_only=True)
    for method, path, body in (
        ("POST", "/v1/items", {"id": "1", "text": "unwanted"}),
        ("POST", "/v1/items/erase", {"author": "ana"}),
        ("POST", "/v1/items/deleted", {"ids": ["1"]}),
        ("GET", "/v1/decisions", None),
        ("POST", SUGGEST, coral("unwanted", "1", 1)),
    ):
        for key in ("", "wrong", weak):
            refused = client.request(method, path, json=body, params={"key": key})
            assert refused.status_code in (400, 401, 403) and "key" in refused.text
    assert client.post("/v1/check", json={"text": "unwanted"}, params={"key": weak}).is_success
    assert client.post("/try", data={"text": "unwanted"}).is_success
    with site.store.read() as db:
        assert not db.scalar(sa.select(items.c.id).where(items.c.text == "unwanted"))


def test_items_are_idempotent(platform):
    one = {"id": 17, "text": "you idiot", "author": "ana", "time": "2024-05-01T10:00:00+02:00"}
    (first,) = platform.post("/v1/items", json=one).json()["items"]
    assert (first["id"], first["status"], first["state"]) == ("17", "created", "flagged")
    edit = {"id": "17", "text": "changed"}
    many = [one, edit, one | {"decision": "fine"}, {"id": "18", "text": "hi\0"}]
    again = platform.post("/v1/items", json={"items": many}).json()["items"]
    assert [each["status"] for each in again] == ["exists", "edited", "stale", "created"]
    assert again[2]["state"] == "flagged" and again[0]["scores"] == first["scores"]
    assert platform.post("/v1/items", json={"items": []}).json() == {"items": []}
    assert platform.post("/v1/items/erase", json={"ids": ["17"]}).json() == {"erased": 1}
    assert platform.post("/v1/items", json=one).json()["items"][0]["state"] == "erased"


def test_bad_items_are_refused_whole(platform):
    good = {"id": "whole", "text": "fine"}
    for bad, status in (
        ({"text": "no id"}, 422),
        ({"id": "a", "text": "b", "time": "0001-01-01T00:00:00+10:00"}, 422),
        ({"id": "a", "text": "b", "auther": "typo"}, 422),
        ({"id": "a", "text": "b", "url": "javascript:alert(1)"}, 422),
        ({"id": "a", "text": "b" * (2**20 + 1)}, 413),
        ({"id": "a", "text": "b", "parent_text": "b" * (2**20 + 1)}, 422),
    ):
        assert platform.post("/v1/items", json={"items": [good, bad]}).status_code == status
    assert platform.post("/v1/items", json=good).json()["items"][0]["status"] == "created"


def test_corals_decisions_come_back_through_the_feed(platform):
    for text, token, value in (
        ("go away", "comment:1", 1),
        ("go away", "comment:1", 1),
        ("well said", "comment:2", 0),
        ("go away", "comment:1", 0),
        ("the same token for another text", "comment:1", 1),
    ):
        assert platform.post(SUGGEST, json=coral(text, token, value)).json()["clientToken"] == token
    entries = list(feed(platform))
    assert [(entry["id"][:10], entry["decision"]) for entry in entries] == [
        ("comment:1", "abusive"),
        ("comment:2", "fine"),
        ("comment:1", "fine"),
        ("comment:1#", "abusive"),
    ]
    assert {entry["who"] for entry in entries} == {"key:forum"}
    assert list(feed(platform, entries[-1]["entry"])) == []


def test_an_edit_a_report_and_a_deletion_show_in_the_answer_and_on_the_card(site, platform):
    def send(text, **more):
        return platform.post("/v1/items", json={"id": "live", "text": text, **more}).json()["items"]

    assert not send("hello all", url="https://example.org/c/1?a=1&b=2")[0]["flagged"]
    assert send("hello all", reported="<b>spam</b>")[0]["state"] == "flagged"
    (edited,) = send("go kill yourself, you fucking idiot", edited_at="2027-01-01T10:00:00Z")
    assert (edited["status"], edited["flagged"]) == ("edited", True)
    (late,) = send("hello, all", edited_at="2027-01-01T09:00:00Z")
    assert (late["status"], late["flagged"], late["state"]) == ("stale", False, "flagged")
    for changed in (1, 0):
        closed = platform.post("/v1/items/deleted", json={"ids": ["live", "unknown"]})
        assert closed.json() == {"changed": changed}
    assert send("hello all")[0]["state"] == "deleted"
    with site.store.read() as db:
        number = db.scalar(sa.select(items.c.id).where(items.c.post_id == "live"))
    card = site.client("moderator").get(f"/queue?item={number}").text
    assert 'href="https://example.org/c/1?a=1&amp;b=2"' in card
    assert "hello all" in card and "&lt;b&gt;spam" in card and "It was deleted" in card


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/v1/items", {"id": "raced", "text": "thanks", "decision": "fine"}),
        (SUGGEST, coral("thanks", "raced too", 0)),
    ],
)
def test_a_decision_does_not_fall_on_an_edit_that_follows_at_once(
    site, platform, monkeypatch, path, body
):
    new = [NewItem(name := body.get("id") or body["clientToken"], "you stupid fucking moron")]
    detector, write = site.server.service.live.detector, Store.write
    scored = score(detector, new)

    @contextmanager
    def write_and_then_edit(store):
        with write(store) as db:
            yield db
        with write(store) as db:
            if by_post_id(db, items.c.id, [name]):
                Arrivals(db, detector).add(new, scored)

    monkeypatch.setattr(Store, "write", write_and_then_edit)
    assert platform.post(path, json=body).is_success
    with site.store.read() as db:
        assert by_post_id(db, items.c.state, [name]) == {name: "flagged"}


@pytest.mark.parametrize("name", ["NA", "N/A"])
def test_an_id_or_author_that_would_mean_nobody_in_a_file_is_kept(site, platform, name):
    platform.post("/v1/items", json={"id": name, "text": "hello", "author": name})
    with site.store.read() as db:
        assert by_post_id(db, items.c.author, [name]) == {name: name}
    assert platform.post("/v1/items/erase", json={"author": name}).json() == {"erased": 1}


def test_an_acknowledged_decision_survives_kill_9(store, tmp_path):
    with serving(tmp_path, *(["--database", store.url] if store.url else [])) as server:
        token = re.search(r"/join\?token=(\S+)", server.log())[1]
        client = Site(server, store).client()
        client.post("/join", data={"token": token, "name": "ana", "password": PASSWORD})
        client.headers["X-CSRF-Token"] = re.search(
            r'csrf" content="(\w+)', client.get("/try").text
        )[1]
        client.post(f"/v1/items?key={server.key()}", json={"id": "a", "text": "you idiot"})
        form = {"item": 1, "action": "fine", "seen": seen_in(client, "/queue?item=1")}
        assert "Marked fine" in client.post("/queue", data=form).text
        server.kill()
    with closing(Store(server.data, store.url)) as reopened:
        assert [(e.post_id, e.verdict, e.who) for e in decisions.feed(reopened, 0, 9)] == [
            ("a", "fine", "ana")
        ]
