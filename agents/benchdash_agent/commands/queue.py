"""`flush` and `status`: send, or list, what is in the spool."""

from __future__ import annotations

import argparse
import json
from contextlib import suppress
from typing import Any

from benchdash_agent import config, values
from benchdash_agent.delivery import Uploader, describe
from benchdash_agent.messages import AgentError, counted, printable, say
from benchdash_agent.plans.progress import summaries
from benchdash_agent.server import Server
from benchdash_agent.spool import Entry, Spool, Unreadable


def register(subparsers: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    parser = subparsers.add_parser(
        "flush",
        help="send the results that wait in the spool",
        description="Send the results that wait in the spool. Exits with 1 if any is left waiting "
        "or is refused.",
    )
    add = parser.add_argument
    add("--retries", default="4", metavar="N", help="try N more times, pausing longer each time")
    add("--refused", action="store_true", help="also send again what the server refused")
    add("--retarget", action="store_true", help="send to this project results made for another")
    config.add_options(parser)
    parser.set_defaults(handler=flush)

    parser = subparsers.add_parser(
        "status",
        help="show what waits, what was refused, and how far plans have got",
        description="Show what is in the spool. The server is not contacted.",
    )
    parser.add_argument("--json", action="store_true", help="print JSON, for scripts")
    config.add_options(parser)
    parser.set_defaults(handler=status)


def flush(options: argparse.Namespace) -> int:
    settings = config.load(options)
    retries = values.count(options.retries, "--retries", least=0)
    spool = Spool(settings.spool)
    if options.spool and not spool.path.is_dir():
        raise AgentError(f"There is no spool at {spool.path}. Check --spool.")
    if options.refused:
        for entry in spool.entries(spool.refused):
            with entry:
                if entry.claim():
                    entry.move_to(spool.queue)
    uploader = Uploader(spool, Server(settings), retarget=options.retarget)
    if emptied := uploader.flush(retries):
        held = len(spool.entries())
        rest = f"Other agents are busy with {held} more" if held else "Nothing is waiting"
        say(f"Sent {counted(uploader.sent, 'result')}. {rest} in {spool.path}.")
    return 0 if emptied and not uploader.refused else 1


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
