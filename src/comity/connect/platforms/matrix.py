"""Matrix, through matrix-nio. It reads only the rooms that the admin has listed."""

import asyncio
import html
import logging
import re
from collections.abc import Awaitable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any
from urllib.parse import quote

import nio

from comity.connect.events import Choice, Click, Deletion, Event, Message, Retraction, UserReport
from comity.connect.inbox import Inbox
from comity.connect.interface import (
    Alert,
    Field,
    Finding,
    Place,
    Platform,
    RefusedError,
    UnavailableError,
)
from comity.errors import ComityError
from comity.review.live.connections import Settings
from comity.review.live.rules import MODERATOR
from comity.review.moderation.intake import text_id
from comity.review.moderation.search import words_of

Json = dict[str, Any]
MESSAGE, POWER = "m.room.message", "m.room.power_levels"
REPORT_SECONDS, PAGE = 5, 100
_STATE = ("m.room.create", POWER, "m.room.encryption", "m.room.join_rules")
_TYPES = [MESSAGE, "m.reaction", "m.room.redaction", *_STATE]
_REACTIONS: dict[Choice, str] = {"abusive": "🚫 Abusive", "fine": "✅ Fine"}
_MUTED = "comity.timed_out"  # In a room's power levels: whom Comity muted, and their old levels.
_QUOTED_PARENT = re.compile(r"\A> (?:\* )?<@.*\n(?:>.*\n)*\n?")
_MALFORMED = (AttributeError, KeyError, TypeError)  # A sender may put anything in an event.
logging.getLogger("nio").setLevel(logging.CRITICAL)  # Its warnings quote events.


class Matrix(Platform):
    steps = (
        "Make an account for Comity on your homeserver. If you want users' reports, make it an "
        "admin of the server, which must be Synapse.",
        "Make a private room for alerts, with encryption switched off. Invite Comity's account "
        "and your moderators.",
        "Invite the account to each room that it should watch. In Element, open the room's "
        "Settings, then Roles & Permissions, and make it a Moderator, or an Admin for timeouts.",
        "Copy each room's address, or its internal ID from Settings, then Advanced.",
        "If the homeserver is yours, lift its rate limit for the account, as the guide for admins "
        "shows. Otherwise a run of alerts comes at one every five seconds.",
    )
    fields = (
        Field("url", "Homeserver", "address", "Such as https://matrix.example.org"),
        Field("user", "Comity's account", hint="Such as @comity:example.org"),
        Field("password", "Its password", "secret", "It is used once, and not stored.", False),
        Field("token", "Or its access token", "secret", required=False),
        Field("rooms", "Rooms to watch", hint="Such as #general:example.org, #help:example.org"),
        Field("alerts", "Room for alerts", hint="Such as #moderators:example.org"),
    )
    removals = ("delete",)
    timeouts_expire = False

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        config = nio.AsyncClientConfig(max_limit_exceeded=0, max_timeouts=0)
        self._client = nio.AsyncClient(settings["url"].rstrip("/"), settings["user"], config=config)
        self._client.access_token = settings["token"]
        self._names: dict[str, str] = {}  # Of the watched rooms, by their ids.
        self._state: dict[str, dict[str, Json]] = {}
        self._unjoined: list[str] = []
        self._offers: asyncio.Queue[tuple[str, str]] = asyncio.Queue()

    async def set_up(self) -> Settings:
        if password := self.settings["password"]:
            await _answer(self._client.login(password, "Comity"))
        elif not self.settings["token"]:
            raise RefusedError("Give the account's password, or its access token")
        try:
            await self.open()
            if self._unjoined:
                raise RefusedError(self._unjoined[0])
        except ComityError:
            if password:  # Or each mistake would leave a device signed in.
                await self._client.logout()
            raise
        return self.settings | {"password": "", "token": self._client.access_token}

    async def open(self) -> None:
        self._user = (await _answer(self._client.whoami())).user_id
        self._alerts = await self._join(self.settings["alerts"])
        for name in self.settings["rooms"].replace(",", " ").split():
            try:
                self._names[await self._join(name)] = name
            except RefusedError as error:
                self._unjoined.append(str(error))
        if self._alerts in self._names:
            raise RefusedError("The room for alerts cannot also be watched: choose another")

    async def close(self) -> None:
        await self._client.close()

    async def check(self) -> list[Finding]:
        found = [Finding(True, f"It is signed in as {self._user}.")]
        found += [Finding(False, f"{trouble}.") for trouble in self._unjoined]
        for room, name in self._names.items():
            levels, own = self._content(room, POWER), self._level(room, self._user)
            may_mute = own >= int(
                levels.get("events", {}).get(POWER, levels.get("state_default", 50))
            )
            if self._content(room, "m.room.encryption"):
                found.append(Finding(False, f"{name} is encrypted, so Comity cannot read it."))
            elif not self._may_redact(room, self._user):
                found.append(Finding(False, f"It cannot delete in {name}: make it a Moderator."))
            else:
                more = "and can time people out" if may_mute else "but only an Admin can time out"
                found.append(Finding(True, f"It reads {name} and can delete there, {more}."))
        if self._content(self._alerts, "m.room.encryption"):
            found.append(Finding(False, "The room for alerts is encrypted: choose another."))
        if self._content(self._alerts, "m.room.join_rules").get("join_rule") == "public":
            found.append(Finding(False, "Anyone can join the room for alerts: make it private."))
        if await self._reports(0) is None:
            return [
                *found,
                Finding(False, "Only an admin of a Synapse server gets users' reports."),
            ]
        return [*found, Finding(True, "It gets users' reports.")]

    async def listen(self, inbox: Inbox) -> None:
        async with asyncio.TaskGroup() as group:
            group.create_task(self._follow_reports(inbox))
            group.create_task(self._offer_reactions())
            while True:
                await self._sync(inbox)

    async def post(self, alert: Alert, key: str) -> str:
        posted = await self._send(MESSAGE, _content(alert), key)
        for reaction in filter(None, map(_REACTIONS.get, alert.choices)):
            self._offers.put_nowait((posted, reaction))
        return posted

    async def revise(self, posted: str, alert: Alert, key: str) -> None:
        content, relation = _content(alert), {"rel_type": "m.replace", "event_id": posted}
        await self._send(
            MESSAGE, content | {"m.new_content": content, "m.relates_to": relation}, key
        )

    async def remove(self, place: Place, action: str, key: str) -> None:
        """Redacting a message leaves its edits, which hold its text too. They go first."""
        room, doomed = place.channel, list[Json]()
        if not (original := await self._event(*place)):
            raise RefusedError("Comity cannot see that message: check that it is still in the room")
        edits = f"/_matrix/client/v1/rooms/{quote(room)}/relations/{quote(place.message, '')}"
        start = ""
        while page := await self._get(f"{edits}/m.replace?limit={PAGE}{start}"):
            doomed += page["chunk"]
            if "next_batch" not in page:
                break
            start = f"&from={quote(page['next_batch'])}"
        for event in (*doomed, original):
            if event["content"] and event["sender"] == original["sender"]:
                name, reason = event["event_id"], "Removed by moderation"
                await _answer(self._client.room_redact(room, name, reason, text_id(key, name)))

    async def time_out(self, member: str, until: float | None, ours: Sequence[float]) -> None:
        """Matrix has no timeouts, so the author's power falls below what speaking needs."""
        room, user = member.split(" ", 1)
        levels = (await _answer(self._client.room_get_state_event(room, POWER))).content
        users, muted = levels.setdefault("users", {}), levels.setdefault(_MUTED, {})
        silent = int(levels.get("events", {}).get(MESSAGE, levels.get("events_default", 0))) - 1
        level = int(users.get(user, levels.get("users_default", 0)))
        if until and level > silent:
            muted[user], users[user] = users.get(user), silent
        elif not until and user in muted:
            before = muted.pop(user)
            if level == silent:
                users.pop(user, None)
                users |= {} if before is None else {user: before}
        else:
            return
        await _answer(self._client.room_put_state(room, POWER, levels))

    async def _join(self, name: str) -> str:
        try:
            room: str = (await _answer(self._client.join(name))).room_id
        except RefusedError:
            raise RefusedError(
                f"Comity cannot join {name}: check its spelling, and invite {self._user}"
            ) from None
        self._state[room] = {}
        self._remember(room, (await _answer(self._client.room_get_state(room))).events)
        return room

    async def _offer_reactions(self) -> None:
        """They only spare the moderators some typing, so the next alert does not wait for them."""
        while True:
            posted, reaction = await self._offers.get()
            relation = {"rel_type": "m.annotation", "event_id": posted, "key": reaction}
            with suppress(ComityError):
                await self._send("m.reaction", {"m.relates_to": relation}, None)

    async def _sync(self, inbox: Inbox) -> None:
        """A room that is new to it is read from now on, and any other from where it stopped."""
        since, known = inbox.cursor.get("since"), inbox.cursor.get("rooms", [])
        found, nothing = list[Event](), {"types": list[str]()}
        wanted = {"rooms": list(self._state), "timeline": {"types": _TYPES, "limit": PAGE}}
        wanted |= {"state": {"types": _STATE}, "ephemeral": nothing, "account_data": nothing}
        only = {"room": wanted, "presence": nothing, "account_data": nothing}
        patience = 30_000 if known == list(self._state) else 1
        news = await _answer(self._client.sync(patience, only, since, set_presence="offline"))
        for room, joined in news.rooms.join.items():
            timeline = joined.timeline
            if room not in known or room not in self._state:
                continue
            start = since if timeline.limited else None
            while start:
                forward = (timeline.prev_batch, nio.MessageDirection.front, PAGE, {"types": _TYPES})
                page = await _answer(self._client.room_messages(room, start, *forward))
                await inbox.take(await self._read(inbox, room, page.chunk))
                start = page.end if page.chunk else None
            self._remember(room, [event.source for event in joined.state])
            found += await self._read(inbox, room, timeline.events)
        left = news.rooms.leave.keys() & known & self._state.keys()
        rooms = [room for room in self._state if room not in left]
        await inbox.take(found, since=news.next_batch, rooms=rooms)
        if left:
            raise UnavailableError("Comity's account has been removed from a room")

    async def _read(self, inbox: Inbox, room: str, events: list[nio.Event]) -> list[Event]:
        found: list[Event] = []
        for event in (each.source for each in events):
            with suppress(*_MALFORMED):
                self._remember(room, [event])
                if event["type"] == "m.room.redaction":
                    target = str(event.get("redacts") or event["content"]["redacts"])
                    if room == self._alerts:
                        await inbox.choose(Retraction(target))
                    else:
                        found.append(Deletion(target))
                elif event["sender"] == self._user:
                    continue
                elif room == self._alerts:
                    await self._read_reaction(inbox, event)
                elif event["type"] == MESSAGE:
                    found.append(await self._message(room, event))
        return found

    async def _read_reaction(self, inbox: Inbox, event: Json) -> None:
        relation, who = event["content"]["m.relates_to"], event["sender"]
        for choice, reaction in _REACTIONS.items():
            if event["type"] == "m.reaction" and relation["key"].startswith(reaction[0]):
                key, posted = event["event_id"], relation["event_id"]
                click = Click(key, posted, choice, who, lambda room: self._may_redact(room, who))
                if refusal := await inbox.choose(click):
                    reply = {"m.relates_to": {"m.in_reply_to": {"event_id": posted}}}
                    notice = {"msgtype": "m.notice", "body": f"{who}: {refusal}", "m.mentions": {}}
                    with suppress(ComityError):
                        await self._send(MESSAGE, notice | reply, None)

    async def _message(self, room: str, event: Json) -> Message:
        """An edit counts only from the original's sender. Any other is a message of its own."""
        content, sender, name = event["content"], event["sender"], event["event_id"]
        relation, sent = _relation(event), event["origin_server_ts"] / 1000
        text = _text(content)
        if isinstance(new := content.get("m.new_content"), dict):
            own = _text(new)
            text = own if text.removeprefix("* ") in own else f"{own}\n{text}"
            if relation.get("rel_type") == "m.replace":
                first = await self._event(room, str(relation.get("event_id")))
                is_own = (first.get("sender"), first.get("type")) == (sender, MESSAGE)
                if is_own and "m.new_content" not in first["content"]:
                    return replace(await self._message(room, first), text=text, edited=sent)
        replied = relation.get("m.in_reply_to")
        parent = replied.get("event_id") if isinstance(replied, dict) else None
        return Message(
            name,
            room,
            text,
            sender,
            f"{room} {sender}",
            sent,
            f"https://matrix.to/#/{quote(room)}/{quote(name, '')}",
            parent=parent if isinstance(parent, str) else None,
            thread=str(relation.get("event_id"))
            if relation.get("rel_type") == "m.thread"
            else None,
            roles=[sender, *[MODERATOR] * self._may_redact(room, sender)],
            channels=[self._names[room], room],
        )

    async def _follow_reports(self, inbox: Inbox) -> None:
        while (page := await self._reports(0)) is not None:
            found, last = page["event_reports"], inbox.cursor.get("report")
            while page and "next_token" in page and last is not None:
                if any(each["id"] <= last for each in found):
                    break
                page = await self._reports(page["next_token"])
                found += page["event_reports"] if page else []
            reports = []
            for report in reversed(found):
                if last is not None and report["id"] > last and report["room_id"] in self._names:
                    with suppress(*_MALFORMED):
                        message = await self._as_shown(report["room_id"], report["event_id"])
                        reports.append(
                            UserReport(str(report["id"]), message, report["reason"] or "")
                        )
            await inbox.take(reports, report=max([last or 0, *(each["id"] for each in found)]))
            await asyncio.sleep(REPORT_SECONDS)

    async def _as_shown(self, room: str, name: str) -> Message:
        """With its latest edit, which the server bundles with it."""
        event = await self._event(room, name)
        edit = event.get("unsigned", {}).get("m.relations", {}).get("m.replace", {})
        return await self._message(room, edit if "content" in edit else event)

    async def _reports(self, start: int) -> Json | None:
        return await self._get(f"/_synapse/admin/v1/event_reports?dir=b&limit=20&from={start}")

    async def _get(self, path: str) -> Json | None:
        """For what the library lacks. It gives None where the server refuses."""
        headers = {"Authorization": f"Bearer {self._client.access_token}"}
        async with await self._client.send("GET", path, headers=headers) as answer:
            if answer.status == 429 or answer.status >= 500:
                raise UnavailableError(f"The homeserver answered {answer.status}")
            is_json = answer.ok and answer.content_type == "application/json"
            return await answer.json() if is_json else None

    async def _event(self, room: str, name: str) -> Json:
        """Nothing, if there is no such event."""
        if not re.fullmatch(r"\$[!-~]{1,254}", name):
            return {}
        return (
            await self._get(f"/_matrix/client/v3/rooms/{quote(room)}/event/{quote(name, '')}") or {}
        )

    async def _send(self, kind: str, content: Json, key: str | None) -> str:
        return str(
            (await _answer(self._client.room_send(self._alerts, kind, content, key))).event_id
        )

    def _remember(self, room: str, events: list[Json]) -> None:
        for event in events:
            if event.get("type") in _STATE and event.get("state_key") == "":
                self._state[room][event["type"]] = event

    def _content(self, room: str, kind: str) -> Json:
        return dict(self._state.get(room, {}).get(kind, {}).get("content", {}))

    def _level(self, room: str, user: str) -> float:
        created = self._state.get(room, {}).get("m.room.create", {})
        about, levels = self._content(room, "m.room.create"), self._content(room, POWER)
        version = str(about.get("room_version", "1"))
        creators = [created.get("sender"), *about.get("additional_creators", [])]
        if version.isdecimal() and int(version) >= 12 and user in creators:
            return float("inf")
        return int(levels.get("users", {}).get(user, levels.get("users_default", 0)))

    def _may_redact(self, room: str, user: str) -> bool:
        return self._level(room, user) >= int(self._content(room, POWER).get("redact", 50))


async def _answer(call: Awaitable[Any]) -> Any:
    """The library gives an error as an answer."""
    answer = await call
    status = answer.transport_response.status
    if status < 400 and not isinstance(answer, nio.ErrorResponse):
        return answer
    if status == 429:
        wait = (getattr(answer, "retry_after_ms", None) or 5000) / 1000
        raise UnavailableError("The homeserver limits how fast Comity may send", wait)
    if status == 401:
        raise RefusedError("The homeserver does not know the token: enter the password again")
    if 400 <= status < 500 and getattr(answer, "status_code", None):
        raise RefusedError(f"The homeserver refused: {answer.message}")
    raise UnavailableError(f"The address answered {status}, and not as a homeserver does")


def _relation(event: Json) -> Json:
    relation = event["content"].get("m.relates_to")
    return relation if isinstance(relation, dict) else {}


def _text(content: Json) -> str:
    """A sender writes the plain text and the HTML apart, and a reader may be shown either."""
    plain, rich = (
        value if isinstance(value := content.get(name), str) else ""
        for name in ("body", "formatted_body")
    )
    if "m.in_reply_to" in _relation({"content": content}):
        plain = _QUOTED_PARENT.sub("", plain)
        rich = rich.partition("</mx-reply>")[2] if rich.startswith("<mx-reply>") else rich
    plain, rich = (text.encode(errors="replace").decode() for text in (plain, rich))
    return f"{plain}\n{rich}" if rich and len({*words_of([plain, rich])}) > 1 else plain


def _content(alert: Alert) -> Json:
    quoted = alert.quote.replace("@room", "@\u2060room")  # For servers that ignore m.mentions.
    status = alert.status + " Take your reaction back to undo it." * ("undo" in alert.choices)
    links = [f'<a href="{html.escape(url)}">{name}</a>' for name, url in alert.links.items()]
    rich = f"<b>{html.escape(alert.heading)}</b>"
    rich += f"<pre><code>{html.escape(quoted)}</code></pre>" if quoted else "<br>"
    rich += f"{html.escape(status)} {' · '.join(links)}"
    plain = "\n".join(filter(None, [alert.heading, quoted, status, *alert.links.values()]))
    formatted = {"format": "org.matrix.custom.html", "formatted_body": rich}
    return {"msgtype": "m.text", "body": plain, "m.mentions": {}, **formatted}


CONNECTOR = Matrix
