"""Runs that were meant to be judged and are not in the comparison, which cannot know of them."""

from __future__ import annotations

import re
from collections import Counter
from contextlib import suppress
from typing import Any, Iterator, Mapping

from benchdash_agent.config import Config
from benchdash_agent.console import counted
from benchdash_agent.gate.inquiry import Inquiry
from benchdash_agent.gate.rule import Document, Outcome, Remark
from benchdash_agent.spool import Entry, Spool, Unreadable

_EQUALITY = re.compile(r"\s*([^\s=!<>]+)\s*==?(.*)", re.DOTALL)
#: One value of a filter and the comma before it. Quotes protect a comma.
_VALUE = re.compile(r""",\s*((?:"[^"]*")+|(?:'[^']*')+|[^,]*)""")


def omissions(
    spec: Mapping[str, Any], document: Document, inquiry: Inquiry, config: Config
) -> Iterator[Remark]:
    """`spec` is what was asked, without the defaults that the server filled in."""
    for key, value in _alternatives(spec["filter"]):
        wanted = f"{key}={value}"
        if not inquiry.has_runs([*spec["filter"], wanted, "excluded=false"]):
            message = f"No run has {wanted} and passes the other filters. Check the spelling."
            yield Remark(Outcome.CANNOT_JUDGE, message)
        elif key in spec["by"] and not _is_compared(key, value, document):
            yield Remark(Outcome.CANNOT_JUDGE, f"No run with {wanted} has {_metrics(document)}.")

    if unmeasured := document["counts"]["without_metric"]:
        yield Remark(
            Outcome.PASS if spec["metric"] else Outcome.CANNOT_JUDGE,
            f"{counted(unmeasured, 'good run')} without {_metrics(document)} went unjudged. "
            "Name every metric to be judged with --metric.",
        )

    def count_in_project(entries: list[Entry]) -> int:
        return sum(
            count
            for name, count in _by_project(entries).items()
            if name in ("", config.project) or inquiry.current_name(name) == document["project"]
        )

    spool = Spool(config.spool)
    if waiting := count_in_project(spool.entries()):
        yield Remark(
            Outcome.CANNOT_JUDGE,
            f"The server lacks {counted(waiting, 'result')} still in {config.spool}. "
            f"Send with: {config.command_line('flush')}",
        )
    if refused := count_in_project(spool.entries(spool.refused)):
        yield Remark(
            Outcome.PASS,
            f"The server lacks {counted(refused, 'refused result')} in {spool.refused}. "
            f"See why with: {config.command_line('status')}",
        )


def _alternatives(filters: list[str]) -> Iterator[tuple[str, str]]:
    """Each value of a filter such as `build=A,B`, which a slip in only one would still satisfy."""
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
