"""Following rooms and users' reports, as events for the inbox."""

import asyncio
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from urllib.parse import quote

import nio

from comity.connect.events import Choice, Click, Deletion, Event, Message, Retraction, UserReport
from comity.connect.inbox import Inbox
from comity.connect.interface import UnavailableError
from comity.connect.platforms.matrix.account import Account, answer
from comity.connect.platforms.matrix.rooms import STATE_TYPES, Json, Room
from comity.errors import ComityError
from comity.review.live.rules import MODERATOR
from comity.review.moderation.search import words_of

MESSAGE = "m.room.message"
REACTIONS: dict[Choice, str] = {"abusive": "🚫 Abusive", "fine": "✅ Fine"}
REPORT_SECONDS, PAGE = 5, 100
_TYPES = [MESSAGE, "m.reaction", "m.room.redaction", *STATE_TYPES]
_QUOTED_PARENT = re.compile(r"\A> (?:\* )?<@.*\n(?:>.*\n)*\n?")
_MALFORMED = (AttributeError, KeyError, TypeError)  # A sender may put anything in an event.


@dataclass(frozen=True)
class Reader:
    account: Account
    inbox: Inbox

    async def sync(self) -> None:
        """A room that is new to it is read from now on, and any other from where it stopped."""
        client, inbox = self.account.client, self.inbox
        rooms = {self.account.alerts.id: self.account.alerts} | self.account.watched
        since, known = inbox.cursor.get("since"), inbox.cursor.get("rooms", [])
        found, nothing = list[Event](), {"types": list[str]()}
        wanted = {"rooms": list(rooms), "timeline": {"types": _TYPES, "limit": PAGE}}
        wanted |= {"state": {"types": STATE_TYPES}, "ephemeral": nothing, "account_data": nothing}
        only = {"room": wanted, "presence": nothing, "account_data": nothing}
        timeout = 30_000 if known == list(rooms) else 1
        news = await answer(client.sync(timeout, only, since, set_presence="offline"))
        for name, joined in news.rooms.join.items():
            if name not in known or name not in rooms:
                continue
            room, timeline = rooms[name], joined.timeline
            start = since if timeline.limited else None
            while start:
                forward = (timeline.prev_batch, nio.MessageDirection.front, PAGE, {"types": _TYPES})
                page = await answer(client.room_messages(name, start, *forward))
                await inbox.take(await self._read(room, page.chunk))
                start = page.end if page.chunk else None
            room.remember(event.source for event in joined.state)
            found += await self._read(room, timeline.events)
        left = news.rooms.leave.keys() & known & rooms.keys()
        staying = [name for name in rooms if name not in left]
        await inbox.take(found, since=news.next_batch, rooms=staying)
        if left:
            raise UnavailableError("Comity's account has been removed from a room")

    async def follow_reports(self) -> None:
        while (page := await self.account.reports()) is not None:
            found, last = page["event_reports"], self.inbox.cursor.get("report")
            while page and "next_token" in page and last is not None:
                if any(each["id"] <= last for each in found):
                    break
                page = await self.account.reports(page["next_token"])
                found += page["event_reports"] if page else []
            reports = []
            for each in reversed(found):
                room = self.account.watched.get(each["room_id"])
                if room and last is not None and each["id"] > last:
                    with suppress(*_MALFORMED):
                        message = await self._as_shown(room, each["event_id"])
                        reports.append(UserReport(str(each["id"]), message, each["reason"] or ""))
            await self.inbox.take(reports, report=max([last or 0, *(each["id"] for each in found)]))
            await asyncio.sleep(REPORT_SECONDS)

    async def _read(self, room: Room, events: list[nio.Event]) -> list[Event]:
        found: list[Event] = []
        for event in (each.source for each in events):
            with suppress(*_MALFORMED):
                room.remember([event])
                if event["type"] == "m.room.redaction":
                    target = str(event.get("redacts") or event["content"]["redacts"])
                    if room is self.account.alerts:
                        await self.inbox.choose(Retraction(target))
                    else:
                        found.append(Deletion(target))
                elif event["sender"] == self.account.user:
                    continue
                elif room is self.account.alerts:
                    await self._read_reaction(event)
                elif event["type"] == MESSAGE:
                    found.append(await self._message(room, event))
        return found

    async def _read_reaction(self, event: Json) -> None:
        relation, who = event["content"]["m.relates_to"], event["sender"]

        def may_moderate(room: str) -> bool:
            return room in self.account.watched and self.account.watched[room].may_redact(who)

        for choice, reaction in REACTIONS.items():
            if event["type"] == "m.reaction" and relation["key"].startswith(reaction[0]):
                click = Click(event["event_id"], relation["event_id"], choice, who, may_moderate)
                if refusal := await self.inbox.choose(click):
                    reply = {"m.relates_to": {"m.in_reply_to": {"event_id": click.posted}}}
                    notice = {"msgtype": "m.notice", "body": f"{who}: {refusal}", "m.mentions": {}}
                    with suppress(ComityError):
                        await self.account.send(MESSAGE, notice | reply)

    async def _as_shown(self, room: Room, name: str) -> Message:
        """With its latest edit, which the server bundles with it."""
        event = await self.account.event(room.id, name)
        edit = event.get("unsigned", {}).get("m.relations", {}).get("m.replace", {})
        return await self._message(room, edit if "content" in edit else event)

    async def _message(self, room: Room, event: Json) -> Message:
        """An edit counts only from the original's sender. Any other is a message of its own."""
        content, sender, name = event["content"], event["sender"], event["event_id"]
        relation, text, sent = _relation(content), _text(content), event["origin_server_ts"] / 1000
        kind, related = relation.get("rel_type"), str(relation.get("event_id"))
        if isinstance(new := content.get("m.new_content"), dict):
            own = _text(new)
            text = own if text.removeprefix("* ") in own else f"{own}\n{text}"
            if kind == "m.replace":
                first = await self.account.event(room.id, related)
                is_own = (first.get("sender"), first.get("type")) == (sender, MESSAGE)
                if is_own and "m.new_content" not in first["content"]:
                    return replace(await self._message(room, first), text=text, edited=sent)
        replied = relation.get("m.in_reply_to")
        parent = replied.get("event_id") if isinstance(replied, dict) else None
        return Message(
            name,
            room.id,
            text,
            sender,
            f"{room.id} {sender}",
            sent,
            f"https://matrix.to/#/{quote(room.id)}/{quote(name, '')}",
            parent=parent if isinstance(parent, str) else None,
            thread=related if kind == "m.thread" else None,
            roles=[sender, *[MODERATOR] * room.may_redact(sender)],
            channels=[room.name, room.id],
        )


def _relation(content: Json) -> Json:
    relation = content.get("m.relates_to")
    return relation if isinstance(relation, dict) else {}


def _text(content: Json) -> str:
    """A sender writes the plain text and the HTML apart, and a reader may be shown either."""
    plain, rich = (
        value if isinstance(value := content.get(name), str) else ""
        for name in ("body", "formatted_body")
    )
    if "m.in_reply_to" in _relation(content):
        plain = _QUOTED_PARENT.sub("", plain)
        rich = rich.partition("</mx-reply>")[2] if rich.startswith("<mx-reply>") else rich
    plain, rich = (text.encode(errors="replace").decode() for text in (plain, rich))
    return f"{plain}\n{rich}" if rich and len({*words_of([plain, rich])}) > 1 else plain
