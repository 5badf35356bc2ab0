"""A stand-in for Discord's API and gateway, with one server."""

import json
import re
from datetime import UTC, datetime

import discord
from aiohttp import web

from .connected import StandIn

TOKEN = "the.bot's.token"
GUILD, TALK, ALERTS, BOT, MOD, ANA, MODS = map(str, range(10**17 + 1, 10**17 + 8))
_EVERYONE = discord.Permissions(view_channel=True, send_messages=True, read_message_history=True)
_MODERATING = discord.Permissions(manage_messages=True, moderate_members=True)


def reply(body, status=200, **headers):
    """The library takes JSON only if its type names no charset."""
    headers["Content-Type"] = "application/json"
    return web.Response(body=json.dumps(body).encode(), status=status, headers=headers)


def _user(number):
    name = {BOT: "comity", MOD: "mod", ANA: "ana"}[number]
    return {"id": number, "username": name, "discriminator": "0", "avatar": None}


class Guild(StandIn):
    def __init__(self):
        super().__init__()
        self.messages, self.timeouts, self.has_intent = {}, {}, True
        self._sequence, self._socket = 0, None

    def write(self, content, author=ANA, channel=TALK, **more):
        now = datetime.now(UTC)
        number = str(max([discord.utils.time_snowflake(now), *map(int, self.messages)]) + 1)
        message = {"id": number, "channel_id": channel, "author": _user(author), "type": 0}
        message |= {"content": content, "timestamp": now.isoformat(), "edited_timestamp": None}
        message |= dict.fromkeys(("attachments", "embeds", "mentions", "mention_roles"), ())
        self.messages[number] = message | {"tts": False, "pinned": False} | more
        return self.messages[number]

    def say(self, content, event="MESSAGE_CREATE", message=None, **more):
        message = message or self.write(content, **more)
        live = {"content": content, "member": self._member(message["author"]["id"])}
        self.tell(event, message | live)
        return message["id"]

    def tell(self, event, data):
        self.run(self._dispatch(event, {"guild_id": GUILD} | data))

    def interact(self, who, kind, data, **more):
        self._sequence += 1
        call = {"id": str(self._sequence), "type": kind, "token": "t", "version": 1, "data": data}
        call |= {"application_id": BOT, "attachment_size_limit": 1, "member": self._member(who)}
        self.tell("INTERACTION_CREATE", call | {"channel": self._channel(ALERTS)} | more)

    def press(self, who, alert, choice):
        data = {"custom_id": f"comity:{choice}", "component_type": 2}
        self.interact(who, 3, data, message=self.messages[alert])

    def hang_up(self, code=4000):
        self.run(self._socket.close(code=code))

    async def answer(self, request):
        if request.path == "/":
            return await self._gateway(request)
        line = re.sub(r"\d+", "N", f"{request.method} {request.path}")
        numbers, sent = re.findall(r"\d+", request.path), json.loads(await request.read() or "{}")
        if "/t" not in line and request.headers["Authorization"] != f"Bot {TOKEN}":
            return reply({"message": "401: Unauthorized"}, 401)
        found = self._work(line, numbers[-1] if numbers else None, sent, request.query)
        return reply({"message": "Unknown"}, 404) if found is None else reply(found)

    def _work(self, line, number, sent, query):
        match line:
            case "GET /users/@me":
                return _user(BOT)
            case "GET /oauthN/applications/@me":
                texts = dict.fromkeys(("name", "description", "icon", "verify_key"), "")
                switches = dict.fromkeys(("bot_public", "bot_require_code_grant"), False)
                return {"id": BOT, "owner": _user(MOD), **texts, **switches}
            case "GET /channels/N":
                return self._channel(number) if number in (TALK, ALERTS) else None
            case "PUT /applications/N/guilds/N/commands":
                return []
            case "GET /channels/N/messages":
                later = (m for m in self.messages.values() if int(m["id"]) > int(query["after"]))
                return [each for each in later if each["channel_id"] == number][:100][::-1]
            case "POST /channels/N/messages":
                same = (m for m in self.messages.values() if m.get("nonce") == sent["nonce"])
                return next(same, None) or self.write(author=BOT, channel=number, **sent)
            case "PATCH /channels/N/messages/N":
                self.messages[number] |= sent
                return self.messages[number]
            case "DELETE /channels/N/messages/N":
                return self.messages.pop(number, None)
            case "GET /guilds/N/members/N" | "PATCH /guilds/N/members/N":
                if sent:
                    self.timeouts[number] = sent["communication_disabled_until"]
                return self._member(number)
            case "POST /interactions/N/t/callback":
                return {"interaction": {"id": number, "type": 3}}
            case "POST /webhooks/N/t":
                return self.write(sent["content"], BOT, ALERTS)

    async def _gateway(self, request):
        self._socket = socket = web.WebSocketResponse()
        await socket.prepare(request)
        await socket.send_json({"op": 10, "d": {"heartbeat_interval": 45_000}})
        async for frame in socket:
            match frame.json()["op"]:
                case 1:
                    await socket.send_json({"op": 11})
                case 2 if not self.has_intent:
                    await socket.close(code=4014)
                case 2:
                    await self._ready()
                case 6:  # It resumes no session.
                    await socket.send_json({"op": 9, "d": False})
        return socket

    async def _ready(self):
        ready = {"user": _user(BOT), "guilds": [{"id": GUILD, "unavailable": True}]}
        ready |= {"session_id": "s", "resume_gateway_url": self.url.replace("http", "ws")}
        await self._dispatch("READY", ready)
        roles = [(GUILD, "@everyone", _EVERYONE), (MODS, "Mods", _MODERATING)]
        guild = {"id": GUILD, "name": "Recipes", "unavailable": False, "owner_id": "1"}
        guild["roles"] = [{"id": n, "name": name, "permissions": p.value} for n, name, p in roles]
        guild |= {"members": [self._member(BOT)], "channels": [*map(self._channel, (TALK, ALERTS))]}
        await self._dispatch("GUILD_CREATE", guild)

    async def _dispatch(self, event, data):
        self._sequence += 1
        await self._socket.send_json({"op": 0, "t": event, "s": self._sequence, "d": data})

    def _member(self, number):
        member = {"user": _user(number), "roles": [MODS] * (number != ANA), "flags": 0}
        return member | {
            "joined_at": None,
            "communication_disabled_until": self.timeouts.get(number),
        }

    def _channel(self, number):
        own = [key for key, message in self.messages.items() if message["channel_id"] == number]
        channel = {"id": number, "type": 0, "guild_id": GUILD, "position": 0}
        name = "talk" if number == TALK else "alerts"
        return channel | {"name": name, "last_message_id": own[-1] if own else None}
