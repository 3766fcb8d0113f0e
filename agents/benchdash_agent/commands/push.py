"""`push`: upload files and folders of existing results."""

from __future__ import annotations

import argparse
import json
import os
from functools import partial
from pathlib import Path
from typing import Callable

from benchdash_agent import config, values
from benchdash_agent.capture import snapshot
from benchdash_agent.capture.machines import LocalMachine
from benchdash_agent.capture.snapshot import Snapshot
from benchdash_agent.delivery import Uploader
from benchdash_agent.messages import AgentError, counted, show_progress, warn
from benchdash_agent.patterns import InvalidPattern, Patterns
from benchdash_agent.pushing.batches import Batch, batches_of
from benchdash_agent.pushing.selection import select
from benchdash_agent.pushing.summary import Summary
from benchdash_agent.redaction import Redactor, secrets_in
from benchdash_agent.server import Refused, Server
from benchdash_agent.spool import Spool
from benchdash_agent.uploading import upload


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
    add(
        "--pattern",
        action="append",
        default=[],
        help="send only the paths that match, and take labels from them, as in "
        "'{kernel}/{workload}.t{threads}.log'; repeatable",
    )
    add(
        "--labels-from",
        action="append",
        default=[],
        metavar="NAME[:KEY,...]",
        help="take labels from a JSON or KEY=VALUE file beside the logs, such as params.json, or "
        "'*.json' for each log's own; repeatable",
    )
    add("--verbose", action="store_true", help="list every file that gave no run")
    add("--dry-run", action="store_true", help="have the server read the files and store nothing")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--snapshot", type=Path, metavar="FILE", help="a snapshot of the database's machine")
    add("--local", action="store_true", help="the database ran on this machine: attach its facts")
    add = parser.add_argument_group("tables").add_argument
    add(
        "--metric", action="append", default=[], metavar="NAME:higher|lower", help="a metric column"
    )
    add("--option", action="append", default=[], metavar="K=V", help="such as decimal=comma")
    add("--sheet", action="append", default=[], help="a workbook's sheet, or '*' for all")
    add("--range", metavar="B3:F20", help="the cells of a sheet that hold the table")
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
    try:
        texts = [text for text in options.pattern if text]
        patterns = Patterns(texts) if texts else None
    except InvalidPattern as fault:
        warn(f"{fault} Nothing was sent.")
        return 1
    selection = select(options.paths, patterns, options.labels_from)
    batches = batches_of(selection, _within_boot(attached) if attached else lambda _: False)
    if options.replaces and len(batches) > 1:
        raise AgentError("--replaces corrects one upload with one file. Push the others apart.")
    unfit = sum(batch.count for batch in batches if not batch.with_snapshot)
    if attached and unfit:
        warn(
            f"The snapshot is not attached to {counted(unfit, 'file')} written in another boot, "
            "which may have had another kernel. State what you know with --label."
        )

    redactor = Redactor([settings.token, *secrets_in((), os.environ)])
    spool, server = Spool(settings.spool), Server(settings)
    uploader, summary = Uploader(spool, server), Summary(selection, settings, labels)
    if options.dry_run and (missing := settings.missing()):
        raise AgentError(f"--dry-run asks the server to read the files. {missing}")
    total, done, failed = sum(batch.count for batch in batches), 0, False
    for batch in batches:
        parts = {"file": batch.content(redactor, partial(_show_packed, done, total))}
        if batch.with_snapshot:
            parts["snapshot"] = json.dumps(attached).encode()
        done += batch.count
        show_progress(done, total, "sending")
        named = query + batch.query(options.tables)
        if options.dry_run:
            failed |= not _dry_run(server, batch, parts, named, summary)
            continue
        with spool.create(
            settings.project, {}, parts, finished=True, filename=batch.filename, query=named
        ) as entry:
            uploader.receivers[entry.path.name] = partial(summary.add, batch)
        if done < total:
            uploader.send_unless_backing_off()
    if batches and not options.dry_run:
        failed = not uploader.flush() or uploader.refused > 0
    summary.show(is_dry_run=options.dry_run, each_file=options.verbose)
    if options.dry_run and not patterns:
        summary.propose_patterns()
    return 1 if failed or selection.is_short or summary.is_short else 0


def _show_packed(before: int, total: int, packed: int) -> None:
    if packed % 50 == 0:
        show_progress(min(before + packed, total), total, "reading")


def _query(options: argparse.Namespace) -> list[tuple[str, str]]:
    query = [("metric", metric) for metric in options.metric]
    for option in options.option:
        name, equals, value = option.partition("=")
        if not equals:
            raise AgentError(f"--option: write '{option}' as NAME=VALUE, such as decimal=comma.")
        if name == "dry_run":
            raise AgentError("--option: use --dry-run instead of dry_run.")
        query.append((name, value))
    given = {
        "pattern": options.pattern,
        "labels_from": options.labels_from,
        "sheet": options.sheet,
        "range": [options.range],
        "replaces": [options.replaces],
    }
    return query + [(name, value) for name, each in given.items() for value in each if value]


def _snapshot(options: argparse.Namespace) -> Snapshot | None:
    if options.snapshot:
        return snapshot.load(options.snapshot)
    return snapshot.take(LocalMachine()) if options.local else None


def _within_boot(attached: Snapshot) -> Callable[[float], bool]:
    """Copying a file makes it look newer but never older, so its age can only rule a boot out."""
    start, end = snapshot.booted_at(attached) or float("-inf"), float("inf")
    own = snapshot.take(LocalMachine())
    same_host = snapshot.host_identity(own) == snapshot.host_identity(attached)
    if same_host and snapshot.boot_id(attached) not in ("", snapshot.boot_id(own)):
        end = snapshot.booted_at(own) or end
    return lambda written_at: start <= written_at < end


def _dry_run(
    server: Server,
    batch: Batch,
    parts: dict[str, bytes],
    query: list[tuple[str, str]],
    summary: Summary,
) -> bool:
    try:
        reply = upload(server, "", {"format": 1}, parts, batch.filename, [*query, ("dry_run", "1")])
    except Refused as refusal:
        warn(f"{batch.filename}: would be refused. {refusal}")
        return False
    summary.add(batch, reply)
    return True
