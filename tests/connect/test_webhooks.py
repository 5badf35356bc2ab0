"""Outgoing webhooks, to a receiver that fails in every way."""

import asyncio
from contextlib import ExitStack, closing

import pytest
from aiohttp import web
from browsing import seen_in
from standardwebhooks import Webhook

from comity.connect import supervisor
from comity.connect.interface import Connector
from comity.connect.supervisor import connected
from comity.review.live import connections, outbox
from comity.review.live.rules import Rules
from comity.review.moderation import decisions
from comity.review.moderation.decisions import Decision
from comity.review.store import Store

from .connected import RUDE, StandIn, until


@pytest.fixture
def receiver():
    with StandIn().running() as running:
        yield running


@pytest.fixture
def hook(connect, receiver):
    return connect("webhook", url=f"{receiver.url}/in", flags="on", decisions="on")


@pytest.fixture(scope="module")
def send(site):
    headers = {"Authorization": f"Bearer {site.server.key('forum')}"}
    return lambda **item: site.server.client.post("/v1/items", json=item, headers=headers)


def verified(hook, receiver):
    return [Webhook(hook.secret).verify(call.body, dict(call.headers)) for call in receiver.calls]


def test_flags_and_decisions_are_signed_and_sent_once(site, hook, receiver, send):
    assert hook.secret in hook.answer.text and hook.secret not in hook.page
    send(id="calm", text="thanks a lot")
    site.add(RUDE)  # As an upload does, which is not news.
    decisions.record(site.store, [Decision("calm", "fine", "file:old.csv")], only_new=True)
    for _ in range(2):
        send(id="w1", text=f"{RUDE} 😀", url="https://example.org/1", decision="abusive")
    hook.ended("item.flagged", "item.decided", count=2)
    assert hook.post("/test").is_success
    flag, decision, ping = verified(hook, receiver)
    assert [each["type"] for each in (flag, decision, ping)] == [
        "item.flagged",
        "item.decided",
        "ping",
    ]
    assert (flag["data"]["text"], flag["data"]["url"]) == (f"{RUDE} 😀", "https://example.org/1")
    assert (decision["data"]["decision"], decision["data"]["who"]) == ("abusive", "key:forum")


def test_it_tries_again_under_one_id_and_follows_no_redirect(hook, receiver, send, impatient):
    moved = web.Response(status=307, headers={"Location": f"{receiver.url}/elsewhere"})
    receiver.fail("POST", "drop", "hang", moved, web.Response(status=500))
    send(id="w2", text=RUDE)
    (task,) = hook.ended("item.flagged")
    assert (task.state, task.attempts, task.body) == ("done", 5, None)
    assert {(c.line, c.headers["webhook-id"]) for c in receiver.calls} == {
        ("POST /in", f"msg_{task.key}")
    }


def test_it_gives_up_can_be_sent_again_and_stops_at_410(hook, receiver, send):
    receiver.fail("POST", *(web.Response(status=code) for code in [404] * 6 + [410]))
    send(id="w3", text=RUDE)
    assert hook.ended("item.flagged")[0].state == "failed" and "answered 404" in hook.page
    hook.post("/retry")
    until(lambda: hook.row.state == "paused")
    send(id="w4", text=RUDE)
    assert len(hook.tasks("item.flagged")) == 1 and "asks for no more" in hook.page


def test_it_waits_as_long_as_it_is_asked_and_erasing_withdraws_the_text(site, hook, receiver, send):
    receiver.fail("POST", web.Response(status=429, headers={"Retry-After": "900"}))
    send(id="w5", text=RUDE, author="leaver")
    (task,) = until(lambda: [task for task in hook.tasks("item.flagged") if task.note])
    assert task.time - task.created > 899
    path = f"/queue/{task.item_id}/erase"
    hook.admin.post(path, data={"seen": seen_in(hook.admin, f"/queue?item={task.item_id}", path)})
    assert [(task.state, task.body) for task in hook.tasks("item.flagged")] == [("cancelled", None)]


@pytest.mark.usefixtures("site")
def test_one_worker_sends_and_another_takes_over(receiver, tmp_path):
    def deliver():
        with store.write() as db:
            outbox.add(db, number, 1, outbox.DECIDED, body="{}")
        with store.read() as db:
            until(lambda: not outbox.count(db, outbox.WAITING))

    with closing(Store(tmp_path)) as store, ExitStack() as first:
        settings = {"url": receiver.url, "secret": "whsec_c2VjcmV0"}
        number = connections.create(store, "webhook", "hook", settings, Rules())
        first.enter_context(connected(store, None, ""))
        deliver()
        with connected(store, None, ""):
            deliver()
            first.close()
            deliver()
    assert len(receiver.calls) == 3


@pytest.mark.parametrize(
    "url", ["", "example.org", "file:///tmp/x", "http://a:b@127.0.0.1", "http://["]
)
def test_only_a_web_address_is_taken(site, url):
    form = {"name": "odd", "url": url, "flags": "on"}
    assert "'Address'" in site.client("admin").post("/connections/new/webhook", data=form).text


def test_a_connection_that_fails_as_it_is_stopped_holds_up_no_other(connect, receiver, monkeypatch):
    listening = []

    async def listen(self, inbox):
        try:
            listening.append(self)
            await asyncio.Future()
        finally:
            raise ConnectionResetError

    monkeypatch.setattr(supervisor, "_CLOSING_SECONDS", 0.1)
    with monkeypatch.context() as patch:
        patch.setattr(Connector, "listen", listen)
        failing = connect("webhook", url=receiver.url, flags="on")
        until(lambda: listening)
    failing.switch("paused")
    assert connect("webhook", url=receiver.url, flags="on").row.health["up"]
