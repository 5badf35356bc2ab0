"""Discord, through discord.py. It reads the server that has the channel for alerts."""

import asyncio
import logging
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import discord

from comity.connect.events import Choice, Click, Deletion, Event, Message, UserReport
from comity.connect.inbox import Inbox
from comity.connect.interface import (
    Alert,
    Field,
    Finding,
    Place,
    Platform,
    RefusedError,
    UnavailableError,
    fenced,
    may_replace,
)
from comity.errors import ComityError
from comity.review.live.connections import Settings
from comity.review.live.rules import MODERATOR

_Channel = discord.TextChannel | discord.VoiceChannel | discord.Thread
_INTENTS = discord.Intents(guilds=True, guild_messages=True, message_content=True)
_READING = discord.Permissions(view_channel=True, read_message_history=True)
_NEEDED = _READING | discord.Permissions(
    send_messages=True, manage_messages=True, moderate_members=True
)
_STYLES: dict[Choice, discord.ButtonStyle] = {
    "abusive": discord.ButtonStyle.danger,
    "fine": discord.ButtonStyle.success,
    "undo": discord.ButtonStyle.secondary,
}
_REASON = "Moderation with Comity"
logging.getLogger("discord").setLevel(logging.CRITICAL)  # Its errors may quote a message.


class Discord(Platform):
    steps = (
        "At `discord.com/developers/applications`, press New Application. Under Bot, switch "
        "Message Content Intent on, press Reset Token, and copy the token.",
        "Under OAuth2, tick the scopes `bot` and `applications.commands`, and the permissions "
        "View Channels, Send Messages, Manage Messages, Read Message History and Moderate "
        "Members. Open the address that appears, and add the bot to your server.",
        "Make a private text channel for alerts, and let the bot and your moderators into it.",
        "Switch Developer Mode on in your own settings, under Advanced. Then right-click that "
        "channel, and choose Copy Channel ID.",
    )
    fields = (
        Field("token", "The bot's token", "secret"),
        Field("alerts", "ID of the channel for alerts", hint="It watches all others that it sees."),
        Field("private", "Also read the private threads that it can see", "switch"),
    )
    removals = ("delete",)
    missed = "edits, deletions, reports, presses of buttons, and messages in archived threads"

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._client = discord.Client(
            intents=_INTENTS, max_messages=None, allowed_mentions=discord.AllowedMentions.none()
        )
        self._commands = discord.app_commands.CommandTree(self._client)
        self._events: asyncio.Queue[Event | ComityError] = asyncio.Queue()
        self._gateway: asyncio.Task[None] | None = None
        self._inbox: Inbox | None = None

    async def set_up(self) -> Settings:
        await self.open()
        return self.settings

    async def open(self) -> None:
        client, number = self._client, self.settings["alerts"]
        await client.login(self.settings["token"])
        channel = None
        with suppress(discord.Forbidden, discord.NotFound):
            channel = await client.fetch_channel(int(number)) if number.isdecimal() else None
        if not isinstance(channel, discord.TextChannel):
            link = discord.utils.oauth_url(client.application_id or 0, permissions=_NEEDED)
            raise RefusedError(
                "The bot sees no text channel with that ID: check the ID, and let the bot into "
                f"the channel. If it is not on your server yet, add it at {link}"
            )
        self._alerts = channel
        vars(client).update(
            on_message=self._on_message,
            on_raw_message_edit=lambda edit: self._on_message(edit.message),
            on_raw_message_delete=self._on_deletion,
            on_raw_bulk_message_delete=self._on_deletion,
            on_interaction=self._on_interaction,
        )
        available = asyncio.ensure_future(
            client.wait_for("guild_available", check=lambda guild: guild.id == channel.guild.id)
        )
        self._gateway = asyncio.create_task(client.connect(reconnect=False))
        self._guild: discord.Guild = await self._while_connected(available)
        vars(client)["on_connect"] = self._on_new_session

    async def close(self) -> None:
        if self._gateway:
            self._gateway.cancel()
            await asyncio.gather(self._gateway, return_exceptions=True)
        await self._client.close()

    async def check(self) -> list[Finding]:
        guild, channels = self._guild, self._channels()
        alerts, me = guild.get_channel(self._alerts.id) or self._alerts, guild.me
        found = [Finding(bool(channels), f"{me} reads {len(channels)} channels of {guild.name}.")]
        if lacking := [f"#{c.name}" for c in channels if not c.permissions_for(me).manage_messages]:
            found.append(Finding(False, f"It lacks Manage Messages in {', '.join(lacking[:10])}."))
        if not alerts.permissions_for(me).send_messages:
            found.append(Finding(False, f"It lacks Send Messages in #{alerts.name}."))
        if alerts.permissions_for(guild.default_role).view_channel:
            found.append(Finding(False, f"Everyone can read #{alerts.name}: make it private."))
        if not me.guild_permissions.moderate_members:
            found.append(Finding(False, "It lacks Moderate Members, so it cannot time people out."))
        self._commands.context_menu(name="Report to moderators", guild=guild)(self._on_report)
        try:
            await self._commands.sync(guild=guild)
        except discord.Forbidden:
            return [*found, Finding(False, "Users' reports need the scope applications.commands.")]
        return [*found, Finding(True, "Users report a message under Apps, in its menu.")]

    async def listen(self, inbox: Inbox) -> None:
        self._inbox = inbox
        await self._catch_up(inbox)
        while True:
            news = [await self._while_connected(asyncio.ensure_future(self._events.get()))]
            news += [self._events.get_nowait() for _ in range(self._events.qsize())]
            events = [each for each in news if not isinstance(each, ComityError)]
            if failures := [each for each in news if isinstance(each, ComityError)]:
                await inbox.take(events)
                raise failures[0]
            ids = (int(each.id) for each in events if isinstance(each, Message))
            await inbox.take(events, last=max([inbox.cursor["last"], *ids]))

    async def post(self, alert: Alert, key: str) -> str:
        sent = await self._alerts.send(nonce=key, suppress_embeds=True, **_content(alert))
        return str(sent.id)

    async def revise(self, posted: str, alert: Alert, key: str) -> None:
        with suppress(discord.NotFound):
            await self._alerts.get_partial_message(int(posted)).edit(**_content(alert))

    async def remove(self, place: Place, action: str, key: str) -> None:
        with suppress(discord.NotFound):
            await self._client.http.delete_message(*place, reason=_REASON)

    async def time_out(self, member: str, until: float | None, ours: Sequence[float]) -> None:
        try:
            found = await self._guild.fetch_member(int(member))
        except discord.NotFound:
            raise RefusedError("The author is not a member of the server") from None
        current = found.timed_out_until if found.is_timed_out() else None
        if may_replace(current.timestamp() if current else None, until, ours):
            end = datetime.fromtimestamp(until, UTC) if until else None
            await found.timeout(end, reason=_REASON)

    def explain(self, error: Exception) -> ComityError | None:
        if isinstance(error, discord.LoginFailure):
            return RefusedError("Discord does not know the token: reset it, and enter the new one")
        if isinstance(error, discord.ConnectionClosed) and error.code == 4014:
            return RefusedError("Switch Message Content Intent on, under Bot in Discord's portal")
        if isinstance(error, discord.HTTPException):
            if error.status != 429 and error.status < 500:
                return RefusedError(f"Discord refused: {error.text}")
            return UnavailableError(f"Discord answered {error.status}")
        if isinstance(error, discord.ConnectionClosed | discord.GatewayNotFound):
            return UnavailableError("Discord closed the connection")
        return None

    async def _while_connected(self, waiting: asyncio.Future[Any]) -> Any:
        assert self._gateway
        try:
            await asyncio.wait([waiting, self._gateway], return_when=asyncio.FIRST_COMPLETED)
            if waiting.done():
                return waiting.result()
            self._gateway.result()
            raise UnavailableError("Discord closed the connection")
        finally:
            waiting.cancel()

    async def _catch_up(self, inbox: Inbox) -> None:
        since = inbox.cursor.get("last", discord.utils.time_snowflake(datetime.now(UTC)))
        newest = {channel: channel.last_message_id or 0 for channel in self._channels()}
        for channel in (channel for channel, last in newest.items() if last > since):
            with suppress(discord.Forbidden, discord.NotFound):
                history = channel.history(limit=None, after=discord.Object(since))
                await inbox.take(await self._read_old([message async for message in history]))
        await inbox.take([], last=max([since, *newest.values()]))

    async def _read_old(self, messages: list[discord.Message]) -> list[Message]:
        """Only live messages come with their authors' roles, which exemptions need."""
        members = {}
        for number in {message.author.id for message in messages if not message.webhook_id}:
            with suppress(discord.NotFound):
                members[number] = await self._guild.fetch_member(number)
        for message in messages:
            message.author = members.get(message.author.id, message.author)
        return [each for message in messages for each in self._read(message)]

    def _channels(self) -> list[_Channel]:
        guild = self._guild
        every: list[_Channel] = [*guild.text_channels, *guild.voice_channels, *guild.threads]
        seen = [each for each in every if each.permissions_for(guild.me) >= _READING]
        return [each for each in seen if each.id != self._alerts.id]

    def _read(self, message: discord.Message) -> list[Message]:
        channel, author = message.channel, message.author
        parent = channel.parent if isinstance(channel, discord.Thread) else None
        places = [each for each in (channel, parent, getattr(channel, "category", None)) if each]
        is_here = message.guild is not None and message.guild.id == self._alerts.guild.id
        if not is_here or author == self._client.user or self._alerts.id in (p.id for p in places):
            return []
        roles = [str(author.id), author.name]
        if isinstance(author, discord.Member):
            roles += [str(part) for role in author.roles[1:] for part in (role.name, role.id)]
            roles += [MODERATOR] * channel.permissions_for(author).manage_messages
        texts = [message.content, *(forwarded.content for forwarded in message.message_snapshots)]
        replied = message.reference if message.type is discord.MessageType.reply else None
        return [
            Message(
                str(message.id),
                str(channel.id),
                "\n".join(filter(None, texts)),
                author.name,
                str(author.id),
                message.created_at.timestamp(),
                message.jump_url,
                message.edited_at.timestamp() if message.edited_at else None,
                str(replied.message_id) if replied else None,
                roles=roles,
                channels=[str(n) for p in places for n in (f"#{getattr(p, 'name', p.id)}", p.id)],
                private=channel.type in (discord.ChannelType.private_thread, None),
            )
        ]

    async def _on_new_session(self) -> None:
        """What happened between two sessions is caught up by starting again."""
        self._events.put_nowait(UnavailableError("Discord could not resume the connection"))

    async def _on_message(self, message: discord.Message) -> None:
        for event in self._read(message):
            self._events.put_nowait(event)

    async def _on_deletion(self, deleted: Any) -> None:
        for number in getattr(deleted, "message_ids", None) or [deleted.message_id]:
            self._events.put_nowait(Deletion(str(number)))

    async def _on_interaction(self, press: discord.Interaction) -> None:
        name, who = press.data and press.data.get("custom_id"), press.user
        choice = next((each for each in _STYLES if name == f"comity:{each}"), None)
        if not (choice and press.message and self._inbox and isinstance(who, discord.Member)):
            return

        def may_moderate(number: str) -> bool:
            channel = self._guild.get_channel_or_thread(int(number))
            permissions = channel.permissions_for(who) if channel else who.guild_permissions
            return permissions.manage_messages

        await press.response.defer()  # Discord waits three seconds, and the store may take longer.
        click = Click(str(press.id), str(press.message.id), choice, who.name, may_moderate)
        if refusal := await self._inbox.choose(click):
            await press.followup.send(refusal, ephemeral=True)

    async def _on_report(self, call: discord.Interaction, message: discord.Message) -> None:
        await call.response.defer(ephemeral=True)
        answer = "That message cannot be reported here: please tell a moderator."
        for found in await self._read_old([message]):
            if self._inbox and self._inbox.wants(found):
                await self._inbox.take([UserReport(str(call.user.id), found)])
                answer = "Thank you. The moderators will look at it."
        await call.followup.send(answer, ephemeral=True)


def _content(alert: Alert) -> dict[str, Any]:
    buttons = discord.ui.View(timeout=None)
    for choice in alert.choices:
        name, style = f"comity:{choice}", _STYLES[choice]
        buttons.add_item(discord.ui.Button(label=choice.capitalize(), style=style, custom_id=name))
    buttons.stop()  # Presses come through `_on_interaction`, so that they outlast a restart.
    links = " · ".join(f"[{name}](<{url}>)" for name, url in alert.links.items())
    status = discord.utils.escape_markdown(alert.status)
    text = f"**{alert.heading}**\n{fenced(alert.quote)}{links}\n{status}"
    return {
        "content": text.encode("utf-16-le")[:4000].decode("utf-16-le", "ignore"),
        "view": buttons,
    }


CONNECTOR = Discord
