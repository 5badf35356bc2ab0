"""Discord, through discord.py, against a stand-in."""

import asyncio

import discord
import pytest
from yarl import URL

from .connected import RUDE, until
from .guild import ALERTS, ANA, GUILD, MOD, TALK, TOKEN, Guild, reply

FORM = {"token": TOKEN, "alerts": ALERTS}


@pytest.fixture(scope="module")
def _guild():
    """The library is pointed at loopback for good, so that no late call can go to Discord."""
    with Guild().running() as running:
        discord.http.Route.BASE = running.url
        discord.gateway.DiscordWebSocket.DEFAULT_GATEWAY = URL(running.url.replace("http", "ws"))
        yield running


@pytest.fixture
def guild(_guild):
    _guild.__init__()
    return _guild


@pytest.fixture
def link(guild, connect):
    return connect("discord", **FORM)


def told(guild, words):
    return until(lambda: [each for each in [*guild.messages.values()] if words in each["content"]])


def test_each_mistake_in_setting_up_is_named(site, guild):
    def refusal(**wrong):
        form = {"name": "Server"} | FORM | wrong
        return site.client("admin").post("/connections/new/discord", data=form).json()["error"]

    assert "does not know the token" in refusal(token="guess")
    assert "no text channel with that ID" in refusal(alerts="12")
    guild.has_intent = False
    assert "Message Content Intent" in refusal()


def test_a_moderator_decides_with_the_buttons(guild, link):
    assert "Everyone can read #alerts" in link.page and TOKEN not in link.page
    link.add_rule(when="abusive", action="timeout", minutes=10)
    message = guild.say(f"@everyone ``` {RUDE} " + "😀" * 1900)
    alert = guild.messages[link.ended("alert")[0].posted]
    assert alert["allowed_mentions"] == {"parse": []} and alert["content"].count("```") == 2
    assert len(alert["content"].encode("utf-16-le")) <= 4000
    guild.press(ANA, alert["id"], "fine")
    told(guild, "Only those who may delete")
    guild.press(MOD, alert["id"], "abusive")
    told(guild, "Decided abusive by discord:mod. Delete: done. Time out for 10 minutes: done.")
    assert message not in guild.messages and guild.timeouts[ANA]
    assert [button["label"] for button in alert["components"][0]["components"]] == ["Undo"]
    guild.press(MOD, alert["id"], "undo")
    until(lambda: guild.timeouts[ANA] is None)
    assert link.item(message).state == "flagged"


def test_undo_on_an_alert_does_not_take_back_another_moderators_decision(guild, link):
    message = guild.say(RUDE)
    alert = link.ended("alert")[0].posted
    link.decide(message, "fine")
    guild.press(MOD, alert, "undo")
    until(lambda: guild.made("POST /webhooks") or link.item(message).state != "fine")
    assert link.item(message).state == "fine" and told(guild, "Another moderator has decided")


def test_edits_replies_reports_and_deletions_come_in(guild, link):
    first = guild.say(RUDE)
    alert = link.ended("alert")[0].posted
    edit = guild.messages[first] | {"edited_timestamp": "2027-01-01T00:00:00+00:00"}
    guild.say(f"{RUDE}, twice", "MESSAGE_UPDATE", edit)
    link.ended("alert", count=2)
    guild.press(MOD, alert, "fine")
    told(guild, "edited since this alert")
    answer = guild.say(
        "thanks", type=19, message_reference={"message_id": first, "channel_id": TALK}
    )
    assert link.wait_for(answer).parent_id == link.item(first).post_id
    command = {"id": "1", "name": "Report to moderators", "type": 3, "target_id": answer}
    command["guild_id"] = GUILD
    guild.interact(ANA, 2, command | {"resolved": {"messages": {answer: guild.messages[answer]}}})
    told(guild, "The moderators will look at it")
    assert link.item(answer).state == "flagged"
    guild.tell("MESSAGE_DELETE", {"id": first, "channel_id": TALK})
    guild.tell("MESSAGE_DELETE_BULK", {"ids": [answer], "channel_id": TALK})
    assert link.wait_for(first, "deleted") and link.wait_for(answer, "deleted")


def test_it_outlasts_limits_hangs_and_refusals(guild, link, impatient):
    limit = {"message": "You are being rate limited.", "retry_after": 0.1}
    guild.fail("POST /channels", reply(limit, 429, Via="1.1 x"), reply(limit, 429), "drop", "hang")
    guild.fail("DELETE", reply({"message": "Missing Permissions", "code": 50013}, 403))
    message = guild.say(RUDE)
    assert link.ended("alert")[0].attempts == 4
    link.decide(message, "abusive")
    assert link.ended("delete")[0].note == "Discord refused: Missing Permissions"
    assert len(told(guild, "Delete: failed")) == len(told(guild, "**Flagged")) == 1
    link.post("/retry")
    until(lambda: message not in guild.messages)


def test_it_catches_up_after_a_lost_session_and_still_knows_roles(guild, link, monkeypatch):
    monkeypatch.setattr(discord.Client, "before_identify_hook", lambda *_, **__: asyncio.sleep(0))
    link.add_rule(when="flagged", action="delete")
    missed = [guild.write(RUDE, author)["id"] for author in (MOD, ANA)]
    guild.hang_up()
    link.ended("delete")
    assert all(map(link.item, missed)) and [each in guild.messages for each in missed] == [
        True,
        False,
    ]
    assert "cannot give it the edits, deletions" in link.page
