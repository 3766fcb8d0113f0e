"""A session on which a reply is bounded in time and in size, and is whole or an error."""

from __future__ import annotations

import http.client
import io
import socket
import time
from functools import cache
from typing import Any

import requests
from requests.adapters import HTTPAdapter

_LONGEST_REPLY = 512 * 1024 * 1024


class Session(requests.Session):
    def __init__(self) -> None:
        super().__init__()
        for scheme in ("http://", "https://"):
            self.mount(scheme, _Adapter())

    def get_redirect_target(self, resp: requests.Response) -> None:
        """None is followed: that can turn a POST into a GET, and drop the token."""
        return


def whole_body(response: requests.Response) -> bytes:
    """For a request made with `stream=True`. The limit applies after decompression."""
    # urllib3 before version 2 takes a short body for a whole one unless told otherwise.
    response.raw.enforce_content_length = True
    body = io.BytesIO()
    with response:
        for block in response.iter_content(1 << 16):
            body.write(block)
            if body.tell() > _LONGEST_REPLY:
                raise OSError(f"the reply is longer than {_LONGEST_REPLY >> 20} MiB")
    return body.getvalue()


class _TimedReader(io.RawIOBase):
    """Applies the socket's timeout to the whole reply. `requests` applies it to each read."""

    def __init__(self, sock: socket.socket, stream: io.RawIOBase, timeout: float) -> None:
        self._socket, self._stream = sock, stream
        self._deadline = time.monotonic() + timeout

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int | None:
        if (remaining := self._deadline - time.monotonic()) <= 0:
            raise socket.timeout("timed out")
        self._socket.settimeout(remaining)
        return self._stream.readinto(buffer)

    def close(self) -> None:
        self._stream.close()
        super().close()


class _TimedResponse(http.client.HTTPResponse):
    def __init__(self, sock: socket.socket, *arguments: Any, **keywords: Any) -> None:
        super().__init__(sock, *arguments, **keywords)
        if timeout := sock.gettimeout():
            self.fp = io.BufferedReader(_TimedReader(sock, self.fp.detach(), timeout))


@cache
def _timed(connection: type) -> type:
    return type(connection.__name__, (connection,), {"response_class": _TimedResponse})


class _Adapter(HTTPAdapter):
    def cert_verify(self, conn: Any, url: str, verify: Any, cert: Any) -> None:
        # Every version of requests passes every pool through here, with or without a proxy.
        conn.ConnectionCls = _timed(type(conn).ConnectionCls)
        super().cert_verify(conn, url, verify, cert)
