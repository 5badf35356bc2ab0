"""A stand-in for Discourse. It has the calls that Comity makes, and refuses repeats as it does."""

import hmac
import json
import re
from datetime import UTC, datetime
from itertools import count
from urllib.parse import parse_qsl

from aiohttp import web

from .connected import StandIn

KEY, ALERTS, BOT = "the-forum's-api-key", 9, 2


def _now():
    return datetime.now(UTC).isoformat()


class Forum(StandIn):
    def __init__(self):
        super().__init__()
        self.posts, self.flags, self.silenced, self.form = {}, [], {}, {}
        self._numbers = count(1)

    @property
    def settings(self):
        return {"url": self.url, "user": "comity", "key": KEY, "alerts": ALERTS}

    def write(self, raw, topic=4, user=5, **more):
        number = next(self._numbers)
        post = {"id": number, "raw": raw, "topic_id": topic, "post_number": number + 100}
        post |= {"user_id": user, "username": f"u{user}", "post_type": 1, "category_id": 3}
        post |= {"created_at": _now(), "updated_at": _now(), "hidden": False, "deleted_at": None}
        self.posts[post["id"]] = post | {"topic_title": "Recipes"} | more
        return self.posts[post["id"]]

    def tell(self, link, event, secret=None, **sent):
        body = json.dumps(sent).encode()
        digest = hmac.new((secret or link.secret).encode(), body, "sha256").hexdigest()
        headers = {"X-Discourse-Event": event, "X-Discourse-Event-Signature": f"sha256={digest}"}
        return link.site.server.client.post(f"/hooks/{link.id}", content=body, headers=headers)

    def say(self, link, raw, **more):
        post = self.write(raw, **more)
        assert self.tell(link, "post_created", post=post).is_success
        return post

    async def answer(self, request):
        self.form = dict(parse_qsl(await request.text())) | dict(request.query)
        line = f"{request.method} {request.path.removesuffix('.json')}"
        number = int(found[0]) if (found := re.search(r"\d+", line)) else None
        known = request.headers["Api-Key"] == KEY
        answer = self._work(re.sub(r"\d+", "N", line), number) if known else 403
        if isinstance(answer, int):
            return web.json_response({"errors": ["You are not permitted"]}, status=answer)
        return web.Response() if answer is None else web.json_response(answer)

    def _work(self, line, number):
        form, post = self.form, self.posts.get(number)
        match line:
            case "GET /session/current":
                return {"current_user": {"id": BOT, "username": "comity", "moderator": True}}
            case "GET /t/N":
                topic = {"title": "Recipes", "archetype": "regular", "category_id": 3}
                return topic if number < 10 else 404
            case "GET /c/N/show":
                return {"category": {"read_restricted": False}}
            case "GET /posts":
                last = int(form.get("before", len(self.posts)))
                found = [each for each in [*self.posts.values()] if last - 50 < each["id"] <= last]
                return {"latest_posts": [each for each in found if not each["deleted_at"]][::-1]}
            case "GET /review":
                return {"reviewables": self.flags[::-1][int(form["offset"]) :][:10]}
            case "POST /posts":
                return self.write(form["raw"], int(form["topic_id"]), BOT)
            case "GET /posts/N":
                return post or 404
            case "PUT /posts/N":
                post["raw"] = form["post[raw]"]
            case "POST /post_actions":
                if (post := self.posts[int(form["id"])])["hidden"]:
                    return 403
                post["hidden"] = (form["post_action_type_id"], form["take_action"]) == ("4", "true")
            case "PUT /posts/N/unhide":
                post["hidden"] = False
            case "DELETE /posts/N" | "PUT /posts/N/recover":
                post["deleted_at"] = _now() if line.startswith("DELETE") else None
            case "GET /admin/users/N":
                return {"silenced_till": self.silenced.get(number)}
            case "PUT /admin/users/N/silence":
                if self.silenced.get(number):
                    return 409
                self.silenced[number] = form["silenced_till"]
            case "PUT /admin/users/N/unsilence":
                self.silenced[number] = None
            case _:
                return 404
