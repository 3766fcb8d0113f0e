"""`snapshot`: print a machine's snapshot."""

from __future__ import annotations

import argparse
import json
from pathlib import Path

from benchdash_agent.capture.machines import CopiedMachine, LocalMachine
from benchdash_agent.capture.snapshot import take
from benchdash_agent.messages import AgentError


def register(subparsers: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    parser = subparsers.add_parser(
        "snapshot",
        help="print this machine's snapshot as JSON",
        description="Print the files from which the server derives a host's facts, exactly as "
        "they would be uploaded. Nothing is sent.",
    )
    parser.add_argument(
        "--root", type=Path, metavar="DIR", help="read a copy of a machine's /proc, /sys and /etc"
    )
    parser.set_defaults(handler=snapshot)


def snapshot(options: argparse.Namespace) -> int:
    taken = take(CopiedMachine(options.root) if options.root else LocalMachine())
    if options.root and not taken["files"]:
        raise AgentError(
            f"{options.root} holds none of a host's files. "
            "Give --root the directory that contains proc, sys and etc."
        )
    print(json.dumps(taken, indent=1))
    return 0
