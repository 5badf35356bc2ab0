"""Uvicorn's quick HTTP parser, with the limit on headers that it lacks."""

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

MAX_HEADER_BYTES = 64 << 10


class Connection(HttpToolsProtocol):
    """The parser keeps a header until it ends, so it is fed only so much without progress."""

    _room = MAX_HEADER_BYTES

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
