"""Requests to the API, with retries and paging. They go to the configured server and no other."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple
from urllib.parse import parse_qs, urlsplit

import requests
from tqdm import tqdm
from urllib3.exceptions import HTTPError

from benchdash_client.connection import Config, Session, body_of
from benchdash_client.errors import BenchdashError

Query = Mapping[str, Any]

_CONNECT_TIMEOUT_S = 10


class Body(NamedTuple):
    content: bytes
    media_type: str


class Server:
    def __init__(self, config: Config, *, timeout: float, retries: int, progress: bool) -> None:
        self.config = config
        self._timeout, self._progress = timeout, progress
        self._sessions = {flag: Session(config.token, retries, flag) for flag in (False, True)}

    def close(self) -> None:
        for session in self._sessions.values():
            session.close()

    def json(
        self,
        method: str,
        path: str,
        query: Query | None = None,
        body: Any = None,
        *,
        repeatable: bool = False,
        keys: Sequence[str] = (),
    ) -> Any:
        """`body` goes as it is if it is bytes or a `Body`, else as JSON. No content gives None.

        A reply that lacks any of `keys` is not benchdash's.
        """
        response, content = self._send(method, path, query, body, repeatable or method == "GET")
        is_deleted = method == "DELETE" and response.status_code == 204
        may_be_empty = response.status_code == 204 or method == "HEAD" or _is_download(response)
        if is_deleted or (may_be_empty and not (content or keys)):
            return None
        document = _json_object(content)
        if document is None or not document.keys() >= set(keys):
            raise self._unexpected_reply(response)
        return document

    def export(self, path: str, query: Query | None = None) -> str:
        """The text of one of the API's files, if all of it arrived."""
        response, content = self._send("GET", path, query, None, True)
        if not _is_download(response):
            raise self._unexpected_reply(response)
        # Benchdash states the length. With neither that nor chunks, a cut looks like the end.
        if response.raw.length_remaining is None and not response.raw.chunked:
            message = f"{response.url} came without its length, so it may be cut short."
            raise BenchdashError(f"{message} Have the proxy pass on Content-Length.", "bad-reply")
        try:
            return content.decode()
        except UnicodeDecodeError:
            raise self._unexpected_reply(response) from None

    def results(
        self,
        path: str,
        query: Query | None = None,
        *,
        limit: int | None = None,
        count: Callable[[], int] | None = None,
    ) -> Iterator[Any]:
        """The items of a list, over all its pages. `count` gives the progress bar its total."""
        if limit is not None and limit < 1:
            raise ValueError("limit must be 1 or more. Leave it out to get everything.")
        query, seen, cursors = dict(query or {}), 0, set()
        with self.progress_bar(unit=" rows", unit_scale=True) as bar:
            while True:
                # The server cuts a page down to what it allows.
                query["limit"] = 10_000 if limit is None else min(limit - seen, 10_000)
                page = self.json("GET", path, query, keys=("results", "next"))
                yield from page["results"]
                seen += len(page["results"])
                if not page["next"] or seen == limit:
                    bar.update(len(page["results"]))
                    return
                if count and self._progress and bar.total is None:
                    total = count()
                    bar.total = min(total, limit or total)
                bar.update(len(page["results"]))
                # `next` has the server's public name, which need not be the one in use here.
                query["cursor"] = parse_qs(urlsplit(page["next"]).query).get("cursor", [""])[0]
                if not query["cursor"] or query["cursor"] in cursors:
                    message = f"The pages of {path} do not advance. Check the proxy's cache."
                    raise BenchdashError(message, "bad-reply")
                cursors.add(query["cursor"])

    def progress_bar(self, **options: Any) -> tqdm[Any]:
        """It appears only for what takes a while, and leaves no trace."""
        return tqdm(delay=1, leave=False, disable=not self._progress, **options)

    def _send(
        self, method: str, path: str, query: Query | None, body: Any, repeatable: bool
    ) -> tuple[requests.Response, bytes]:
        """What is not `repeatable` is sent again only if it is known to have had no effect."""
        try:
            response = self._request(self._sessions[repeatable], method, path, query, body)
        except (OSError, HTTPError) as cause:
            raise self._unreachable(cause) from None
        content = body_of(response)
        if not 200 <= response.status_code < 300:
            raise self._api_error(response, content)
        return response, content

    def _request(
        self, session: Session, method: str, path: str, query: Query | None, body: Any
    ) -> requests.Response:
        headers = {}
        if isinstance(body, Body):
            body, headers["Content-Type"] = body
        is_raw = isinstance(body, bytes)
        return session.request(
            method,
            f"{self.config.url}/api/v1/{path}",
            params=query,
            headers=headers,
            data=body if is_raw else None,
            json=None if is_raw else body,
            timeout=(min(_CONNECT_TIMEOUT_S, self._timeout), self._timeout),
            verify=self.config.ca_file or None,
            allow_redirects=False,
            stream=True,
        )

    def _unreachable(self, cause: Exception) -> BenchdashError:
        root = _root_cause(cause)
        remedy = "Check the address, and that the server is running."
        if isinstance(cause, requests.exceptions.SSLError):
            remedy = "For a private CA, give ca_file= or set BENCHDASH_CA_FILE."
        elif isinstance(cause, requests.ReadTimeout):
            remedy = f"To wait longer than {self._timeout:g} s, give Client a greater timeout=."
        message = f"No whole reply from {self.config.url}: {str(root)[:200]}. {remedy}"
        return BenchdashError(message, "unreachable")

    def _api_error(self, response: requests.Response, content: bytes) -> BenchdashError:
        document = _json_object(content) or {}
        if not all(isinstance(document.get(key), str) for key in ("code", "message")):
            return self._unexpected_reply(response)
        error = BenchdashError.from_json(document, response.status_code)
        if self.config.withholds_token and error.status in (401, 404):
            hint = "BENCHDASH_TOKEN was not sent, since BENCHDASH_URL names another server."
            error.args = (f"{error} {hint} Give token= to use it here.",)
        return error

    def _unexpected_reply(self, response: requests.Response) -> BenchdashError:
        answer = f"{response.url} answered {response.status_code} {response.reason}"
        if response.is_redirect:
            message = f"{answer}, and points to {response.headers['Location']}. Check the address."
        elif response.status_code >= 500:
            message = f"{answer}. The log of the server, or of its proxy, says why."
        else:
            message = f"{answer}, but not as benchdash's API does. Check the address."
        return BenchdashError(message, "bad-reply", response.status_code)


def _json_object(content: bytes) -> dict[str, Any] | None:
    try:
        document = json.loads(content)
    except (ValueError, RecursionError):
        return None
    return document if isinstance(document, dict) else None


def _is_download(response: requests.Response) -> bool:
    """Each of the API's files has a name, which a proxy's own page has not."""
    return "filename" in response.headers.get("Content-Disposition", "")


def _root_cause(error: BaseException) -> BaseException:
    while deeper := error.__cause__ or error.__context__:
        error = deeper
    return error
