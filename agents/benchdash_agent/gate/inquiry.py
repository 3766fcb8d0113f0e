"""What the gate asks of the server, within one deadline."""

from __future__ import annotations

import time
from typing import Any, Callable, Iterable, Mapping, TypeVar
from urllib.parse import quote, urlencode

from benchdash_agent.config import Config
from benchdash_agent.console import duration, say
from benchdash_agent.gate.rule import Document
from benchdash_agent.problems import AgentError
from benchdash_agent.server import COMPARISON, Denied, Server, Unavailable
from benchdash_agent.shapes import has_shape

_PAUSES_S = (0.5, 1.0)
_POLL_S = 0.5
#: A request made at the deadline still gets this long.
_LAST_REQUEST_S = 5
_DONE = {
    "project": str,
    "spec": dict,
    "counts": {"without_metric": int},
    "metrics": [{"name": str, "direction": str}],
    "variants": [{"name": str, "variant": dict}],
    "cells": [{"metric": str, "verdict": str}],
    "unmatched": [dict],
}

_Reply = TypeVar("_Reply")


class Inquiry:
    def __init__(self, config: Config, timeout_s: int) -> None:
        self._server = Server(config, timeout_s)
        self._timeout_s = timeout_s
        self._deadline = time.monotonic() + timeout_s

    def compare(self, spec: Mapping[str, Any]) -> Document:
        """The finished comparison."""
        server = self._server
        document = self._ask(server.post, server.project_path("comparisons"), spec, COMPARISON)
        path, url = _path(document), document["url"]
        while document["status"] == "pending":
            if time.monotonic() > self._deadline:
                raise AgentError(
                    f"The comparison was not ready within {duration(self._timeout_s)}. Check that "
                    f"a worker is running, or raise --timeout. It will be at {url}"
                )
            time.sleep(_POLL_S)
            document = self._ask(server.get, path, {"status": str})
        if document["status"] == "failed" and has_shape(document, {"error": {"message": str}}):
            raise AgentError(f"The comparison failed. {document['error']['message']}")
        if document["status"] != "done" or not has_shape(document, {**COMPARISON, **_DONE}):
            raise server.unexpected_reply()
        return document

    def grid(self, document: Document) -> str:
        """The finding, the warnings, the grid and the link, as aligned text."""
        text = self._ask(self._server.get_text, f"{_path(document)}export.txt?brief=1")
        # The link comes last, so a text without it is cut off or is not the grid.
        if document["id"] not in text:
            raise self._server.unexpected_reply()
        return text

    def has_runs(self, filters: Iterable[str]) -> bool:
        query = urlencode([("limit", "1"), *(("filter", text) for text in filters)])
        path = f"{self._server.project_path('runs')}?{query}"
        return bool(self._ask(self._server.get, path, {"results": list})["results"])

    def current_name(self, project: str) -> str:
        """What a project is called since it was last renamed, or '' if the token cannot see it."""
        path = f"projects/{quote(project, safe='')}/"
        try:
            return str(self._ask(self._server.get, path, {"name": str})["name"])
        except Denied:
            return ""

    def _ask(self, request: Callable[..., _Reply], *arguments: Any) -> _Reply:
        """Rides out a restart of the server, and waits as long as it asks if there is time."""
        pauses = iter(_PAUSES_S)
        while True:
            remaining = self._deadline - time.monotonic()
            self._server.timeout = max(remaining, min(self._timeout_s, _LAST_REQUEST_S))
            try:
                return request(*arguments)
            except Unavailable as outage:
                pause = (
                    max(outage.retry_after, _POLL_S) if outage.retry_after else next(pauses, None)
                )
                if pause is None or time.monotonic() + pause > self._deadline:
                    raise
                say(f"{outage} Trying again in {pause:.1f} s.")
                time.sleep(pause)


def _path(document: Document) -> str:
    return f"comparisons/{quote(document['id'], safe='')}/"
