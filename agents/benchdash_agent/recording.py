"""Records one run: its output, logs and everything captured with it go into one spool entry."""

from __future__ import annotations

import json
import os
import time
import uuid
from contextlib import ExitStack
from typing import Any, BinaryIO, Sequence, Union

from benchdash_agent import files, messages
from benchdash_agent.benchmark import Command
from benchdash_agent.capture import perf, snapshot
from benchdash_agent.capture.database import DatabaseReader
from benchdash_agent.capture.hammerdb_logs import HammerDBLogs
from benchdash_agent.capture.machines import Machine, MachineError
from benchdash_agent.capture.samples import Sampler, busy_warning
from benchdash_agent.capture.waits import WaitSampler
from benchdash_agent.config import Config
from benchdash_agent.execution import Interrupted, Job, ProcessResult, execute, on_stop
from benchdash_agent.hosts import Hosts, HostSnapshots
from benchdash_agent.messages import Notice
from benchdash_agent.redaction import Redactor
from benchdash_agent.spool import Entry, Spool
from benchdash_agent.uploading import PROFILED
from benchdash_agent.values import timestamp

_SEEMS_ELSEWHERE = Notice(
    "database-not-seen",
    "The database answers on this machine, but its process is not to be seen here. If a tunnel or "
    "proxy leads to it, these host facts are not its own: add --db-host HOST. If not, add --local.",
)
_PROFILE_OF_COMMAND = Notice(
    "profile-of-command",
    "The database's process was not found, so the profile is of the command. To profile the "
    "database, say where it is with --db-host HOST and --db URL.",
)
#: Looks at the database from the start of the command, and gives its keys of the part `db`.
Observer = Union[perf.EventCounter, WaitSampler]


class Recorder:
    """Records the runs of one invocation of the agent."""

    def __init__(self, config: Config, spool: Spool, hosts: Hosts) -> None:
        self._config = config
        self._spool = spool
        self._hosts = hosts
        self._batches: dict[str, str] = {}
        #: The batches of its runs, and the database's host in the latest, for reports of progress.
        self.observed: dict[str, Any] = {}
        self._boot = ""
        self._warned: set[str] = set()
        #: What perf can count on the database's host, by the id of its boot.
        self._events: dict[str, list[str]] = {}
        #: How long the latest run of each command took, which sets the rate of its profile.
        self._elapsed_s: dict[Command, float] = {}

    def record(self, job: Job) -> ProcessResult:
        """Raises Interrupted, once the partial run is safe, if the agent was told to stop.

        A profiled job is left out, as a success, where perf cannot record.
        """
        with ExitStack() as cleanup:
            return self._record(job, cleanup)

    def _record(self, job: Job, cleanup: ExitStack) -> ProcessResult:
        job.check_program()
        target, environment = job.target(), job.environment()
        snapshots = self._hosts.snapshots(target)
        connection = self._hosts.connection(target, environment)
        redactor = job.redactor(self._config.token, connection.password if connection else "")
        notices = [*job.notices, *snapshots.notices]
        if snapshots.host and (busy := busy_warning(snapshots.host)):
            notices.append(busy)
        database = None
        if connection:
            try:
                database = DatabaseReader(
                    connection, self._hosts.clients(connection), snapshots.host
                )
            except MachineError as error:
                notices.append(_database_notice("version and settings", error, redactor))
        if database and target.connection:
            database.part["connection"] = target.connection.transport
        if database and database.seems_elsewhere and self._hosts.is_assumed_local:
            notices.append(_SEEMS_ELSEWHERE)
        pid = database.pid if database else ""
        profiler = None
        if job.profiled:
            if not (profiler := self._profiler(job, snapshots.host if pid else None, pid)):
                self._spool.write_receipt(job.receipt, 0)
                return ProcessResult(0, time.time(), 0.0, 0)
            cleanup.callback(profiler.close)
            if not pid and (connection or self._hosts.remote):
                notices.append(_PROFILE_OF_COMMAND)
        self._warn(notices)

        captured = {
            "snapshot": snapshots.snapshot,
            "client_snapshot": snapshots.client_snapshot,
            "db": database and database.part,
        }
        parts = {name: json.dumps(part).encode() for name, part in captured.items() if part}
        meta = {**self._meta(job, snapshots, redactor), "warnings": [n._asdict() for n in notices]}
        if target.config_options:
            meta["config_options"] = redactor.command(target.config_options)
        logs = HammerDBLogs(target.environment, target.directory) if target.is_hammerdb else None
        sampler = Sampler(snapshots.host) if snapshots.host else None
        observers = self._observers(job, database, snapshots.host) if database else []
        if profiler:
            meta["profile"] = {"frequency_hz": profiler.frequency_hz}
        with self._spool.create(
            self._config.project,
            meta,
            {"file": b"", **parts},
            finished=False,
            query=[PROFILED] if profiler else [],
            receipt=job.receipt,
        ) as entry:
            with entry.part("file").open("ab", buffering=0) as output:
                writer = OutputWriter(entry, output, redactor, sampler, logs, job.timed)
                ended = writer.run(job, observers)
            self._elapsed_s[job.command] = ended.elapsed_s
            late: list[int] = []
            with on_stop(late.append):
                result = _result(job, ended)
                if profiler and not ended.interruption:
                    files.write_durably(entry.part("profile"), stacks := profiler.folded())
                    if stacks:
                        messages.say("Captured a profile in this extra run, which is no sample.")
                    result["profile"] = {**meta["profile"], "duration_s": ended.elapsed_s}
                # Finished before the database is asked again, which may take long or never end.
                entry.finish(result)
                entry.write_receipt(entry.read())
                if database:
                    database.part.update(writer.observed)
                if database and (notice := _read_final_counters(database, entry, redactor)):
                    self._warn([notice])
                    entry.finish({"warnings": [*meta["warnings"], notice._asdict()]})
        if ended.interruption or late:
            raise Interrupted(ended.interruption or late[0])
        return ended

    def _profiler(self, job: Job, host: Machine | None, pid: str) -> perf.Profiler | None:
        machine = host or self._hosts.local
        try:
            return perf.Profiler(machine, pid, self._elapsed_s.get(job.command))
        except MachineError as error:
            message = f"The run for a profile is left out. {perf.remedy(machine, str(error))}"
            self._warn([Notice("no-profile", message)])
            return None

    def _observers(
        self, job: Job, database: DatabaseReader, host: Machine | None
    ) -> list[Observer]:
        if job.profiled or job.environment().get("BENCHDASH_ACTIVITY", "").lower() == "no":
            return []
        observers: list[Observer] = []
        if host and database.pid:
            if self._boot not in self._events:
                self._events[self._boot] = perf.countable_events(host)
            if events := self._events[self._boot]:
                observers.append(perf.EventCounter(host, database.pid, events))
        waits = database.wait_sampler(job.threads or job.command.stated_clients)
        return [*observers, waits] if waits else observers

    def _meta(self, job: Job, snapshots: HostSnapshots, redactor: Redactor) -> dict[str, Any]:
        self._boot = snapshot.boot_id(snapshots.snapshot) if snapshots.snapshot else self._boot
        batch = f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{os.urandom(3).hex()}"
        labels = dict(job.labels)
        meta: dict[str, Any] = {
            "execution_id": str(uuid.uuid4()),
            "experiment": labels.pop("experiment", job.experiment),
            "batch": labels.pop("batch", self._batches.setdefault(self._boot, batch)),
            "repetition": job.repetition,
            "started_at": timestamp(time.time()),
            "command": redactor.command(job.command.argv),
            "exit_status": None,
            "labels": labels,
        }
        captured = snapshots.snapshot["files"] if snapshots.snapshot else {}
        if host := labels.get("host") or captured.get("/proc/sys/kernel/hostname", "").strip():
            self.observed["host"] = host
        self.observed["batches"] = sorted({*self.observed.get("batches", ()), meta["batch"]})
        if job.threads:
            meta["threads"] = job.threads
        if job.timed:
            meta["workload"] = _default_workload(Command(tuple(meta["command"])))
        return meta

    def _warn(self, notices: list[Notice]) -> None:
        for notice in notices:
            if notice.code not in self._warned:
                self._warned.add(notice.code)
                messages.warn(notice.message)


def _result(job: Job, ended: ProcessResult) -> dict[str, Any]:
    result: dict[str, Any] = {
        "started_at": timestamp(ended.started_at),
        "finished_at": timestamp(ended.started_at + ended.elapsed_s),
        "exit_status": ended.exit_status,
    }
    if ended.interruption:
        result.update(interrupted=True, exit_status=None)
    if job.timed:
        result["elapsed_s"] = round(ended.elapsed_s, 6)
    return result


def _read_final_counters(
    database: DatabaseReader, entry: Entry, redactor: Redactor
) -> Notice | None:
    try:
        database.finish()
    except MachineError as error:
        return _database_notice("status counters", error, redactor)
    files.write_json(entry.part("db"), database.part)
    return None


def _database_notice(what: str, error: MachineError, redactor: Redactor) -> Notice:
    return Notice(
        "no-database-facts",
        f"The database's {what} could not be read ({redactor.text(str(error))}). The run still "
        "counts. Say how to connect with --db URL, or turn this off with --db none.",
    )


def _default_workload(command: Command) -> str:
    """The query or script that a timed command runs, so that two of them are never pooled."""
    words = command.arguments
    if command.tool in ("mysql", "psql"):
        for before, word in zip(("", *words), words):
            name, _, value = word.partition("=")
            if before in ("-e", "-c", "-f", "--execute", "--command", "--file"):
                return " ".join(word.split())[:200]
            if name in ("--execute", "--command", "--file") and value:
                return " ".join(value.split())[:200]
    return os.path.basename(command.argv[command.position])


#: How much output a power cut can cost. Syncing more often would disturb the disk under test.
_CHECKPOINT_S = 10
#: The result of a timed command is its time. Storing every row of a query would add to that.
_TIMED_OUTPUT_BYTES = 256 * 1024


class OutputWriter:
    """Runs a job, and writes its output, samples and logs to the spool entry as they come."""

    def __init__(
        self,
        entry: Entry,
        output: BinaryIO,
        redactor: Redactor,
        sampler: Sampler | None,
        logs: HammerDBLogs | None,
        timed: bool,
    ) -> None:
        self._entry = entry
        self._output = output
        self._redactor = redactor
        self._sampler = sampler
        self._logs = logs
        self._bytes_left = _TIMED_OUTPUT_BYTES if timed else float("inf")
        self._saved_at = time.monotonic()
        #: What the observers saw.
        self.observed: dict[str, Any] = {}

    def run(self, job: Job, observers: Sequence[Observer] = ()) -> ProcessResult:
        sampler = self._sampler

        def start() -> None:
            for observer in (*observers, *filter(None, [sampler])):
                observer.start()

        if sampler:
            sampler.sample()
        try:
            ended = execute(
                job.command.argv,
                job.environment(),
                job.directory,
                self._write,
                on_start=start,
                on_tick=self._save_when_due,
            )
        finally:
            for observer in observers:
                observer.interrupt()
            if sampler:
                sampler.stop()
            for observer in observers:
                self.observed.update(observer.stop())
        self._keep(
            self._redactor.drain() if self._bytes_left > 0 else b"\n[further output not kept]\n"
        )
        self._save()
        return ended

    def _write(self, block: bytes) -> None:
        if self._bytes_left > 0:
            self._bytes_left -= len(block)
            self._keep(self._redactor.feed(block))

    def _keep(self, content: bytes) -> None:
        self._output.write(content)
        messages.show(content)

    def _save_when_due(self) -> None:
        if time.monotonic() - self._saved_at >= _CHECKPOINT_S:
            self._save()

    def _save(self) -> None:
        os.fsync(self._output.fileno())
        if self._sampler:
            files.write_json(self._entry.part("samples"), self._sampler.part())
        for name, added in self._logs.additions() if self._logs else ():
            files.write_durably(self._entry.part(f"log.{name}"), self._redactor.content(added))
        self._saved_at = time.monotonic()
