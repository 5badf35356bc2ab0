"""From a message to its removal, against a real Synapse."""

import time
from types import SimpleNamespace
from urllib.parse import quote

import pytest
from browsing import assert_accessible
from homeserver import PASSWORD, Person, find_synapse, synapse

from comity.connect.platforms.matrix import reading
from comity.review.live import consequences, schema
from comity.review.moderation.erasing import erase

from .connected import RUDE, until


@pytest.fixture(scope="module")
def home(require, tmp_path_factory):
    with synapse(require(find_synapse(), "Synapse"), tmp_path_factory.mktemp("synapse")) as url:
        bot = Person(url, "comity", admin=True)
        mod, ana, bo = (Person(url, name) for name in ("mod", "ana", "bo"))
        power = {"power_level_content_override": {"users": {bot.id: 100, bo.id: 10}}}
        room = mod.make_room("public_chat", [], room_alias_name="talk", room_version="12", **power)
        alerts = mod.make_room("private_chat", [bot, ana])
        for person, place in ((ana, room), (bo, room), (ana, alerts)):
            person.call("POST", f"/join/{place}", {})
        form = {"url": url, "user": bot.id, "password": PASSWORD}
        form |= {"rooms": "#talk:localhost", "alerts": alerts}
        yield SimpleNamespace(bot=bot, mod=mod, ana=ana, bo=bo, room=room, alerts=alerts, form=form)


@pytest.fixture
def link(home, connect, monkeypatch):
    monkeypatch.setattr(reading, "REPORT_SECONDS", 0.2)
    made = connect("matrix", **home.form)
    until(lambda: {"since", "report"} <= made.row.cursor.keys())
    return made


def test_an_admin_connects_on_the_page_and_is_told_of_each_mistake(site, home, browse):
    page = browse("admin", "/connections")
    page.get_by_role("link", name="Matrix").click()
    for name, wrong, message in (
        ("password", "guess", "Invalid username or password"),
        ("rooms", "#tlak:localhost", "cannot join #tlak:localhost"),
        ("url", site.url, "not as a homeserver does"),
        ("url", home.form["url"], "Working"),
    ):
        for field, value in (home.form | {name: wrong}).items():
            page.fill(f"[name={field}]", value)
        page.get_by_role("button", name="Connect").click()
        page.get_by_text(message).wait_for()
    page.get_by_text("It reads #talk:localhost and can delete there, and can time").wait_for()
    page.get_by_text("Add a rule").click()
    assert_accessible(page)
    with site.store.read() as db:
        stored = db.execute(schema.connections.select()).all()[-1].settings
    assert PASSWORD not in str(stored) and stored["token"] not in page.content()
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Remove", exact=True).click()
    page.get_by_text("It is removed").wait_for()


def test_a_moderator_deletes_an_edited_message_from_its_alert(home, link):
    message = home.bo.send(home.room, "hello all")
    edit = home.bo.edit(home.room, message, f"@room <b>{RUDE}")
    (alert,) = link.ended("alert")
    shown = home.mod.content(home.alerts, alert.posted)
    assert shown["m.mentions"] == {} and "@room" not in shown["body"]
    assert f"&lt;b&gt;{RUDE}" in shown["formatted_body"] and "Edited and" in shown["body"]
    home.ana.react(home.alerts, alert.posted, "✅")
    reaction = home.mod.react(home.alerts, alert.posted, "🚫 Abusive")
    (deletion,) = link.ended("delete")
    assert (deletion.state, deletion.who) == ("done", "matrix:@mod:localhost")
    assert [home.mod.content(home.room, event) for event in (message, edit)] == [{}, {}]
    said = str(home.mod.call("GET", f"/rooms/{home.alerts}/messages?dir=b&limit=20"))
    assert "@ana:localhost: Only those who may delete" in said
    link.wait_for(home.ana.send(home.room, "after the deletion"))
    home.mod.redact(home.alerts, reaction)
    link.wait_for(message, "flagged")
    assert "cannot bring a message back" in link.ended("delete", count=2)[1].note


def test_crossed_reactions_delete_nothing(site, home, link, monkeypatch):
    monkeypatch.setattr(consequences, "GRACE_SECONDS", 600)
    mod, message = home.mod, home.bo.send(home.room, RUDE)
    posted = link.ended("alert")[0].posted
    offered = f"/rooms/{home.alerts}/messages?dir=b&limit=2"
    until(
        lambda: [each["type"] for each in mod.call("GET", offered)["chunk"]] == ["m.reaction"] * 2
    )
    reactions = [mod.react(home.alerts, posted, key) for key in ("🚫", "✅")]
    link.wait_for(message, "fine")
    for reaction in reactions:
        mod.redact(home.alerts, reaction)
    link.wait_for(message, "flagged")
    link.decide(message, "fine")
    mod.react(home.alerts, posted, "🚫")
    until(lambda: "decided otherwise" in str(mod.call("GET", offered + "0")))
    assert {task.state for task in link.tasks("delete")} == {"cancelled"}


def test_what_comes_in_and_what_does_not(home, link):
    ana, bo, room = home.ana, home.bo, home.room
    private = ana.make_room("private_chat", [home.bot], is_direct=True)
    home.bot.call("POST", f"/join/{private}", {})
    whispered, rude, kind = ana.send(private, RUDE), bo.send(room, RUDE), ana.send(room, "hello")
    reply = {"m.relates_to": {"m.in_reply_to": {"event_id": rude}}, "msgtype": "m.text"}
    reply = ana.send(room, reply | {"body": f"> <{bo.id}> {RUDE}\n\nplease stop"})
    rich = {"format": "org.matrix.custom.html", "formatted_body": f"<i>{RUDE}</i>"}
    two_faced = bo.send(room, {"msgtype": "m.text", "body": "nice day"} | rich)
    forged = bo.edit(room, kind, RUDE)
    bo.send(room, {"msgtype": "m.text", "body": "x", "m.relates_to": 1, "m.new_content": [1]})
    bo.redact(room, rude)
    link.wait_for(rude, "deleted")
    assert link.item(whispered) is None
    assert (link.item(reply).text, link.item(reply).parent_id[-20:]) == ("please stop", rude[-20:])
    assert link.item(two_faced).flagged and link.item(forged).author == bo.id
    assert link.item(kind).text == "hello"
    bo.call("POST", f"/rooms/{room}/report/{quote(kind)}", {"reason": "it follows me around"})
    card = link.admin.get(f"/queue?item={link.wait_for(kind, 'flagged').id}").text
    assert "it follows me around" in card and "will delete the message" in card
    assert link.tasks("delete", "timeout") == []


def test_a_report_brings_in_an_older_message_as_it_now_reads(home, request):
    message = home.bo.send(home.room, "hello")
    home.bo.edit(home.room, message, "hello again")
    link = request.getfixturevalue("link")
    assert link.item(message) is None
    home.ana.call("POST", f"/rooms/{home.room}/report/{quote(message)}", {})
    assert link.wait_for(message, "flagged").text == "hello again"


def test_a_timeout_is_lifted_by_an_undo_and_by_the_clock(site, home, link):
    def level():
        levels = home.mod.call("GET", f"/rooms/{home.room}/state/m.room.power_levels")
        return levels["users"][home.bo.id]

    link.post("/rules/1/remove")
    link.add_rule(when="abusive", action="timeout", minutes=5)
    message = home.bo.send(home.room, RUDE)
    undo = link.decide(message, "abusive")
    until(lambda: level() == -1)
    with pytest.raises(Exception, match="403"):
        home.bo.send(home.room, "let me speak")
    undo()
    until(lambda: level() == 10)
    link.decide(message, "abusive")
    until(lambda: level() == -1)
    tasks = schema.outbox.c
    earlier = schema.outbox.update().values(created=tasks.created - 300, time=tasks.time - 300)
    with site.store.write() as db:
        db.execute(earlier.where(tasks.connection_id == link.id))
    until(lambda: level() == 10)


def test_an_erased_items_timeout_outlasts_a_shorter_one(site, home, link):
    def level_after(minutes, tasks_done):
        tasks, seconds = schema.outbox.c, 60 * minutes
        earlier = {"created": tasks.created - seconds, "time": tasks.time - seconds}
        with site.store.write() as db:
            db.execute(schema.outbox.update().where(tasks.connection_id == link.id).values(earlier))
        until(lambda: sum(task.state == "done" for task in link.tasks("timeout")) == tasks_done)
        levels = home.mod.call("GET", f"/rooms/{home.room}/state/m.room.power_levels")
        return levels["users"][home.bo.id]

    messages = [home.bo.send(home.room, RUDE) for _ in range(2)]
    for done, (minutes, message) in enumerate(zip((60, 5), messages, strict=True), 1):
        link.post("/rules/1/remove")
        link.add_rule(when="abusive", action="timeout", minutes=minutes)
        link.decide(message, "abusive")
        assert level_after(0, done) == -1
    erased = link.item(messages[0])
    erase(site.store, [erased.post_id])
    assert [level_after(5, 3), level_after(55, 4)] == [-1, 10]
    assert {task.member for task in link.tasks("timeout") if task.item_id == erased.id} == {None}


def test_it_catches_up_on_a_raid_with_one_digest(home, link, monkeypatch):
    monkeypatch.setattr(reading, "PAGE", 3)
    link.post("/limits", most_an_hour=20, alerts_a_minute=2)
    link.switch("paused")
    time.sleep(1)  # A connection reads on until its supervisor next looks.
    sent = [home.bo.send(home.room, f"{RUDE} {number}") for number in range(8)]
    link.switch("on")
    alerts = until(lambda: [task for task in link.tasks("alert") if task.posted])
    assert all(link.wait_for(message).flagged for message in sent)
    assert alerts[0].state == "digested"
    assert "more messages to review" in home.mod.content(home.alerts, alerts[0].posted)["body"]
