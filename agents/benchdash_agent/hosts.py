"""Which machine the database runs on, and so which snapshots describe a run."""

from __future__ import annotations

import argparse
import os
import shlex
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Mapping

from benchdash_agent.capture import snapshot
from benchdash_agent.capture.machines import LocalMachine, Machine, MachineError, RemoteMachine
from benchdash_agent.capture.snapshot import Snapshot, SnapshotCache
from benchdash_agent.connection import Connection, from_url
from benchdash_agent.messages import AgentError, Notice
from benchdash_agent.target import Target, is_this_machine


@dataclass(frozen=True)
class DatabaseLocation:
    """Where the database is, as the options or the plan state it."""

    db_host: str = ""
    ssh: str = ""
    snapshot: Path | None = None
    local: bool = False
    #: A URL for the client, `none`, or '' to follow the command.
    db: str = field(default="", repr=False)


@dataclass(frozen=True)
class HostSnapshots:
    """The snapshots taken just before one run."""

    #: The database's machine, if the agent can read it.
    host: Machine | None
    snapshot: Snapshot | None
    #: The load generator's, where that is another machine.
    client_snapshot: Snapshot | None
    notices: tuple[Notice, ...] = ()


class Hosts:
    """This machine and the database's, which may be the same."""

    def __init__(self, location: DatabaseLocation) -> None:
        if sum(map(bool, (location.db_host, location.snapshot, location.local))) > 1:
            raise AgentError("Give only one of --db-host, --snapshot and --local.")
        self._location = location
        self.is_assumed_local = not (location.db_host or location.snapshot or location.local)
        self.local = LocalMachine()
        self.remote = (
            RemoteMachine(location.db_host, _ssh_command(location.ssh))
            if location.db_host
            else None
        )
        self._local_snapshots = SnapshotCache(self.local)
        self._remote_snapshots = SnapshotCache(self.remote) if self.remote else None
        self._given = snapshot.load(location.snapshot) if location.snapshot else None

    def __enter__(self) -> Hosts:
        return self

    def __exit__(self, *_: object) -> None:
        if self.remote:
            self.remote.close()

    def check(self, target: Target, environment: Mapping[str, str]) -> None:
        """Refuse, before anything runs, what could only give mislabelled results."""
        self.connection(target, environment)
        if target.is_hammerdb and self.is_assumed_local:
            raise AgentError(
                "HammerDB names its database inside the script, so the agent cannot tell whose "
                "facts to record. Add --local if the database is on this machine, or else "
                "--db-host HOST or --snapshot FILE (in a plan: local, db_host or snapshot)."
            )

    def connection(self, target: Target, environment: Mapping[str, str]) -> Connection | None:
        if self._location.db.lower() == "none":
            return None
        if self._location.db:
            return from_url(self._location.db, environment)
        return target.connection

    def clients(self, chosen: Connection) -> list[Machine]:
        """Where to try the database's client. `localhost` is the database's own machine first."""
        if self.remote is None:
            return [self.local]
        if is_this_machine(chosen.host):
            return [self.remote, self.local] if self._location.db else [self.local]
        return [self.local, self.remote]

    def snapshots(self, target: Target) -> HostSnapshots:
        own = self._local_snapshots.take()
        if self._remote_snapshots:
            try:
                return HostSnapshots(self.remote, self._remote_snapshots.take(), own)
            except MachineError as error:
                message = f"This run has no facts about the database's host. {error}"
                return HostSnapshots(None, None, own, (Notice("no-snapshot", message),))
        if self._given:
            return self._with_given_snapshot(self._given, own)
        if self._location.local or is_this_machine(target.host):
            return HostSnapshots(self.local, own, None)
        message = (
            f"The command targets {target.host}, so this machine's facts are recorded as client.* "
            "and the database's host has none. Add --db-host HOST or --snapshot FILE, or --local "
            "if the database does run here."
        )
        return HostSnapshots(None, None, own, (Notice("remote-database", message),))

    def _with_given_snapshot(self, given: Snapshot, own: Snapshot) -> HostSnapshots:
        if snapshot.host_identity(given) != snapshot.host_identity(own):
            return HostSnapshots(None, given, own)
        if snapshot.boot_id(given) in ("", snapshot.boot_id(own)):
            return HostSnapshots(self.local, given, None)
        message = (
            f"{self._location.snapshot} was taken on this machine before it last started, so a "
            "fresh snapshot is used instead. Leave out --snapshot."
        )
        return HostSnapshots(self.local, own, None, (Notice("stale-snapshot", message),))


def _ssh_command(text: str) -> list[str]:
    try:
        return shlex.split(text) or ["ssh"]
    except ValueError as error:
        raise AgentError(f"The ssh command cannot be read: {error}.") from None


def add_location_options(parser: argparse.ArgumentParser) -> None:
    option = parser.add_argument_group("the database").add_argument
    option("--db-host", default="", metavar="[USER@]HOST", help="read its machine over ssh")
    option("--ssh", default="", metavar="COMMAND", help="how to run ssh, as in 'ssh -p 2222'")
    option("--snapshot", type=Path, metavar="FILE", help="a snapshot taken on its machine")
    option("--local", action="store_true", help="it runs on this machine")
    option("--db", default="", metavar="URL", help="how to query it, or 'none' [BENCHDASH_DB]")


def read_location_options(options: argparse.Namespace, base: DatabaseLocation) -> DatabaseLocation:
    """The options, over what a plan's file says."""
    if options.db_host or options.snapshot or options.local:
        base = replace(
            base, db_host=options.db_host, snapshot=options.snapshot, local=options.local
        )
    database = options.db or base.db or os.environ.get("BENCHDASH_DB", "")
    return replace(base, ssh=options.ssh or base.ssh, db=database)
