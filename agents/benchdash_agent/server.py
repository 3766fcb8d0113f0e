"""Requests to the benchdash API: their errors, and connections with bounded replies."""

from __future__ import annotations

import email.utils
import http.client
import io
import json
import re
import socket
import ssl
import time
import urllib.request
from contextlib import suppress
from typing import Any, Iterable, Mapping
from urllib.parse import quote, urlsplit

from benchdash_agent import __version__
from benchdash_agent.config import Config
from benchdash_agent.messages import AgentError
from benchdash_agent.values import has_shape

#: The server answers an upload only after it has read and stored every run in it.
_REPLY_TIMEOUT_S = 600
#: No one reply keeps a plan of several days from sending for longer than this.
_LONGEST_RETRY_AFTER_S = 3600.0
_LONGEST_MESSAGE = 4000
#: What every comparison has, finished or not.
COMPARISON = {"id": str, "url": str, "status": str}


class ServerError(AgentError):
    #: Seconds from the Retry-After header.
    retry_after = 0.0

    def __init__(self, message: str, status: int = 0, code: str = "") -> None:
        super().__init__(message)
        self.status = status
        self.code = code


class Unavailable(ServerError):
    """The same request may succeed later."""


class Unreachable(Unavailable):
    """No connection was made."""


class Denied(ServerError):
    """The token, project, address or certificate is wrong, or something else answered."""


class Refused(ServerError):
    """The server understood the content and rejected it."""


class Server:
    def __init__(self, config: Config, timeout: float = _REPLY_TIMEOUT_S) -> None:
        self.config = config
        self.timeout = timeout
        self._trust: ssl.SSLContext | None = None

    def project_path(self, resource: str, project: str = "") -> str:
        return f"projects/{quote(project or self.config.project, safe='')}/{resource}/"

    def get(self, path: str, shape: Any) -> dict[str, Any]:
        """The JSON at a path under /api/v1/."""
        return self.request("GET", path, None, {}, shape)

    def get_text(self, path: str) -> str:
        status, headers, body = self._exchange("GET", path, None, {"Accept": "*/*"})
        if status != 200 or not headers.get("Content-Type", "").startswith("text/plain"):
            raise self._failure(status, headers, body)
        return body.decode("utf-8", "replace")

    def post(self, path: str, document: Mapping[str, Any], shape: Any) -> dict[str, Any]:
        body = json.dumps(document).encode()
        return self.request("POST", path, body, {"Content-Type": "application/json"}, shape)

    def request(
        self,
        method: str,
        path: str,
        body: Iterable[bytes] | bytes | None,
        headers: dict[str, str],
        shape: Any,
    ) -> dict[str, Any]:
        """The reply's JSON, which arrived whole and has this `shape`."""
        status, reply_headers, reply = self._exchange(method, path, body, headers)
        document = _json_object(reply)
        if document is None or not 200 <= status < 300:
            raise self._failure(status, reply_headers, reply)
        if not has_shape(document, shape):
            raise self.unexpected_reply()
        return document

    def unexpected_reply(self) -> Denied:
        return Denied(f"{self.config.url} did not answer as benchdash does. Check BENCHDASH_URL.")

    def _exchange(
        self, method: str, path: str, body: Iterable[bytes] | bytes | None, headers: dict[str, str]
    ) -> tuple[int, Mapping[str, str], bytes]:
        url = self.config.url
        if not url:
            raise Denied(self.config.missing())
        headers = {
            "Accept": "application/json",
            "User-Agent": f"benchdash-agent/{__version__}",
            **({"Authorization": f"Bearer {self.config.token}"} if self.config.token else {}),
            **headers,
        }
        request = urllib.request.Request(f"{url}/api/v1/{path}", body, headers, method=method)
        try:
            with self._opener().open(request, timeout=self.timeout) as reply:
                return reply.status, reply.headers, whole_body(reply)
        except (OSError, ValueError, http.client.HTTPException) as error:
            raise self._no_reply(getattr(error, "reason", None) or error) from None

    def _no_reply(self, error: object) -> ServerError:
        url = self.config.url
        if not isinstance(error, NotConnected):
            return Unavailable(f"No whole reply came from {url}: {_describe_error(error)}.")
        if isinstance(cause := error.__cause__, ssl.SSLCertVerificationError):
            return Denied(
                f"The certificate of {url} is not trusted: {cause.verify_message.rstrip('.')}. "
                "For a private CA, give its certificate with --ca-file."
            )
        return Unreachable(f"Cannot reach {url}: {_describe_error(cause)}.")

    def _opener(self) -> urllib.request.OpenerDirector:
        # It has no handler for redirects, which would carry the token to another address.
        opener = urllib.request.OpenerDirector()
        address = urlsplit(self.config.url)
        if not re.fullmatch(r"localhost|127\.[\d.]+|::1", address.hostname or ""):
            opener.add_handler(urllib.request.ProxyHandler())
        opener.add_handler(urllib.request.UnknownHandler())
        opener.add_handler(
            _BoundedHandler(self._tls_context() if address.scheme == "https" else None)
        )
        return opener

    def _tls_context(self) -> ssl.SSLContext:
        """Made once, since reading the certificates takes longer than a report of progress."""
        try:
            cafile = self.config.ca_file or None
            self._trust = self._trust or ssl.create_default_context(cafile=cafile)
            return self._trust
        except OSError as error:
            raise Denied(
                f"Cannot use {self.config.ca_file} as a CA: {error.strerror}. "
                "Give --ca-file a certificate in PEM format."
            ) from None

    def _failure(self, status: int, headers: Mapping[str, str], body: bytes) -> ServerError:
        code, message = "", f"{self.config.url} answered HTTP {status}."
        error = _json_object(body) or {}
        # Gateways answer in JSON too, but with numbers or capitals for codes.
        is_coded = status >= 400 and has_shape(error, {"code": str, "message": str})
        if is_coded and re.fullmatch(r"[a-z][a-z0-9_-]{0,99}", error["code"]):
            code, message = error["code"], error["message"][:_LONGEST_MESSAGE]
        if status >= 500 or status in (408, 425, 429) or code == "cut-off":
            unavailable = Unavailable(message, status, code)
            unavailable.retry_after = _seconds_to_wait(headers.get("Retry-After", ""))
            return unavailable
        if status == 413 and not code:
            return Refused(f"{message} Raise the proxy's limit on the size of a request.", status)
        if 300 <= status < 400:
            target = headers.get("Location", "another address").partition("/api/v1/")[0]
            return Denied(
                f"{self.config.url} redirects to {target}. Set BENCHDASH_URL to it.", status
            )
        if not code:
            return Denied(
                f"{message} That is no reply from benchdash: check BENCHDASH_URL.", status
            )
        if status in (401, 403, 404, 405):
            return Denied(message, status, code)
        return Refused(message, status, code)


def _json_object(body: bytes) -> dict[str, Any] | None:
    try:
        document = json.loads(body)
    except (ValueError, RecursionError):
        return None
    return document if isinstance(document, dict) else None


def _describe_error(error: object) -> str:
    if isinstance(error, socket.timeout):
        return "it took too long"
    if isinstance(error, http.client.IncompleteRead):
        return "it was cut off"
    return str(getattr(error, "strerror", None) or error).strip()[:200]


def _seconds_to_wait(retry_after: str) -> float:
    """Zero for a value that is neither a number of seconds nor a date to come."""
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", retry_after.strip()):
        return min(float(retry_after), _LONGEST_RETRY_AFTER_S)
    try:
        date = email.utils.parsedate_tz(retry_after)
        seconds = email.utils.mktime_tz(date) - time.time() if date else 0.0
    except (ValueError, OverflowError, LookupError, UnboundLocalError):
        # Python 3.8's parser raises the last two for some malformed dates.
        return 0.0
    return min(max(0.0, seconds), _LONGEST_RETRY_AFTER_S)


_CONNECT_TIMEOUT_S = 10
_LONGEST_REPLY = 64 * 1024 * 1024
#: A reply that has begun gets this long, and a second more for each `_SLOWEST_RATE` bytes.
BEGUN_REPLY_S = 20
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
        due = self._first_byte_at + BEGUN_REPLY_S + self._size / _SLOWEST_RATE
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
        reply_timeout, self.timeout = self.timeout, _CONNECT_TIMEOUT_S
        try:
            super().connect()
        except (OSError, http.client.HTTPException) as error:
            raise NotConnected from error
        self.sock.settimeout(reply_timeout)

    def request(self, *arguments: Any, **keywords: Any) -> None:
        self.connect()
        # A server that rejects a large body closes early, but its reply can still be read.
        with suppress(BrokenPipeError, ConnectionResetError, ssl.SSLEOFError):
            super().request(*arguments, **keywords)


class _SecureConnection(_Connection, http.client.HTTPSConnection):
    pass


class _BoundedHandler(urllib.request.AbstractHTTPHandler):
    http_request = https_request = urllib.request.AbstractHTTPHandler.do_request_

    def __init__(self, trust: ssl.SSLContext | None) -> None:
        super().__init__()
        self._tls_context = trust

    def http_open(self, request: urllib.request.Request) -> http.client.HTTPResponse:
        return self.do_open(_Connection, request)

    def https_open(self, request: urllib.request.Request) -> http.client.HTTPResponse:
        return self.do_open(_SecureConnection, request, context=self._tls_context)
