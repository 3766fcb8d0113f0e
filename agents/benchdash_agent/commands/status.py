"""`status`: what is in the spool."""

from __future__ import annotations

import argparse
import json
from contextlib import suppress
from typing import Any

from benchdash_agent import config
from benchdash_agent.console import counted, printable
from benchdash_agent.delivery import describe
from benchdash_agent.plans.progress import summaries
from benchdash_agent.spool import Entry, Spool, Unreadable


def register(subparsers: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    parser = subparsers.add_parser(
        "status",
        help="show what waits, what was refused, and how far plans have got",
        description="Show what is in the spool. The server is not contacted.",
    )
    parser.add_argument("--json", action="store_true", help="print JSON, for scripts")
    config.add_options(parser)
    parser.set_defaults(handler=status)


def status(options: argparse.Namespace) -> int:
    settings = config.load(options)
    spool = Spool(settings.spool)
    queued = [_summary(entry, settings) for entry in spool.entries()]
    groups = {
        "waiting": [item for item in queued if item["state"] != "in progress"],
        "in_progress": [item for item in queued if item["state"] == "in progress"],
        "refused": [
            {**_summary(entry, settings), "state": "refused", "reason": entry.reason()}
            for entry in spool.entries(spool.refused)
        ],
    }
    plans = summaries(spool)
    if options.json:
        where = {"spool": str(spool.path), "url": settings.url, "project": settings.project}
        print(json.dumps({**where, **groups, "plans": plans}, indent=2))
        return 0
    print(f"Spool:  {spool.path}")
    print(f"Server: {settings.missing() or f'{settings.url}, project {settings.project}'}")
    for name, items in groups.items():
        if items or name == "waiting":
            print(f"{counted(len(items), 'result')} {name.replace('_', ' ')}")
        for item in items:
            print(f"  {item['id']}  {item['state']}  {item['project']}  {item['description']}")
            if item["reason"]:
                print(printable(f"    {item['reason']}"))
    if groups["refused"]:
        again = settings.command_line("flush", "--refused")
        print(f"Refused results stay in {spool.refused}. Send them again with: {again}")
    for plan in plans:
        print("Plan {file}: {done} of {total} runs done, experiment {experiment}".format(**plan))
    return 0


def _summary(entry: Entry, settings: config.Config) -> dict[str, Any]:
    summary = {"id": entry.path.name, "project": "", "description": "", "reason": ""}
    in_use = False
    # A spool on read-only media cannot be locked, and nobody is writing to it.
    with entry, suppress(OSError):
        in_use = not entry.claim()
    try:
        record = entry.read()
    except Unreadable as problem:
        state = "in progress" if in_use else "unreadable"
        return {**summary, "state": state, "reason": "" if in_use else problem.explain(settings)}
    cut_short = not record["finished"] or record["meta"].get("interrupted")
    state = "in progress" if in_use else "incomplete" if cut_short else "finished"
    return {
        **summary,
        "state": state,
        "project": record["project"],
        "description": describe(record),
        "reason": failure.message if (failure := entry.last_failure()) else "",
    }
