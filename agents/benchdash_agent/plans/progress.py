"""How far a plan has got. It is kept in the spool, so that the plan can go on after any stop."""

from __future__ import annotations

import hashlib
import json
import os
import re
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

from benchdash_agent import files
from benchdash_agent.messages import AgentError
from benchdash_agent.plans.schedule import Stage
from benchdash_agent.spool import Spool, Unreadable

FORMAT = 1


@dataclass
class PlanState:
    file: str
    experiment: str
    #: Names this execution's folder of receipts.
    id: str
    format: int = FORMAT
    total: int = 0
    #: A digest of what each workload and variant measures, to notice an edited plan.
    definitions: dict[str, str] = field(default_factory=dict)
    #: Set-ups that await their tear-down: {level: {"scope", "step", "ready"}}.
    open: dict[str, dict[str, Any]] = field(default_factory=dict)
    #: The visit that a reboot was asked for: {"visit", "left_boot", "boot", "wrong"}.
    reboot: dict[str, Any] = field(default_factory=dict)
    #: Seconds taken and runs made, by workload.
    pace: dict[str, list[float]] = field(default_factory=dict)
    link: str = ""
    #: The repetitions that looks and --more have added.
    stages: list[Stage] = field(default_factory=list)
    #: The last look's verdicts by cell, and how many runs had then ended and how many failed.
    verdicts: dict[str, str] = field(default_factory=dict)
    looked_at: list[int] = field(default_factory=list)
    #: Whether release 0.1.0, which knew no such field, made the `definitions`.
    has_old_definitions: bool = True

    def seconds_a_run(self) -> dict[str, float]:
        return {name: total / count for name, (total, count) in self.pace.items()}


class Progress:
    def __init__(self, spool: Spool, plan_file: Path) -> None:
        self._spool = spool
        self._file = str(plan_file.resolve())
        self._path = (
            spool.plans / f"{hashlib.sha256(os.fsencode(self._file)).hexdigest()[:16]}.json"
        )

    def lock(self) -> BinaryIO:
        self._spool.prepare()
        self._spool.plans.mkdir(exist_ok=True)
        lock = files.try_lock(self._path.with_suffix(".lock"))
        if lock is None:
            raise AgentError(f"Another agent is running {self._file}. Stop it, or let it finish.")
        return lock

    def load(self) -> PlanState | None:
        if not self._path.exists():
            return None
        state = _read(self._path)
        if state is None:
            raise AgentError(
                f"{self._path} is damaged, or was written by a later agent. "
                "Use that agent, or remove the file to start the plan afresh."
            )
        return state

    def fresh(self, name: str, experiment: str | None) -> PlanState:
        unique = f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{os.urandom(2).hex()}"
        stem = re.sub(r"[^\w.-]+", "-", name)
        return PlanState(
            self._file, experiment or f"{stem}-{unique}", unique, has_old_definitions=False
        )

    def save(self, state: PlanState) -> None:
        files.write_json(self._path, asdict(state))

    def is_newer_than_plan(self) -> bool:
        return self._path.stat().st_mtime >= os.stat(self._file).st_mtime

    def has_queued(self, state: PlanState) -> bool:
        for entry in self._spool.entries():
            with suppress(Unreadable):
                if entry.read().get("receipt", "").startswith(f"{state.id}/"):
                    return True
        return False

    def outcomes(self, state: PlanState) -> dict[str, int]:
        """The exit status of every finished step, whether or not its result has been sent."""
        found = {}
        # The queue is read first: an entry leaves its receipt before it leaves the queue.
        for entry in self._spool.entries():
            with suppress(Unreadable):
                record = entry.read()
                execution, _, step = record.get("receipt", "").partition("/")
                ended = record["finished"] and not record["meta"].get("interrupted")
                if execution == state.id and ended:
                    found[step] = record["meta"]["exit_status"]
        for receipt in (self._spool.receipts / state.id).glob("[!.]*"):
            # A step that failed, and was tried again, has succeeded if either attempt did.
            status = json.loads(receipt.read_bytes())["exit_status"]
            found[receipt.name] = status and found.get(receipt.name, status)
        return found


def summaries(spool: Spool) -> list[dict[str, Any]]:
    states = filter(None, map(_read, sorted(spool.plans.glob("[!.]*.json"))))
    return [
        {
            "file": state.file,
            "experiment": state.experiment,
            "done": len(Progress(spool, Path(state.file)).outcomes(state)),
            "total": state.total,
        }
        for state in states
    ]


def _read(path: Path) -> PlanState | None:
    with suppress(ValueError, TypeError):
        state = PlanState(**json.loads(path.read_bytes()))
        return state if state.format == FORMAT else None
    return None
