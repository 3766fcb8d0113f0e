"""`push`: upload results that already exist."""

from __future__ import annotations

import argparse
import json
import os
from pathlib import Path
from typing import Callable

from benchdash_agent import config, values
from benchdash_agent.capture import snapshot
from benchdash_agent.capture.machines import Local
from benchdash_agent.capture.snapshot import Snapshot
from benchdash_agent.console import counted, say, warn
from benchdash_agent.delivery import Courier
from benchdash_agent.parcels import Parcel, gather
from benchdash_agent.problems import AgentError
from benchdash_agent.redaction import Redactor, secrets_in
from benchdash_agent.server import Refused, Server
from benchdash_agent.spool import Spool
from benchdash_agent.uploading import report, upload


def register(subparsers: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    parser = subparsers.add_parser(
        "push",
        help="upload existing logs, tables and folders",
        description="Upload files, folders or globs such as 'logs/**/*.log'; - is standard input. "
        "No facts about a host are attached unless you ask.",
    )
    add = parser.add_argument
    add("paths", nargs="+", metavar="PATH")
    add("--label", action="append", default=[], metavar="K=V", help="label the runs; repeatable")
    add("--experiment", metavar="NAME", help="name the experiment that the runs belong to")
    add("--pattern", help="take labels from paths, as in '{kernel}/{workload}.t{threads}.log'")
    add("--dry-run", action="store_true", help="have the server read the files and store nothing")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--snapshot", type=Path, metavar="FILE", help="a snapshot of the database's machine")
    add("--local", action="store_true", help="the database ran on this machine: attach its facts")
    add = parser.add_argument_group("tables").add_argument
    add(
        "--metric", action="append", default=[], metavar="NAME:higher|lower", help="a metric column"
    )
    add("--option", action="append", default=[], metavar="K=V", help="such as decimal=comma")
    add("--tables", action="store_true", help="also read the tables inside folders and archives")
    add("--replaces", metavar="UPLOAD", help="the id of an upload that this one corrects")
    config.add_options(parser)
    parser.set_defaults(handler=push)


def push(options: argparse.Namespace) -> int:
    settings = config.load(options)
    given = [f"experiment={options.experiment}"] if options.experiment else []
    labels = values.labels([*options.label, *given], "--label")
    query = [("label", f"{key}={value}") for key, value in labels.items()] + _query(options)
    attached = _snapshot(options)
    parcels = gather(options.paths, _within_boot(attached) if attached else lambda _: False)
    if options.replaces and len(parcels) > 1:
        raise AgentError("--replaces corrects one upload with one file. Push the others apart.")
    unfit = sum(len(parcel.files) for parcel in parcels if not parcel.with_snapshot)
    if attached and unfit:
        warn(
            f"The snapshot is not attached to {counted(unfit, 'file')} written in another boot, "
            "which may have had another kernel. State what you know with --label."
        )

    redactor = Redactor([settings.token, *secrets_in((), os.environ)])
    spool, server = Spool(settings.spool), Server(settings)
    courier = Courier(spool, server)
    failed = False
    for number, parcel in enumerate(parcels, 1):
        size = f" ({counted(len(parcel.files), 'file')})" if parcel.is_folder else ""
        say(f"[{number}/{len(parcels)}] {parcel.name}{size}")
        parts = {"file": parcel.content(redactor)}
        if parcel.with_snapshot:
            parts["snapshot"] = json.dumps(attached).encode()
        filename, named = os.path.basename(parcel.name), query + _name(parcel, options.pattern)
        if options.dry_run:
            failed |= not _rehearse(server, parts, filename, named)
            continue
        with spool.create(
            settings.project, {}, parts, finished=True, filename=filename, query=named
        ):
            pass
        if number < len(parcels):
            courier.send_if_convenient()
    if not options.dry_run:
        failed = not courier.flush() or courier.refused > 0
    return 1 if failed else 0


def _query(options: argparse.Namespace) -> list[tuple[str, str]]:
    query = [("metric", metric) for metric in options.metric]
    for option in options.option:
        name, equals, value = option.partition("=")
        if not equals:
            raise AgentError(f"--option: write '{option}' as NAME=VALUE, such as decimal=comma.")
        if name == "dry_run":
            raise AgentError("--option: use --dry-run instead of dry_run.")
        query.append((name, value))
    single = {
        "pattern": options.pattern,
        "replaces": options.replaces,
        "tables": options.tables and "1",
    }
    return query + [(name, value) for name, value in single.items() if value]


def _name(parcel: Parcel, pattern: str | None) -> list[tuple[str, str]]:
    """As much of a lone file's path as the pattern describes, wherever `push` was run from."""
    if parcel.is_folder or not pattern:
        return []
    if "**" in pattern:
        return [("name", parcel.name.lstrip("/"))]
    folders = os.path.abspath(parcel.name).split("/")[1:]
    return [("name", "/".join(folders[-1 - pattern.strip("/").count("/") :]))]


def _snapshot(options: argparse.Namespace) -> Snapshot | None:
    if options.snapshot:
        return snapshot.load(options.snapshot)
    return snapshot.take(Local()) if options.local else None


def _within_boot(attached: Snapshot) -> Callable[[float], bool]:
    """Copying a file makes it look newer but never older, so its age can only rule a boot out."""
    start, end = snapshot.booted_at(attached) or float("-inf"), float("inf")
    own = snapshot.take(Local())
    same_host = snapshot.host_identity(own) == snapshot.host_identity(attached)
    if same_host and snapshot.boot_id(attached) not in ("", snapshot.boot_id(own)):
        end = snapshot.booted_at(own) or end
    return lambda written_at: start <= written_at < end


def _rehearse(
    server: Server, parts: dict[str, bytes], filename: str, query: list[tuple[str, str]]
) -> bool:
    if missing := server.config.missing():
        raise AgentError(f"--dry-run asks the server to read the files. {missing}")
    try:
        reply = upload(server, "", {"format": 1}, parts, filename, [*query, ("dry_run", "1")])
    except Refused as refusal:
        warn(f"{filename}: would be refused. {refusal}")
        return False
    report(filename, reply, "would store")
    return True
