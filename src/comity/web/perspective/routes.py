"""Perspective's routes."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import partial
from urllib.parse import unquote

from fastapi import APIRouter
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from comity.web.auth.access import (
    BEARER,
    NoKey,
    TooFast,
    admit_to_score,
    admit_to_store,
    key_in,
    offered_key,
)
from comity.web.http.bodies import parse_body
from comity.web.http.errors import REFUSED, Json, Refusal, refuse
from comity.web.perspective import messages, methods
from comity.web.perspective.discovery import document
from comity.web.perspective.faults import not_admitted
from comity.web.perspective.multipart import Call, read_call, split_parts, write_part
from comity.web.service import root_url, service_of

ANALYZE, SUGGEST = "/v1alpha1/comments:analyze", "/v1alpha1/comments:suggestscore"
_PARTS_AT_ONCE = 16
Method = Callable[[object], Awaitable[methods.Answer]]

router = APIRouter(tags=["Perspective"])


@router.post(ANALYZE, response_model=messages.AnalyzeCommentResponse, dependencies=[BEARER])
async def analyze(request: Request) -> Response:
    """Score a comment's attributes, on Perspective's scale. Nothing is stored."""
    return await _answer_request(request, ANALYZE)


@router.post(SUGGEST, response_model=messages.SuggestCommentScoreResponse, dependencies=[BEARER])
async def suggest_score(request: Request) -> Response:
    """Store a moderator's judgement of a comment. It needs a key, on loopback too."""
    return await _answer_request(request, SUGGEST)


@router.post("/batch", response_class=Response, dependencies=[BEARER])
async def batch(request: Request) -> Response:
    """Up to 1,000 calls as multipart/mixed, each with its own key and its own status."""
    service, secret = service_of(request), offered_key(request)
    kind, boundary = request.headers.get("content-type", ""), f"batch_{secrets.token_hex(16)}"
    parts = await run_in_threadpool(split_parts, kind, await service.bodies.read(request))

    async def answers() -> AsyncIterator[bytes]:
        for start in range(0, len(parts), _PARTS_AT_ONCE):
            some = map(read_call, parts[start : start + _PARTS_AT_ONCE])
            yield b"".join(await asyncio.gather(*map(answer, await run_in_threadpool(list, some))))
        yield f"--{boundary}--\r\n".encode()

    async def answer(call: Call) -> bytes:
        try:
            response = await _answer_part(request, call, secret)
        except REFUSED as error:
            response = refuse(error)
        return write_part(boundary, call.content_id, response)

    return StreamingResponse(answers(), media_type=f"multipart/mixed; boundary={boundary}")


@router.get("/$discovery/rest")
async def discovery(request: Request, version: str = "v1alpha1") -> Response:
    """The document from which Google's client libraries build themselves."""
    if version != "v1alpha1":
        raise Refusal(404, "Discovery document not found for that version: ask for v1alpha1")
    return Json(document(f"{root_url(request)}/"))


async def _answer_request(request: Request, route: str) -> Response:
    method = _admitted(request, route, offered_key(request))
    return await _answer(method, await service_of(request).bodies.read(request))


async def _answer_part(request: Request, call: Call, outer_secret: str | None) -> Response:
    path, _, query = call.target.partition("?")
    for route in (ANALYZE, SUGGEST):
        if call.method == "POST" and unquote(path).endswith(route):  # A proxy's prefix is still on.
            secret = key_in(query, call.headers) or outer_secret
            return await _answer(_admitted(request, route, secret), call.body)
    raise Refusal(404, f"A part must be a POST to {ANALYZE} or {SUGGEST}")


def _admitted(request: Request, route: str, secret: str | None) -> Method:
    service = service_of(request)
    try:
        if route == SUGGEST:
            return partial(methods.suggest, service, admit_to_store(service, secret))
        admit_to_score(request, secret)
    except (NoKey, TooFast) as error:
        raise not_admitted(error) from None
    return partial(methods.analyze, service)


async def _answer(method: Method, body: bytes) -> Response:
    return Json(await method(await parse_body(body or b"{}", lenient=True)))


DIRECT = {ANALYZE: analyze, SUGGEST: suggest_score, "/batch": batch}
BODIES: dict[str, type[messages.Message]] = {
    ANALYZE: messages.AnalyzeCommentRequest,
    SUGGEST: messages.SuggestCommentScoreRequest,
}
