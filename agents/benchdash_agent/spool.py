"""The directory where results wait for the server. docs/agent.md describes its stored format.

Whoever writes or sends an entry holds its lock, so any number of agents can share a spool. An
entry that is unfinished and unlocked was left by an agent that died.
"""

from __future__ import annotations

import json
import os
import re
import shutil
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO, Mapping, NamedTuple, Sequence

from benchdash_agent import files
from benchdash_agent.config import Config
from benchdash_agent.messages import AgentError
from benchdash_agent.values import has_shape, timestamp

FORMAT = 1
_RECORD = {"project": str, "filename": str, "query": [[str]], "finished": bool, "meta": dict}
_RECEIPT = re.compile(r"[\w-]+/[\w-]+")
#: No live agent takes this long to create or remove an entry.
_ABANDONED_AFTER_S = 24 * 3600


class Unreadable(Exception):
    """An entry that is damaged, or that a later release wrote. It stays where it is."""

    def __init__(self, message: str, *remedy: str) -> None:
        super().__init__(message)
        self._remedy = remedy

    def explain(self, config: Config) -> str:
        """The message, and the command that it leads up to."""
        return f"{self} {config.command_line(*self._remedy)}" if self._remedy else str(self)


class Failure(NamedTuple):
    """Why an entry was not delivered when it was last sent."""

    message: str
    at: str
    #: The server was taking other uploads at the time.
    alone: bool


class Entry:
    def __init__(self, spool: Spool, path: Path) -> None:
        self.spool = spool
        self.path = path
        self._lock: BinaryIO | None = None

    def __enter__(self) -> Entry:
        return self

    def __exit__(self, *_: object) -> None:
        if self._lock:
            self._lock.close()
            self._lock = None

    def claim(self) -> bool:
        """Lock the entry until the `with` block ends. False if another agent has or had it."""
        with suppress(FileNotFoundError):
            self._lock = files.try_lock(self.path / "lock")
        return self._lock is not None and self.path.is_dir()

    def read(self) -> dict[str, Any]:
        try:
            record = json.loads((self.path / "entry.json").read_bytes())
            if record["format"] != FORMAT:
                raise Unreadable(f"{self.path} was written by a later agent. Flush it with that.")
            if has_shape(record, _RECORD) and all(len(pair) == 2 for pair in record["query"]):
                return record
        except (OSError, ValueError, LookupError, TypeError):
            pass
        raise Unreadable(
            f"{self.path}/entry.json is damaged. Remove the entry after sending its output with:",
            "push",
            str(self.part("file")),
        )

    def part(self, name: str) -> Path:
        return self.path / "parts" / name

    def parts(self) -> list[Path]:
        return _visible(self.path / "parts")

    def read_parts(self, most_bytes: int) -> dict[str, bytes]:
        """Every part by name, or none if together they are larger than that."""
        paths = self.parts()
        if sum(path.stat().st_size for path in paths) > most_bytes:
            return {}
        return {path.name: path.read_bytes() for path in paths}

    def finish(self, meta: Mapping[str, Any]) -> None:
        record = self.read()
        record.update(finished=True, meta={**record["meta"], **meta})
        files.write_json(self.path / "entry.json", record)

    def write_receipt(self, record: Mapping[str, Any]) -> None:
        """Record the exit status for the run's plan, before the entry leaves the queue."""
        if record["finished"] and not record["meta"].get("interrupted"):
            self.spool.write_receipt(record.get("receipt", ""), record["meta"].get("exit_status"))

    def remove(self) -> None:
        # Renamed first, so that a crash cannot leave half an entry in the queue.
        hidden = self.path.with_name(f".sent-{self.path.name}")
        self.path.rename(hidden)
        shutil.rmtree(hidden, ignore_errors=True)

    def record_failure(self, status: int, code: str, message: str, *, alone: bool = False) -> None:
        reason = {"status": status, "code": code, "message": message, "at": timestamp(time.time())}
        files.write_json(self.path / "reason.json", {**reason, "alone": alone})

    def last_failure(self) -> Failure | None:
        try:
            reason = json.loads((self.path / "reason.json").read_bytes())
            return Failure(str(reason["message"]), str(reason["at"]), bool(reason.get("alone")))
        except (OSError, ValueError, LookupError, TypeError):
            return None

    def set_aside(self, status: int, code: str, message: str) -> None:
        self.record_failure(status, code, message)
        self.move_to(self.spool.refused)

    def reason(self) -> str:
        failure = self.last_failure()
        return failure.message if failure else "The reason was not kept."

    def move_to(self, folder: Path) -> None:
        folder.mkdir(mode=0o700, exist_ok=True)
        target = folder / self.path.name
        # Spools that were copied into one another can hold the same entry twice.
        while target.exists():
            target = target.with_name(f"{target.name}-again")
        files.move_durably(self.path, target)
        self.path = target


class Spool:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.queue = path / "queue"
        self.refused = path / "refused"
        self.receipts = path / "receipts"
        self.plans = path / "plans"

    def prepare(self) -> None:
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.queue.mkdir(mode=0o700, exist_ok=True)
        except OSError as error:
            raise AgentError(
                f"Cannot write to the spool {self.path}: {error.strerror}. "
                "Choose another directory with --spool or BENCHDASH_SPOOL."
            ) from None

    def write_receipt(self, name: str, exit_status: int | None) -> None:
        if _RECEIPT.fullmatch(name):
            path = self.receipts / name
            path.parent.mkdir(parents=True, exist_ok=True)
            # A failure that is sent late must not undo the success of a second try.
            if not path.exists() or exit_status == 0:
                files.write_json(path, {"exit_status": exit_status})

    def create(
        self,
        project: str,
        meta: Mapping[str, Any],
        parts: Mapping[str, bytes],
        *,
        finished: bool,
        filename: str = "output.log",
        query: Sequence[tuple[str, str]] = (),
        receipt: str = "",
    ) -> Entry:
        """A new entry, already claimed."""
        self.prepare()
        name = f"{re.sub('[-:.]', '', timestamp(time.time()))}-{os.urandom(4).hex()}"
        entry = Entry(self, self.queue / f".new-{name}")
        (entry.path / "parts").mkdir(parents=True)
        entry.claim()
        for part, content in parts.items():
            files.write_durably(entry.part(part), content)
        record = {
            "format": FORMAT,
            "project": project,
            "filename": filename,
            "query": query,
            "receipt": receipt,
            "finished": finished,
            "meta": {"format": 1, **meta},
        }
        files.write_json(entry.path / "entry.json", record)
        files.move_durably(entry.path, self.queue / name)
        entry.path = self.queue / name
        return entry

    def entries(self, folder: Path | None = None) -> list[Entry]:
        """The entries in the queue, or in another folder, oldest first."""
        return [Entry(self, path) for path in _visible(folder or self.queue) if path.is_dir()]

    def remove_abandoned(self) -> None:
        """Remove what a crash left of entries that had not begun, or that the server has."""
        for path in (*self.queue.glob(".new-*"), *self.queue.glob(".sent-*")):
            with suppress(OSError):
                if time.time() - path.stat().st_mtime > _ABANDONED_AFTER_S:
                    shutil.rmtree(path)


def _visible(folder: Path) -> list[Path]:
    try:
        return sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    except FileNotFoundError:
        return []
