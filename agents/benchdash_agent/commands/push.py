"""`push`: upload files and folders of existing results."""

from __future__ import annotations

import argparse
import glob
import json
import os
import sys
import time
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Callable, Iterator, Sequence

from benchdash_agent import config, values
from benchdash_agent.capture import snapshot
from benchdash_agent.capture.machines import LocalMachine
from benchdash_agent.capture.snapshot import Snapshot
from benchdash_agent.delivery import Uploader
from benchdash_agent.messages import AgentError, counted, say, warn
from benchdash_agent.redaction import Redactor, secrets_in
from benchdash_agent.sanitising import pack, sanitise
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
    uploads = find_uploads(options.paths, _within_boot(attached) if attached else lambda _: False)
    if options.replaces and len(uploads) > 1:
        raise AgentError("--replaces corrects one upload with one file. Push the others apart.")
    unfit = sum(len(pending.files) for pending in uploads if not pending.with_snapshot)
    if attached and unfit:
        warn(
            f"The snapshot is not attached to {counted(unfit, 'file')} written in another boot, "
            "which may have had another kernel. State what you know with --label."
        )

    redactor = Redactor([settings.token, *secrets_in((), os.environ)])
    spool, server = Spool(settings.spool), Server(settings)
    uploader = Uploader(spool, server)
    failed = False
    for number, pending in enumerate(uploads, 1):
        size = f" ({counted(len(pending.files), 'file')})" if pending.is_folder else ""
        say(f"[{number}/{len(uploads)}] {pending.name}{size}")
        parts = {"file": pending.content(redactor)}
        if pending.with_snapshot:
            parts["snapshot"] = json.dumps(attached).encode()
        filename, named = os.path.basename(pending.name), query + _name(pending, options.pattern)
        if options.dry_run:
            failed |= not _dry_run(server, parts, filename, named)
            continue
        with spool.create(
            settings.project, {}, parts, finished=True, filename=filename, query=named
        ):
            pass
        if number < len(uploads):
            uploader.send_unless_backing_off()
    if not options.dry_run:
        failed = not uploader.flush() or uploader.refused > 0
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


def _name(pending: PendingUpload, pattern: str | None) -> list[tuple[str, str]]:
    """As much of a lone file's path as the pattern describes, wherever `push` was run from."""
    if pending.is_folder or not pattern:
        return []
    if "**" in pattern:
        return [("name", pending.name.lstrip("/"))]
    folders = os.path.abspath(pending.name).split("/")[1:]
    return [("name", "/".join(folders[-1 - pattern.strip("/").count("/") :]))]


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


#: A larger folder is sent as several archives, each well inside the server's default limits.
_ARCHIVE_BYTES = 64 * 1024 * 1024
_ARCHIVE_FILES = 5000


@dataclass(frozen=True)
class PendingUpload:
    """One upload: a file, or files of a folder."""

    name: str
    #: Each file by its path inside the folder. A lone file, or standard input (None), has ''.
    files: Sequence[tuple[str, Path | None]]
    with_snapshot: bool

    @property
    def is_folder(self) -> bool:
        return bool(self.files[0][0])

    def content(self, redactor: Redactor) -> bytes:
        cleaned = ((name, sanitise(_read(path), redactor)) for name, path in self.files)
        return pack(cleaned) if self.is_folder else next(cleaned)[1]


def find_uploads(
    arguments: Sequence[str], snapshot_fits: Callable[[float], bool]
) -> list[PendingUpload]:
    """`snapshot_fits` is asked of each file, with the time when it was last written."""
    uploads: list[PendingUpload] = []
    for name in dict.fromkeys(name for argument in arguments for name in _expand(argument)):
        path = Path(name)
        if name == "-":
            uploads.append(PendingUpload("stdin", [("", None)], snapshot_fits(time.time())))
        elif path.is_dir():
            uploads += _archives(path, snapshot_fits)
        else:
            uploads.append(PendingUpload(name, [("", path)], snapshot_fits(path.stat().st_mtime)))
    return uploads


def _expand(argument: str) -> list[str]:
    if argument == "-" or os.path.exists(argument):
        return [os.path.normpath(argument)]
    matches = sorted(
        filter(os.path.exists, glob.glob(os.path.expanduser(argument), recursive=True))
    )
    if "**" in argument:
        matches = list(filter(os.path.isfile, matches))
    if not matches:
        raise AgentError(f"No file or folder matches {argument}. Nothing was sent.")
    return [os.path.normpath(match) for match in matches]


def _archives(folder: Path, snapshot_fits: Callable[[float], bool]) -> Iterator[PendingUpload]:
    files = sorted((snapshot_fits(path.stat().st_mtime), path) for path in _walk(folder))
    if not files:
        raise AgentError(f"The folder {folder} holds no files. Nothing was sent.")
    name = f"{folder.resolve().name or 'root'}.tar.gz"
    for fits, group in groupby(files, key=lambda file: file[0]):
        members: list[tuple[str, Path | None]] = []
        size = 0
        for _, path in group:
            if members and (
                size + path.stat().st_size > _ARCHIVE_BYTES or len(members) == _ARCHIVE_FILES
            ):
                yield PendingUpload(name, members, fits)
                members, size = [], 0
            members.append((path.relative_to(folder).as_posix(), path))
            size += path.stat().st_size
        yield PendingUpload(name, members, fits)


def _walk(folder: Path) -> Iterator[Path]:
    """Hidden files are skipped: they are things like .git and .pgpass, never results."""
    for path in folder.iterdir():
        if path.name.startswith("."):
            continue
        if path.is_file():
            yield path
        elif path.is_dir() and not path.is_symlink():
            yield from _walk(path)
        else:
            warn(f"{path} is left out: it is neither a file nor a real folder. Name it to send it.")


def _read(path: Path | None) -> bytes:
    return path.read_bytes() if path else sys.stdin.buffer.read()
