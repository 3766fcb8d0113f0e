"""Which server to ask, and a session whose requests are retried and whose replies are bounded."""

from __future__ import annotations

import http.client
import io
import os
import re
import socket
import time
from dataclasses import dataclass, field
from functools import cache
from typing import Any
from urllib.parse import urlsplit

import requests
from requests.adapters import HTTPAdapter
from urllib3 import Retry
from urllib3.connection import HTTPConnection
from urllib3.exceptions import HTTPError, ReadTimeoutError

from benchdash_client.errors import BenchdashError

# People paste the API's root, a project's page or a permalink too.
_PAGE = re.compile(r"/(?:api/v1|p/(?P<project>[^/]+)|[cru]/[0-9a-z]{16,})(?:/.*)?$")


@dataclass(frozen=True)
class Config:
    url: str
    project: str
    token: str = field(repr=False)
    ca_file: str
    #: BENCHDASH_TOKEN is set, but for another server.
    withholds_token: bool


def load(
    url: str | None, token: str | None, project: str | None, ca_file: str | os.PathLike[str] | None
) -> Config:
    usual_url = _variable("URL")
    site, project_in_url = _site(url or usual_url)
    is_elsewhere = bool(url and usual_url) and _host(usual_url) != _host(site)
    withholds_token = token is None and is_elsewhere and bool(_variable("TOKEN"))
    if token is None:
        token = "" if is_elsewhere else _variable("TOKEN")
    if not re.fullmatch(r"[!-~]*", token.strip()):
        message = "The token has a space or a character outside ASCII. Copy it again."
        raise BenchdashError(message, "bad-token")
    return Config(
        url=site,
        project=project or project_in_url or _variable("PROJECT"),
        token=token.strip(),
        ca_file=os.path.expanduser(ca_file or _variable("CA_FILE")),
        withholds_token=withholds_token,
    )


def _variable(name: str) -> str:
    return os.environ.get(f"BENCHDASH_{name}", "").strip()


def _host(url: str) -> str:
    return urlsplit(url).netloc.lower()


def _site(url: str) -> tuple[str, str]:
    """The site's address, and the project if that is one of its pages."""
    try:
        parts = urlsplit(url.strip())
        is_usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_usable = False
    if not is_usable or "@" in parts.netloc:
        raise BenchdashError(
            "Give the server's address, as Client(url) or in BENCHDASH_URL. It looks like "
            "https://bench.example.org or http://10.0.0.5:8000, with no user name or password.",
            "bad-url",
        )
    page = _PAGE.search(parts.path)
    root = parts.path[: page.start()] if page else parts.path.rstrip("/")
    return f"{parts.scheme}://{parts.netloc}{root}", (page and page["project"]) or ""


#: With these the server says that it did nothing. A proxy's 502 or 504 leaves that open.
_NOT_DONE = (429, 503)
_MAYBE_DONE = (502, 504)
_LONGEST_PAUSE_S = 60
LONGEST_REPLY = 512 * 1024 * 1024


class Session(requests.Session):
    def __init__(self, token: str, retries: int, repeatable: bool) -> None:
        """Unless `repeatable`, a request is retried only if it is known to have had no effect."""
        super().__init__()
        retry = _Retry(
            total=retries,
            read=None if repeatable else False,
            other=0,
            allowed_methods=None,
            status_forcelist=_NOT_DONE + (_MAYBE_DONE if repeatable else ()),
            raise_on_status=False,
            backoff_factor=0.5,
            backoff_max=_LONGEST_PAUSE_S,
        )
        for scheme in ("http://", "https://"):
            self.mount(scheme, _Adapter(max_retries=retry))
        self._token = token
        if token:
            # As a plain header, the token would be overridden by an entry in ~/.netrc.
            self.auth = self._with_token

    def _with_token(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers["Authorization"] = f"Bearer {self._token}"
        return request

    def get_redirect_target(self, resp: requests.Response) -> None:
        """None is followed: that can turn a POST into a GET, and drop the token."""
        return


def body_of(response: requests.Response) -> bytes:
    """The whole body, decompressed. The connection has already read it."""
    with response:
        _ = response.content  # Marks the connection as reusable.
        return vars(response.raw).pop("whole_body")


class _Retry(Retry):
    """Gives up after a timeout, which would only recur, and when asked to wait too long."""

    RETRY_AFTER_STATUS_CODES = frozenset()

    def parse_retry_after(self, retry_after: str) -> float:
        return float(retry_after) if re.fullmatch("[0-9]+", retry_after) else 0

    def increment(self, *arguments: Any, **outcome: Any) -> Any:
        response = outcome.get("response")
        pause_s = (response is not None and self.get_retry_after(response)) or 0
        if pause_s > _LONGEST_PAUSE_S or isinstance(outcome.get("error"), ReadTimeoutError):
            return Retry(0, read=False).increment(*arguments, **outcome)
        return super().increment(*arguments, **outcome)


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


class _WholeReplyConnection(HTTPConnection):
    """Reads the body with the headers, so that `Retry` also covers a body that is cut off."""

    response_class = _TimedResponse

    def getresponse(self) -> Any:
        response, body = super().getresponse(), io.BytesIO()
        with response:
            for block in response.stream(1 << 16, decode_content=True):
                body.write(block)
                if body.tell() > LONGEST_REPLY:
                    raise HTTPError(f"the reply is longer than {LONGEST_REPLY >> 20} MiB")
        vars(response)["whole_body"] = body.getvalue()
        return response


@cache
def _with_whole_replies(connection: type) -> type:
    bases = () if connection is HTTPConnection else (connection,)
    return type(connection.__name__, (_WholeReplyConnection, *bases), {})


class _Adapter(HTTPAdapter):
    def cert_verify(self, conn: Any, url: str, verify: Any, cert: Any) -> None:
        # Every version of requests passes every pool through here, with or without a proxy.
        conn.ConnectionCls = _with_whole_replies(type(conn).ConnectionCls)
        super().cert_verify(conn, url, verify, cert)
