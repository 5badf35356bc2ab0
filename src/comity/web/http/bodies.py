"""Read a request's body and its JSON, within limits."""

import asyncio
import json
import re
from collections.abc import Callable, Coroutine
from itertools import accumulate, islice
from typing import Any, cast

import orjson
from fastapi.routing import APIRoute
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from comity.web.http.errors import Refusal

MAX_BODY_BYTES = 10 << 20
MAX_TEXTS = 1000
MAX_DEPTH = 32
MAX_VALUES = 100_000
_QUICK_BYTES = 1 << 16  # A body up to this size is parsed on the event loop.
_LARGE_BYTES, _LARGE_AT_ONCE, _TURN_SECONDS = 2 << 20, 2, 60

_SURROGATE = re.compile("[\ud800-\udfff]")
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))
# A string left open runs to the end, and nothing backtracks, so the time is linear.
_TOKEN = re.compile(
    r"""  "(?:[^"\\]++|\\.)*+"?
        | '(?P<single>(?:[^'\\]++|\\.)*+)(?P<closed>')?
        | (?P<word>[\w$@.+-]++)(?P<colon>\s*+:)?
        | (?P<comma>,)(?P<last>\s*+[\]}])?
    """,
    re.VERBOSE | re.DOTALL,
)


class Bodies:
    """Large bodies take turns, from being read to being answered, which bounds their memory."""

    def __init__(self) -> None:
        self._turns = asyncio.Semaphore(_LARGE_AT_ONCE)

    async def read(self, request: Request) -> bytes:
        declared, body = request.headers.get("content-length", ""), bytearray()
        if declared.isdecimal() and int(declared) > MAX_BODY_BYTES:
            raise _too_many_bytes()
        if not await _read_on(request, body, _LARGE_BYTES):
            await self._turns.acquire()
            task = cast(asyncio.Task[None], asyncio.current_task())
            task.add_done_callback(lambda _: self._turns.release())
            try:
                await asyncio.wait_for(_read_on(request, body, MAX_BODY_BYTES), _TURN_SECONDS)
            except TimeoutError:
                raise Refusal(408, "The body took over a minute to arrive: send less") from None
        if len(body) > MAX_BODY_BYTES:
            raise _too_many_bytes()
        return bytes(body)


async def _read_on(request: Request, body: bytearray, limit: int) -> bool:
    """Add to `body` until it passes the limit or ends, and say whether it ended."""
    while len(body) <= limit:
        message = await request.receive()
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        body += message.get("body", b"")
        if not message.get("more_body"):
            return True
    return False


def _too_many_bytes() -> Refusal:
    return Refusal(413, "The body is over the limit of 10 MB: send it in several requests")


async def parse_body(body: bytes, lenient: bool = False) -> Any:
    if len(body) <= _QUICK_BYTES:
        return parse_json(body, lenient)
    return await run_in_threadpool(parse_json, body, lenient)


def parse_json(body: bytes, lenient: bool = False) -> Any:
    """Half of a surrogate pair, which JavaScript leaves in cutting a string, becomes U+FFFD.

    `lenient` also takes bare keys, single quotes, trailing commas, raw line breaks in strings and
    broken UTF-8.
    """
    try:
        _check_shape(body)
        return orjson.loads(body)
    except orjson.JSONDecodeError:
        pass
    except Refusal:
        if not lenient:  # Otherwise the brackets may lie in single quotes.
            raise
    try:
        text = body.decode("utf-8-sig", "replace" if lenient else "strict")
        if lenient:
            text = _as_strict(text)
        _check_shape(text.encode())
        return _whole_characters(json.loads(text, strict=not lenient, parse_constant=_no_number))
    except UnicodeError as error:
        raise Refusal(400, "The body is not UTF-8: send JSON in UTF-8") from error
    except ValueError as error:
        raise Refusal(400, f"Invalid JSON payload received. {error}") from error


def _check_shape(body: bytes) -> None:
    """Before parsing, which takes many times the memory of a body full of small values."""
    if len(body) < MAX_VALUES and body.count(b"[") + body.count(b"{") <= MAX_DEPTH:
        return
    pieces = body.replace(b"\\\\", b"").replace(b'\\"', b"").split(b'"', 4 * MAX_VALUES)
    outside = b"".join(pieces[::2])
    brackets = outside.translate(None, _NOT_BRACKETS)
    steps = (1 if bracket in b"[{" else -1 for bracket in brackets[: 2 * MAX_VALUES])
    if any(depth > MAX_DEPTH for depth in accumulate(steps)):
        raise Refusal(400, f"The JSON is nested more than {MAX_DEPTH} deep: flatten it")
    if max(len(pieces) // 4, len(brackets) // 2, outside.count(b",")) >= MAX_VALUES:
        raise _too_many_values()


def _too_many_values() -> Refusal:
    return Refusal(413, f"The JSON holds over {MAX_VALUES:,} values: send it in several requests")


def _as_strict(text: str) -> str:
    pieces, done, tokens = [], 0, _TOKEN.finditer(text)
    for token in islice(tokens, 3 * MAX_VALUES):
        if token["colon"]:
            strict = f'"{token["word"]}":'
        elif token["closed"]:
            parts = token["single"].replace("\\\\", "\\u005c").replace("\\'", "'")
            strict = '"' + parts.replace('\\"', '"').replace('"', '\\"') + '"'
        elif not (strict := token["last"]):
            continue
        pieces += [text[done : token.start()], strict]
        done = token.end()
    if next(tokens, None):
        raise _too_many_values()
    return "".join([*pieces, text[done:]])


def _no_number(name: str) -> None:
    raise ValueError(f"{name} is not a number in JSON")


def _whole_characters(value: Any) -> Any:
    if isinstance(value, dict):
        return {_whole_characters(key): _whole_characters(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_whole_characters(item) for item in value]
    return _SURROGATE.sub("\ufffd", value) if isinstance(value, str) else value


class _JsonRequest(Request):
    async def json(self) -> Any:
        return await parse_body(await self.body())


class JsonRoute(APIRoute):
    """A FastAPI route whose JSON body is held to the same limits."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handler = super().get_route_handler()

        async def handle(request: Request) -> Response:
            return await handler(_JsonRequest(request.scope, request.receive))

        return handle
