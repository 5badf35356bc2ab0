"""Uvicorn's quick HTTP parser, with the limit on headers that it lacks, and fewer writes."""

import asyncio
from typing import cast

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

MAX_HEADER_BYTES = 64 << 10


class _Joining:
    """Sends a response's head with its body, since a system call costs as much as scoring a tweet.

    A head that no body follows in the same turn of the event loop goes alone.
    """

    def __init__(self, transport: asyncio.Transport, loop: asyncio.AbstractEventLoop) -> None:
        self._transport, self._loop, self._head = transport, loop, b""
        self.is_closing = transport.is_closing

    def write(self, data: bytes) -> None:
        if self._head or not data.startswith(b"HTTP/"):
            self._flush(data)
        else:
            self._head = data
            self._loop.call_soon(self._flush)

    def close(self) -> None:
        self._flush()
        self._transport.close()

    def _flush(self, body: bytes = b"") -> None:
        data, self._head = self._head + body, b""
        if data and not self.is_closing():
            self._transport.write(data)


class Connection(HttpToolsProtocol):
    """The parser keeps a header until it ends, so it is fed only so much without progress."""

    _room = MAX_HEADER_BYTES

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.transport = cast(asyncio.Transport, _Joining(transport, self.loop))

    def data_received(self, data: bytes) -> None:
        while data and not self.transport.is_closing():
            if not self._room:
                return self.send_400_response("The URL and headers are over the limit of 64 kB.")
            piece, data = data[: self._room], data[self._room :]
            self._room -= len(piece)
            super().data_received(piece)
        return None

    def on_headers_complete(self) -> None:
        self._room = MAX_HEADER_BYTES
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._room = MAX_HEADER_BYTES
        super().on_body(body)
