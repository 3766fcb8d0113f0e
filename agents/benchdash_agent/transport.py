"""HTTP connections on which a reply is bounded in time and in size."""

from __future__ import annotations

import http.client
import io
import socket
import ssl
import time
import urllib.request
from contextlib import suppress
from typing import Any

_CONNECT_TIMEOUT_S = 10
_LONGEST_REPLY = 64 * 1024 * 1024
#: A reply that has begun gets this long, and a second more for each `_SLOWEST_RATE` bytes.
_BEGUN_REPLY_S = 20
_SLOWEST_RATE = 10_000


class NotConnected(OSError):
    """No part of the request was sent. Its `__cause__` says why."""


def whole_body(reply: http.client.HTTPResponse) -> bytes:
    # Given a size, `read` does not trust a huge Content-Length, nor notice a missing end.
    body = b"".join(iter(lambda: reply.read(1 << 16), b""))
    if reply.length:
        raise http.client.IncompleteRead(body, reply.length)
    return body


class _BoundedReader(io.RawIOBase):
    """Applies the socket's timeout to the whole reply, headers included, not to each read."""

    def __init__(self, sock: socket.socket, stream: io.RawIOBase) -> None:
        self._socket, self._stream, self._size = sock, stream, 0
        self._deadline = time.monotonic() + (sock.gettimeout() or _CONNECT_TIMEOUT_S)
        self._first_byte_at = float("inf")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        due = self._first_byte_at + _BEGUN_REPLY_S + self._size / _SLOWEST_RATE
        remaining = min(self._deadline, due) - time.monotonic()
        if remaining <= 0:
            raise socket.timeout("timed out")
        self._socket.settimeout(remaining)
        count = self._stream.readinto(buffer) or 0
        self._first_byte_at = min(self._first_byte_at, time.monotonic())
        self._size += count
        if self._size > _LONGEST_REPLY:
            raise OSError(f"it is longer than {_LONGEST_REPLY >> 20} MiB")
        return count

    def close(self) -> None:
        self._stream.close()
        super().close()


class _Reply(http.client.HTTPResponse):
    def __init__(self, sock: socket.socket, *arguments: Any, **keywords: Any) -> None:
        super().__init__(sock, *arguments, **keywords)
        self.fp = io.BufferedReader(_BoundedReader(sock, self.fp.detach()))


class _Connection(http.client.HTTPConnection):
    response_class = _Reply

    def connect(self) -> None:
        patience, self.timeout = self.timeout, _CONNECT_TIMEOUT_S
        try:
            super().connect()
        except (OSError, http.client.HTTPException) as error:
            raise NotConnected from error
        self.sock.settimeout(patience)

    def request(self, *arguments: Any, **keywords: Any) -> None:
        self.connect()
        # A server that turns down a large body hangs up early. Its reply is still there to read.
        with suppress(BrokenPipeError, ConnectionResetError, ssl.SSLEOFError):
            super().request(*arguments, **keywords)


class _SecureConnection(_Connection, http.client.HTTPSConnection):
    pass


class Handler(urllib.request.AbstractHTTPHandler):
    http_request = https_request = urllib.request.AbstractHTTPHandler.do_request_

    def __init__(self, trust: ssl.SSLContext | None) -> None:
        super().__init__()
        self._trust = trust

    def http_open(self, request: urllib.request.Request) -> http.client.HTTPResponse:
        return self.do_open(_Connection, request)

    def https_open(self, request: urllib.request.Request) -> http.client.HTTPResponse:
        return self.do_open(_SecureConnection, request, context=self._trust)
