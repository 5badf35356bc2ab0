"""Google's batches: HTTP requests and responses as the parts of a multipart/mixed body."""

import re
from email.message import Message
from http import HTTPStatus
from typing import NamedTuple

from starlette.responses import Response

from comity.web.http.bodies import MAX_TEXTS
from comity.web.http.errors import Refusal

_MAX_HEADER_LINES = 100
_MAX_TARGET = 8192
_BLANK_LINE = re.compile(rb"\n\r?\n")


class Call(NamedTuple):
    content_id: str | None
    method: str
    target: str
    headers: dict[str, str]
    body: bytes


def split_parts(content_type: str, body: bytes) -> list[bytes]:
    """Lines may end in CRLF or, as Google's client ends them, in LF alone."""
    header = Message()
    header["content-type"] = content_type[:1000]
    try:
        boundary = header.get_boundary()
    except (TypeError, ValueError):  # From a malformed `boundary*=`.
        boundary = None
    if header.get_content_type() != "multipart/mixed" or not boundary:
        raise Refusal(400, "A batch must be multipart/mixed, with a boundary")
    delimiter = b"\n--" + boundary.encode("latin-1", "replace")
    _, *pieces = (b"\n" + body).split(delimiter, MAX_TEXTS + 1)
    for count, piece in enumerate(pieces):
        if piece.startswith(b"--") and count:
            return [part.partition(b"\n")[2].removesuffix(b"\r") for part in pieces[:count]]
    if len(pieces) > MAX_TEXTS:
        raise Refusal(413, f"A batch may hold {MAX_TEXTS:,} requests: send several batches")
    raise Refusal(400, "The batch has no parts, or lacks its closing boundary")


def read_call(part: bytes) -> Call:
    """A malformed part gives a call that matches no route."""
    outer, request = _read_headers(part)
    line, _, rest = request.lstrip(b"\r\n").partition(b"\n")
    method, target, *_ = [*line[:_MAX_TARGET].decode("latin-1").split(), "", ""]
    return Call(outer.get("content-id"), method, target, *_read_headers(rest))


def _read_headers(message: bytes) -> tuple[dict[str, str], bytes]:
    head, *body = _BLANK_LINE.split(b"\n" + message, 1)
    unfolded = head.replace(b"\r", b"").replace(b"\n ", b" ").replace(b"\n\t", b" ")
    lines = unfolded.decode(errors="replace").split("\n", _MAX_HEADER_LINES)[:_MAX_HEADER_LINES]
    fields = (line.partition(":") for line in lines if line)
    return {name.lower(): value.strip() for name, _, value in fields}, b"".join(body)


def write_part(boundary: str, content_id: str | None, response: Response) -> bytes:
    lines = [f"--{boundary}", "Content-Type: application/http"]
    if content_id is not None:
        lines += [f"Content-ID: <response-{content_id.removeprefix('<').removesuffix('>')}>"]
    status = HTTPStatus(response.status_code)
    lines += ["", f"HTTP/1.1 {status.value} {status.phrase}"]
    lines += [f"{name}: {value}" for name, value in response.headers.items()]
    return "\r\n".join([*lines, "", ""]).encode() + response.body + b"\r\n"
