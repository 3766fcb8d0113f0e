"""The gate's requests to the server: for the comparison, and for runs that it lacks."""

from __future__ import annotations

import re
import time
from collections import Counter
from contextlib import suppress
from typing import Any, Callable, Iterable, Iterator, Mapping, TypeVar
from urllib.parse import quote, urlencode

from benchdash_agent.config import Config
from benchdash_agent.gate.rule import Document, Finding, Outcome
from benchdash_agent.messages import AgentError, counted, duration, say
from benchdash_agent.server import COMPARISON, Denied, Server, ServerError, Unavailable
from benchdash_agent.spool import Entry, Spool, Unreadable
from benchdash_agent.values import has_shape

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


class GateQueries:
    """All the requests share one deadline."""

    def __init__(self, config: Config, timeout_s: int) -> None:
        self._server = Server(config, timeout_s)
        self._timeout_s = timeout_s
        self._deadline = time.monotonic() + timeout_s

    def compare(self, spec: Mapping[str, Any]) -> Document:
        """The finished comparison."""
        server = self._server
        try:
            document = self._ask(server.post, server.project_path("comparisons"), spec, COMPARISON)
        except ServerError as error:
            # The agent has checked these fields, so only an older server can find fault with them.
            is_new = error.code == "unknown-field" or "must be one of" in str(error)
            if is_new and (spec["test"] == "auto" or "last" in spec or "noise" in spec):
                raise AgentError(
                    "This server is older than benchdash 0.2.0, which --last, --over, --noise and "
                    "--test auto need. Upgrade it, or leave them out."
                ) from None
            raise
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
        """Retries while the server restarts, and honours Retry-After until the deadline."""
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


_EQUALITY = re.compile(r"\s*([^\s=!<>]+)\s*==?(.*)", re.DOTALL)
#: One value of a filter and the comma before it. Quotes protect a comma.
_VALUE = re.compile(r""",\s*((?:"[^"]*")+|(?:'[^']*')+|[^,]*)""")


def missing_runs(
    spec: Mapping[str, Any], document: Document, queries: GateQueries, config: Config
) -> Iterator[Finding]:
    """Runs that should be judged but are not in the comparison. `spec` is without defaults."""
    for key, value in _alternatives(spec["filter"]):
        wanted = f"{key}={value}"
        if not queries.has_runs([*spec["filter"], wanted, "excluded=false"]):
            message = f"No run has {wanted} and passes the other filters. Check the spelling."
            yield Finding(Outcome.CANNOT_JUDGE, message)
        elif key in spec["by"] and not _is_compared(key, value, document):
            yield Finding(Outcome.CANNOT_JUDGE, f"No run with {wanted} has {_metrics(document)}.")

    if unmeasured := document["counts"]["without_metric"]:
        yield Finding(
            Outcome.PASS if spec["metric"] or "last" in spec else Outcome.CANNOT_JUDGE,
            f"{counted(unmeasured, 'good run')} without {_metrics(document)} went unjudged. "
            "Name every metric to be judged with --metric.",
        )

    def count_in_project(entries: list[Entry]) -> int:
        return sum(
            count
            for name, count in _by_project(entries).items()
            if name in ("", config.project) or queries.current_name(name) == document["project"]
        )

    spool = Spool(config.spool)
    if waiting := count_in_project(spool.entries()):
        yield Finding(
            Outcome.CANNOT_JUDGE,
            f"The server lacks {counted(waiting, 'result')} still in {config.spool}. "
            f"Send with: {config.command_line('flush')}",
        )
    if refused := count_in_project(spool.entries(spool.refused)):
        yield Finding(
            Outcome.PASS,
            f"The server lacks {counted(refused, 'refused result')} in {spool.refused}. "
            f"See why with: {config.command_line('status')}",
        )


def _alternatives(filters: list[str]) -> Iterator[tuple[str, str]]:
    """Each value of a filter such as `build=A,B`, which still matches if one is misspelt."""
    for match in filter(None, map(_EQUALITY.fullmatch, filters)):
        values = _VALUE.findall(f",{match[2]}")
        if len(values) > 1:
            yield from ((match[1].lower(), value.strip()) for value in values)


def _is_compared(key: str, value: str, document: Document) -> bool:
    if value.startswith(("'", '"')):
        pattern = re.escape(value[1:-1].replace(value[0] * 2, value[0]))
    else:
        pattern = ".*".join(map(re.escape, value.split("*")))
    return any(re.fullmatch(pattern, entry["variant"][key]) for entry in document["variants"])


def _metrics(document: Document) -> str:
    return " or ".join(metric["name"] for metric in document["metrics"])


def _by_project(entries: list[Entry]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for entry in entries:
        with suppress(Unreadable):
            counts[entry.read()["project"]] += 1
    return counts
