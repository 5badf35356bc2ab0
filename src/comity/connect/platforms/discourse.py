"""Discourse, through pydiscourse. Its webhook brings news at once, and polling what that missed."""

import asyncio
import hashlib
import hmac
import secrets
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import orjson
import requests
from pydiscourse import DiscourseClient
from pydiscourse.exceptions import DiscourseError

from comity.connect.events import Deletion, Event, Message, UserReport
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
    retry_after,
)
from comity.errors import ComityError, InputError
from comity.review.live.connections import Settings
from comity.review.live.rules import MODERATOR

Json = dict[str, Any]
POLL_SECONDS, TIMEOUT_SECONDS = 30, 20
_PAGE = 50  # The posts before an id come in pages of this many ids.
_ORDINARY, _INAPPROPRIATE, _PENDING = 1, 4, 0
_FLAGGED = "ReviewableFlaggedPost"


class Discourse(Platform):
    steps = (
        "Make a user for Comity, and grant it moderation under Admin, then Users.",
        "Under Admin, then API keys, add a key for that single user, with the global scope.",
        "Start a topic for alerts in the Staff category, and have your moderators watch it. Its "
        "number is the one after its title in its address.",
        "Comity then shows you a webhook to add under Admin, then Webhooks. Without it, posts "
        "take up to 30 seconds to arrive, and deletions and most edits do not.",
    )
    fields = (
        Field("url", "The forum", "address", "Such as https://forum.example.org"),
        Field("user", "Comity's user name"),
        Field("key", "Its API key", "secret"),
        Field("alerts", "Number of the topic for alerts"),
        Field("private", "Also read personal messages", "switch"),
    )
    made_secret = (
        "In Discourse, under Admin, then Webhooks, add one with this payload URL and this secret. "
        "Choose the content type application/json, and the events of posts and of reviewables."
    )
    takes_webhooks = True
    removals = ("hide", "delete")
    can_restore = True
    missed = "deletions, personal messages, and edits of all but the latest 50 posts"

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._url = settings["url"].rstrip("/")
        self._client = DiscourseClient(
            self._url, settings["user"], settings["key"], TIMEOUT_SECONDS
        )

    async def set_up(self) -> Settings:
        await self.open()
        topic = self.settings["alerts"]
        if not (topic.isdecimal() and await self._call("GET", f"/t/{topic}.json", missing_ok=True)):
            raise InputError(f"Comity's user sees no topic with the number {topic}: check it")
        return {"secret": secrets.token_hex(24)} | self.settings | {"id": str(self._user["id"])}

    async def open(self) -> None:
        try:
            self._user: Json = (await self._call("GET", "/session/current.json"))["current_user"]
        except RefusedError:
            raise RefusedError("Discourse does not know that user and key: check both") from None

    async def check(self) -> list[Finding]:
        found = [Finding(True, f"It is signed in as {self._user['username']}.")]
        if not (self._user.get("moderator") or self._user.get("admin")):
            found.append(Finding(False, "It is not staff, and cannot act: grant it moderation."))
        with suppress(RefusedError, KeyError):  # A personal message has no category.
            topic = await self._call("GET", f"/t/{self.settings['alerts']}.json")
            place = await self._call("GET", f"/c/{topic['category_id']}/show.json")
            if not place["category"]["read_restricted"]:
                found.append(Finding(False, "Everyone can read the topic for alerts: move it."))
        return found

    async def listen(self, inbox: Inbox) -> None:
        while True:
            try:
                await self._poll_posts(inbox)
                with suppress(RefusedError):  # It is not staff.
                    await self._poll_flags(inbox)
            except UnavailableError as error:
                if not error.wait:
                    raise
                await asyncio.sleep(error.wait)
            else:
                await asyncio.sleep(POLL_SECONDS)

    async def receive(self, inbox: Inbox, headers: Mapping[str, str], body: bytes) -> None:
        digest = hmac.new(self.settings["secret"].encode(), body, hashlib.sha256).hexdigest()
        signature = headers.get("x-discourse-event-signature", "")
        if not hmac.compare_digest(f"sha256={digest}".encode(), signature.encode()):
            raise RefusedError("The signature is wrong: give the webhook the secret Comity made")
        event, news = headers.get("x-discourse-event"), list[Event]()
        try:
            sent = orjson.loads(body)
            if post := sent.get("post"):
                if event == "post_destroyed" or post.get("user_deleted") or post.get("deleted_at"):
                    news.append(Deletion(str(post["id"])))
                else:
                    news += [Deletion(str(post["id"]), restored=True)] * (event == "post_recovered")
                    news += self._read(post)
            elif flag := sent.get("reviewable"):
                news += await self._read_flag(flag)
        except (AttributeError, KeyError, TypeError, ValueError):
            raise InputError("That is not one of Discourse's events in JSON") from None
        await inbox.take(news)

    async def post(self, alert: Alert, key: str) -> str:
        """Discourse refuses a text that it has just had, so each has its key."""
        reply = {"topic_id": self.settings["alerts"], "raw": f"{_markdown(alert)}\n<!-- {key} -->"}
        return str((await self._call("POST", "/posts.json", reply))["id"])

    async def revise(self, posted: str, alert: Alert, key: str) -> None:
        await self._call("PUT", f"/posts/{posted}.json", {"post[raw]": _markdown(alert)})

    async def remove(self, place: Place, action: str, key: str) -> None:
        post = await self._call("GET", f"/posts/{place.message}.json", missing_ok=True)
        if not post or post.get("deleted_at") or (action == "hide" and post["hidden"]):
            return
        if action == "delete":
            await self._call("DELETE", f"{_path(post)}.json")
        else:
            flag = {"id": post["id"], "post_action_type_id": _INAPPROPRIATE, "take_action": "true"}
            await self._call("POST", "/post_actions.json", flag)

    async def restore(self, place: Place, action: str) -> None:
        post = await self._call("GET", f"/posts/{place.message}.json")
        if str((post.get("deleted_by") or self._user)["id"]) != self.settings["id"]:
            raise RefusedError("Someone else deleted the post, so it stays deleted")
        if action == "hide" and post["hidden"]:
            await self._call("PUT", f"/posts/{post['id']}/unhide.json")
        elif action == "delete" and post.get("deleted_at"):
            await self._call("PUT", f"{_path(post)}/recover.json")

    async def time_out(self, member: str, until: float | None, ours: Sequence[float]) -> None:
        path = f"/admin/users/{member}"
        silenced = (await self._call("GET", f"{path}.json")).get("silenced_till")
        current = _seconds(silenced) if silenced and _seconds(silenced) > time.time() else None
        if not may_replace(current, until, ours):
            return
        if current:  # It refuses to silence a silenced user.
            await self._call("PUT", f"{path}/unsilence.json")
        if until:
            end = datetime.fromtimestamp(until, UTC).isoformat()
            await self._call(
                "PUT", f"{path}/silence.json", {"silenced_till": end, "reason": "Abuse"}
            )

    def explain(self, error: Exception) -> ComityError | None:
        is_slow = isinstance(error, requests.ReadTimeout)
        return UnavailableError("Discourse took too long") if is_slow else None

    async def _poll_posts(self, inbox: Inbox) -> None:
        latest = (await self._call("GET", "/posts.json"))["latest_posts"]
        ids, changes = [post["id"] for post in latest], [post["updated_at"] for post in latest]
        last, seen = inbox.cursor.get("post"), inbox.cursor.get("changed", "")
        if last is None:
            latest = []
        while last is not None and last + 1 < min(ids, default=0):
            page = await self._call("GET", "/posts.json", {"before": last + _PAGE})
            older = [post for post in page["latest_posts"] if post["id"] > last]
            last = min(last + _PAGE, min(ids)) - 1
            await inbox.take(self._read_all(older), post=last)
        new = [post for post in latest if post["id"] > (last or 0) or post["updated_at"] > seen]
        reached = {"post": max([last or 0, *ids]), "changed": max([seen, *changes])}
        await inbox.take(self._read_all(new), **reached)

    async def _poll_flags(self, inbox: Inbox) -> None:
        last, flags = inbox.cursor.get("flag", 0), list[Json]()
        query = {"status": "pending", "type": _FLAGGED, "sort_order": "created_at"}
        while page := await self._call("GET", "/review.json", query | {"offset": len(flags)}):
            new = [each for each in page["reviewables"] if each["id"] > last and each not in flags]
            flags += new
            if not new or len(new) < len(page["reviewables"]):
                break
        for flag in sorted(flags, key=lambda flag: flag["id"]):
            await inbox.take(await self._read_flag(flag), flag=flag["id"])

    async def _read_flag(self, flag: Json) -> list[UserReport]:
        is_own = str(flag.get("created_by_id")) == self.settings["id"]
        if flag["type"] != _FLAGGED or flag["status"] != _PENDING or is_own:
            return []
        try:
            post = await self._call("GET", f"/posts/{int(flag['post_id'])}.json")
            topic = await self._call("GET", f"/t/{post['topic_id']}.json")
        except RefusedError:  # It is gone, or in a place that Comity's user may not read.
            return []
        post |= {"topic_title": topic["title"], "topic_archetype": topic["archetype"]}
        post |= {"category_id": topic.get("category_id")}
        return [UserReport(str(flag["id"]), message) for message in self._read(post)]

    def _read_all(self, posts: list[Json]) -> list[Message]:
        return [each for post in sorted(posts, key=lambda p: p["id"]) for each in self._read(post)]

    def _read(self, post: Json) -> list[Message]:
        topic, number, user = str(post["topic_id"]), post["post_number"], str(post["user_id"])
        is_own = user == self.settings["id"] or topic == self.settings["alerts"]
        if is_own or post["post_type"] != _ORDINARY or post.get("user_deleted"):
            return []
        title = post.get("topic_title") if number == 1 else None
        replied = post.get("reply_to_post_number")
        roles = [post["username"], post.get("primary_group_name")]
        roles += [f"trust_level_{level}" for level in range((post.get("trust_level") or 0) + 1)]
        roles += [MODERATOR] * bool(post.get("staff") or post.get("moderator") or post.get("admin"))
        category = post.get("category_id") and f"category {post['category_id']}"
        return [
            Message(
                str(post["id"]),
                topic,
                "\n\n".join(filter(None, [title, post["raw"]])),
                post["username"],
                user,
                _seconds(post["created_at"]),
                f"{self._url}/p/{post['id']}",
                _seconds(post.get("updated_at") or post["created_at"]),
                parent=f"{topic}/{replied}" if replied else None,
                alias=f"{topic}/{number}",
                roles=list(filter(None, roles)),
                channels=list(filter(None, [f"topic {topic}", category])),
                private=post.get("topic_archetype", "regular") == "private_message",
            )
        ]

    async def _call(
        self, verb: str, path: str, values: Json | None = None, missing_ok: bool = False
    ) -> Json:
        """The library has no methods for moderating, and would sleep through a rate limit."""
        given = {"params" if verb == "GET" else "data": values}
        given["override_request_kwargs"] = {"hooks": {"response": _stop_at_limit}}
        try:
            return await asyncio.to_thread(self._client._request, verb, path, **given) or {}
        except DiscourseError as error:
            status = error.response.status_code
            if status == 404 and missing_ok:
                return {}
            if 400 <= status < 500:
                raise RefusedError(f"Discourse refused: {error}") from None
            raise UnavailableError(
                f"The address answered {status}, not as Discourse does"
            ) from None


def _stop_at_limit(answer: requests.Response, **_: object) -> None:
    if answer.status_code == 429:
        raise UnavailableError("Discourse limits Comity's calls", retry_after(answer.headers, 10))
    answer.headers.setdefault("content-type", "")  # The library needs one, even without a body.


def _path(post: Json) -> str:
    """An opening post goes with its topic."""
    return f"/t/{post['topic_id']}" if post["post_number"] == 1 else f"/posts/{post['id']}"


def _seconds(moment: str) -> float:
    return datetime.fromisoformat(moment).timestamp()


def _markdown(alert: Alert) -> str:
    links = " · ".join(f"[{name}]({url})" for name, url in alert.links.items())
    status = alert.status.replace("@", "@\u2060")
    return f"**{alert.heading}**\n{fenced(alert.quote)}{status} {links}"


CONNECTOR = Discourse
