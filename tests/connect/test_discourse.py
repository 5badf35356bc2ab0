"""Discourse, through its client library, against a stand-in. The rules are tried here too."""

import time
from contextlib import closing
from datetime import UTC, datetime

import pytest
from aiohttp import web
from browsing import Site, assert_accessible, open_site
from servers import serving

from comity.connect import sending
from comity.connect.platforms import discourse
from comity.review.live import consequences
from comity.review.moderation.erasing import erase
from comity.review.store import Store

from .connected import RUDE, Connected, until
from .forum import ALERTS, KEY, Forum


@pytest.fixture
def forum():
    with Forum().running() as running:
        yield running


@pytest.fixture
def link(connect, forum):
    return connect("discourse", **forum.settings)


def edited(post, raw):
    return post | {"raw": raw, "updated_at": datetime.now(UTC).isoformat()}


def test_mistakes_are_named_and_the_key_goes_nowhere_else(site, forum, link):
    for wrong, message in (({"key": "guess"}, "user and key"), ({"alerts": "77"}, "no topic")):
        form = {"name": "Forum"} | forum.settings | wrong
        assert message in link.admin.post("/connections/new/discourse", data=form).text
    assert f"{site.url}/hooks/{link.id}" in link.answer.text
    assert link.post("/settings", **forum.settings | {"url": site.url, "key": ""}).is_success
    assert forum.settings.items() - link.row.settings.items() == {("alerts", ALERTS)}
    assert link.secret == link.row.settings["secret"]
    until(lambda: "Everyone can read the topic for alerts" in link.page)
    assert KEY not in link.page and link.secret not in link.page
    link.switch("removed")
    assert not any(
        KEY.encode() in path.read_bytes() for path in site.store.folder.glob("*.sqlite*")
    )


def test_posts_edits_deletions_and_flags_come_in(forum, link):
    first = forum.say(link, "hello all")
    reply = forum.say(link, "welcome", reply_to_post_number=first["post_number"])
    assert link.item(reply["id"]).parent_id == link.item(first["id"]).post_id
    for unread in ({"topic_archetype": "private_message"}, {"post_type": 4}, {"topic": ALERTS}):
        assert link.item(forum.say(link, RUDE, **unread)["id"]) is None
    assert forum.tell(link, "post_edited", "guess", post=edited(first, "forged")).status_code == 403
    assert forum.tell(link, "post_edited", post={"id": 1}).status_code == 400
    forum.tell(link, "post_edited", post=edited(first, f"```\n@all {RUDE}"))
    forum.tell(link, "post_created", post=first)
    alert = forum.posts[int(link.ended("alert")[0].posted)]
    assert f"@all {RUDE}" in alert["raw"].split("```")[1] and alert["topic_id"] == ALERTS
    for event, state in (("post_destroyed", "deleted"), ("post_recovered", "flagged")):
        forum.tell(link, event, post=first)
        assert link.item(first["id"]).state == state
    flag = {"id": 1, "type": "ReviewableFlaggedPost", "status": 0, "post_id": reply["id"]}
    forum.tell(link, "reviewable_created", reviewable=flag)
    assert link.item(reply["id"]).state == "flagged"
    link.post("/settings", **forum.settings, private="on")
    assert link.item(forum.say(link, RUDE, topic_archetype="private_message")["id"])


def test_it_catches_up_through_limits_and_drops_and_says_what_it_cannot(forum, link, monkeypatch):
    monkeypatch.setattr(discourse, "TIMEOUT_SECONDS", 0.3)
    until(lambda: link.row.health.get("alive"))
    link.switch("paused")
    missed = [forum.write(f"thanks {number}") for number in range(110)]
    flag = {"type": "ReviewableFlaggedPost", "status": 0}
    forum.flags = [flag | {"id": number, "post_id": number} for number in range(1, 13)]
    limit = web.Response(status=429, text="Slow down", headers={"Retry-After": "1"})
    forum.fail("GET /posts.json", "drop", "hang", limit, web.Response(status=502))
    forum.fail("GET /posts/2.json", web.json_response({"errors": ["Not for you"]}, status=403))
    link.switch("on")
    link.wait_for(12, "flagged")
    assert all(link.item(post["id"]) for post in missed) and link.item(1).state == "flagged"
    assert "cannot give it the deletions" in link.page


def test_a_decision_hides_a_post_until_it_is_undone_and_an_edit_does_not_free_it(forum, link):
    post = forum.say(link, RUDE)
    alert = forum.posts[int(link.ended("alert")[0].posted)]
    assert link.tasks("hide") == []
    undo = link.decide(post["id"], "abusive")
    until(lambda: "Decided abusive by admin. Hide: done" in alert["raw"])
    assert post["hidden"] and undo().is_success
    until(lambda: not post["hidden"])
    link.decide(post["id"], "abusive")
    link.ended("hide", count=3)
    forum.tell(link, "post_edited", post=edited(post, "sorry about that"))
    assert link.item(post["id"]).state == "flagged" and len(link.tasks("hide")) == 3
    assert link.decide(post["id"], "abusive")().is_success and len(link.tasks("hide")) == 3
    link.decide(post["id"], "fine")
    until(lambda: not post["hidden"])


def test_a_report_joins_the_alert_and_what_an_author_deleted_is_not_brought_back(forum, link):
    post = forum.say(link, RUDE)
    link.ended("alert")
    flag = {"id": 1, "type": "ReviewableFlaggedPost", "status": 0, "post_id": post["id"]}
    forum.tell(link, "reviewable_created", reviewable=flag)
    (alert,) = link.tasks("alert")
    until(lambda: "Flagged and reported" in forum.posts[int(alert.posted)]["raw"])
    link.add_rule(when="abusive", action="delete")
    post |= {"deleted_at": post["created_at"], "deleted_by": {"id": post["user_id"]}}
    undo = link.decide(post["id"], "abusive")
    link.ended("delete")
    undo()
    assert "Someone else deleted" in link.ended("delete", count=2)[1].note and post["deleted_at"]


def test_a_refusal_is_logged_and_a_slip_is_undone_in_time(forum, link, monkeypatch):
    forum.fail("POST /post_actions", web.json_response({"errors": [f"No {KEY}"]}, status=403))
    link.decide(forum.say(link, RUDE)["id"], "abusive")
    assert link.ended("hide")[0].state == "failed" and "Discourse refused: No …" in link.page
    monkeypatch.setattr(consequences, "GRACE_SECONDS", 600)
    link.post("/rules/1/remove")
    link.add_rule(when="abusive", action="delete")
    link.decide(forum.say(link, RUDE)["id"], "abusive")()
    assert [task.note for task in link.tasks("delete")] == ["It was undone in time"]


def test_an_automatic_rule_does_what_its_preview_said(forum, link, browse):
    def week():
        kinds = [{"moderator": True}, {"category_id": 8}, {}, {}, {}]
        return [forum.say(link, RUDE, **kind) for kind in kinds] + [forum.say(link, "thanks a lot")]

    limits = {"exempt_roles": "Moderator", "exempt_channels": "category 8", "most_an_hour": 2}
    link.post("/limits", **limits, alerts_a_minute=20)
    link.decide(week()[2]["id"], "fine")
    assert link.post("/rules", when="flagged", action="delete", previewed="no").status_code == 409
    page = browse("admin", link.path)
    page.get_by_text("Add a rule").click()
    page.select_option("[name=when]", "flagged")
    page.select_option("[name=action]", "delete")
    page.get_by_role("button", name="Add the rule").click()
    page.wait_for_url("**/preview?*")
    assert page.locator(".stat strong").all_inner_texts() == ["2", "1", "2", "1"]
    assert_accessible(page)
    page.get_by_role("button", name="Add the automatic rule").click()
    page.get_by_text("Automatic", exact=True).wait_for()
    posts = week()
    flag = {"id": 1, "type": "ReviewableFlaggedPost", "status": 0, "post_id": posts[-1]["id"]}
    forum.tell(link, "reviewable_created", reviewable=flag)
    assert [task.state for task in link.ended("delete")] == ["done", "done", "cancelled"]
    assert [bool(post["deleted_at"]) for post in posts] == [False, False, True, True, False, False]
    forum.tell(link, "post_destroyed", post=posts[2])
    assert link.item(posts[2]["id"]).state == "flagged"
    link.decide(posts[2]["id"], "fine")
    until(lambda: not posts[2]["deleted_at"])


def test_an_undone_decision_does_not_spare_an_edit_from_an_automatic_rule(forum, link):
    link.add_rule(when="flagged", action="hide")
    post = forum.say(link, "thanks a lot")
    link.decide(post["id"], "fine")()
    forum.tell(link, "post_edited", post=edited(post, RUDE))
    assert link.tasks("hide")


def test_undoing_one_timeout_keeps_another_and_a_moderators_own(forum, link):
    link.add_rule(when="abusive", action="timeout", minutes=60)
    undos = [link.decide(forum.say(link, RUDE)["id"], "abusive") for _ in range(2)]
    for count, undo in enumerate(undos, 2):
        link.ended("timeout", count=count)
        assert 3500 < datetime.fromisoformat(forum.silenced[5]).timestamp() - time.time() < 3600
        undo()
    until(lambda: forum.silenced[5] is None)
    forum.silenced[5] = "2999-01-01T00:00:00Z"
    undo = link.decide(forum.say(link, RUDE)["id"], "abusive")
    link.ended("timeout", count=5)
    undo()
    assert link.ended("timeout", count=6) and forum.silenced[5] == "2999-01-01T00:00:00Z"


def test_an_account_called_na_can_be_erased_by_its_name(site, forum, link):
    assert link.wait_for(forum.say(link, "hello", username="NA")["id"]).author == "NA"
    assert erase(site.store, author="NA") == 1


def test_a_raid_gives_a_few_alerts_and_digests(forum, link, monkeypatch):
    monkeypatch.setattr(sending, "DIGEST_SECONDS", 1)
    link.post("/limits", most_an_hour=20, alerts_a_minute=2)
    for number in range(30):
        forum.say(link, f"{RUDE} {number}")
    alerts = link.ended("alert", count=30)
    assert sum(task.state == "digested" for task in alerts) >= 28
    assert len({task.posted for task in alerts}) == len(forum.made("POST /posts")) < 15


def test_an_action_happens_once_after_kill_9(forum, tmp_path, postgresql):
    forum.fail("POST /post_actions", "hang")
    options = ("--effort", "fast", "--database", url := postgresql())
    with serving(tmp_path, *options) as server, closing(Store(server.data, url)) as store:
        link = Connected(Site(server, store), "discourse", forum.settings)
        post = forum.say(link, RUDE)
        link.decide(post["id"], "abusive")
        until(lambda: post["hidden"])
        server.kill()
        assert KEY not in server.log() and link.tasks("hide")[0].state == "waiting"
    with open_site(tmp_path, effort="fast", database=url) as link.site:
        assert [(task.state, task.attempts) for task in link.ended("hide")] == [("done", 2)]
    assert len(forum.made("POST /post_actions")) == 1
