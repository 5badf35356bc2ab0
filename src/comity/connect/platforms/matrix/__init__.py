"""Matrix, through matrix-nio. It reads only the rooms that the admin has listed."""

import asyncio
import html
from collections.abc import Sequence
from contextlib import suppress
from urllib.parse import quote

from comity.connect.inbox import Inbox
from comity.connect.interface import Alert, Field, Finding, Place, Platform, RefusedError
from comity.connect.platforms.matrix.account import Account, answer
from comity.connect.platforms.matrix.reading import MESSAGE, PAGE, REACTIONS, Reader
from comity.connect.platforms.matrix.rooms import POWER, Json, level_in
from comity.errors import ComityError
from comity.review.live.connections import Settings
from comity.review.moderation.intake import text_id

_MUTED = "comity.timed_out"  # In a room's power levels: whom Comity muted, and their old levels.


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
        self._account = Account(settings["url"], settings["user"], settings["token"])
        self._client = self._account.client
        self._unjoined: list[str] = []
        self._offers: asyncio.Queue[tuple[str, str]] = asyncio.Queue()

    async def set_up(self) -> Settings:
        if password := self.settings["password"]:
            await answer(self._client.login(password, "Comity"))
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
        account = self._account
        account.user = (await answer(self._client.whoami())).user_id
        account.alerts = await account.join(self.settings["alerts"])
        for name in self.settings["rooms"].replace(",", " ").split():
            try:
                room = await account.join(name)
                account.watched[room.id] = room
            except RefusedError as error:
                self._unjoined.append(str(error))
        if account.alerts.id in account.watched:
            raise RefusedError("The room for alerts cannot also be watched: choose another")

    async def close(self) -> None:
        await self._client.close()

    async def check(self) -> list[Finding]:
        user, alerts = self._account.user, self._account.alerts
        found = [Finding(True, f"It is signed in as {user}.")]
        found += [Finding(False, f"{trouble}.") for trouble in self._unjoined]
        for room in self._account.watched.values():
            name, may_mute = room.name, room.may_mute(user)
            if room.content("m.room.encryption"):
                found.append(Finding(False, f"{name} is encrypted, so Comity cannot read it."))
            elif not room.may_redact(user):
                found.append(Finding(False, f"It cannot delete in {name}: make it a Moderator."))
            else:
                more = "and can time people out" if may_mute else "but only an Admin can time out"
                found.append(Finding(True, f"It reads {name} and can delete there, {more}."))
        if alerts.content("m.room.encryption"):
            found.append(Finding(False, "The room for alerts is encrypted: choose another."))
        if alerts.content("m.room.join_rules").get("join_rule") == "public":
            found.append(Finding(False, "Anyone can join the room for alerts: make it private."))
        is_admin = await self._account.reports() is not None
        who = "It" if is_admin else "Only an admin of a Synapse server"
        return [*found, Finding(is_admin, f"{who} gets users' reports.")]

    async def listen(self, inbox: Inbox) -> None:
        reader = Reader(self._account, inbox)
        async with asyncio.TaskGroup() as group:
            group.create_task(reader.follow_reports())
            group.create_task(self._offer_reactions())
            while True:
                await reader.sync()

    async def post(self, alert: Alert, key: str) -> str:
        posted = await self._account.send(MESSAGE, _content(alert), key)
        for reaction in filter(None, map(REACTIONS.get, alert.choices)):
            self._offers.put_nowait((posted, reaction))
        return posted

    async def revise(self, posted: str, alert: Alert, key: str) -> None:
        content, relation = _content(alert), {"rel_type": "m.replace", "event_id": posted}
        edit = {"m.new_content": content, "m.relates_to": relation}
        await self._account.send(MESSAGE, content | edit, key)

    async def remove(self, place: Place, action: str, key: str) -> None:
        """Redacting a message leaves its edits, which hold its text too. They go first."""
        room, found = place.channel, list[Json]()
        if not (original := await self._account.event(*place)):
            raise RefusedError("Comity cannot see that message: check that it is still in the room")
        edits = f"/_matrix/client/v1/rooms/{quote(room)}/relations/{quote(place.message, '')}"
        start = ""
        while page := await self._account.get(f"{edits}/m.replace?limit={PAGE}{start}"):
            found += page["chunk"]
            if "next_batch" not in page:
                break
            start = f"&from={quote(page['next_batch'])}"
        for event in (*found, original):
            if event["content"] and event["sender"] == original["sender"]:
                name, reason = event["event_id"], "Removed by moderation"
                await answer(self._client.room_redact(room, name, reason, text_id(key, name)))

    async def time_out(self, member: str, until: float | None, ours: Sequence[float]) -> None:
        """Matrix has no timeouts, so the author's power falls below what speaking needs."""
        room, user = member.split(" ", 1)
        levels = (await answer(self._client.room_get_state_event(room, POWER))).content
        users, muted = levels.setdefault("users", {}), levels.setdefault(_MUTED, {})
        silent = int(levels.get("events", {}).get(MESSAGE, levels.get("events_default", 0))) - 1
        level = level_in(levels, user)
        if until and level > silent:
            muted[user], users[user] = users.get(user), silent
        elif not until and user in muted:
            before = muted.pop(user)
            if level == silent:
                users.pop(user, None)
                users |= {} if before is None else {user: before}
        else:
            return
        await answer(self._client.room_put_state(room, POWER, levels))

    async def _offer_reactions(self) -> None:
        """They only spare the moderators some typing, so the next alert does not wait for them."""
        while True:
            posted, reaction = await self._offers.get()
            relation = {"rel_type": "m.annotation", "event_id": posted, "key": reaction}
            with suppress(ComityError):
                await self._account.send("m.reaction", {"m.relates_to": relation})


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
