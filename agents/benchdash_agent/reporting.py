"""Tells the server how far an experiment has got. A thread sends, so no run waits for it."""

from __future__ import annotations

import os
import shlex
import signal
import socket
import threading
import time
from typing import Any, Sequence

from benchdash_agent.config import Config
from benchdash_agent.execution import STOP_SIGNALS, Job
from benchdash_agent.hosts import DatabaseLocation, Hosts
from benchdash_agent.messages import AgentError
from benchdash_agent.redaction import Redactor
from benchdash_agent.server import Server, ServerError
from benchdash_agent.target import is_this_machine
from benchdash_agent.values import timestamp

_INTERVAL_S = 30
_REPLY_TIMEOUT_S = 10
#: The longest wait for the report of an end or a reboot, after which the agent may be gone.
_LAST_REPORT_S = 3
#: The server's limits.
_LONGEST_TEXT, _LONGEST_PART, _MOST_PARTS = 2000, 10_000, 200


class Reporter:
    """A context manager, which reports an error or a signal that leaves it as `stopped`.

    `experiment` has the fields that never change. Nothing is sent before the first `update`.
    """

    def __init__(
        self,
        config: Config,
        redactor: Redactor,
        plan: Sequence[tuple[str, str]],
        question: dict[str, Any],
        **experiment: Any,
    ) -> None:
        #: The experiment's page, once the server has named it.
        self.url = ""
        self._server = Server(config, _REPLY_TIMEOUT_S)
        self._redactor = redactor
        self._interval_s = _interval_s()
        self._is_on = bool(self._interval_s) and not config.missing()
        parts = [{"title": t[:500], "text": text[:_LONGEST_PART]} for t, text in plan[:_MOST_PARTS]]
        self._description = {"plan": parts, "question": question}
        self._needs_plan = True
        self._is_failing = False
        self._fields = {"process": os.urandom(8).hex(), "state": "running", **experiment}
        self._ends_at: float | None = None
        self._updates = self._updates_tried = self._sequence = 0
        self._changed = threading.Condition()

    def __enter__(self) -> Reporter:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if not self._updates:
            return
        if isinstance(error, (AgentError, OSError)):
            self.announce("stopped", reason=self._redactor.text(str(error)))
        elif error and self._fields["state"] == "running":  # A reboot sends a signal too.
            is_signal = isinstance(error, KeyboardInterrupt)
            self.announce("stopped", reason="It was told to stop." if is_signal else "It crashed.")
        with self._changed:
            self._is_on = False
            self._changed.notify_all()

    def update(self, **fields: Any) -> None:
        """Returns at once. `seconds_left` then counts down by itself."""
        with self._changed:
            if "seconds_left" in fields:
                left_s = fields.pop("seconds_left")
                self._ends_at = None if left_s is None else time.monotonic() + left_s
            self._fields.update(fields)
            self._updates += 1
            if self._is_on and self._updates == 1:
                threading.Thread(target=self._send_until_ended, daemon=True).start()
            self._changed.notify_all()

    def note(self, **fields: Any) -> None:
        """For the next report, whenever that is."""
        with self._changed:
            self._fields.update(fields)

    def announce(self, state: str, **fields: Any) -> None:
        """Waits briefly for the report to go out. Call it only while nothing is measured."""
        self.update(state=state, **fields)
        with self._changed:
            self._changed.wait_for(
                lambda: not self._is_on or self._updates_tried == self._updates, _LAST_REPORT_S
            )

    def _send_until_ended(self) -> None:
        signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
        while True:
            with self._changed:
                self._changed.wait_for(self._is_due, self._interval_s)
                if not self._is_on:
                    return
                updates, report = self._updates, self._report()
            self._send(report)
            with self._changed:
                self._updates_tried = updates
                self._changed.notify_all()

    def _is_due(self) -> bool:
        # A server that is failing is asked once an interval, not after every run.
        is_held_back = self._is_failing and self._fields["state"] == "running"
        return not self._is_on or (self._updates_tried != self._updates and not is_held_back)

    def _report(self) -> dict[str, Any]:
        self._sequence += 1
        left_s = self._ends_at and max(0, round(self._ends_at - time.monotonic()))
        return {
            **{k: v[:_LONGEST_TEXT] if isinstance(v, str) else v for k, v in self._fields.items()},
            **(self._description if self._needs_plan else {}),
            "sequence": self._sequence,
            "interval_s": self._interval_s,
            "seconds_left": left_s,
        }

    def _send(self, report: dict[str, Any]) -> None:
        try:
            reply = self._server.post(
                self._server.project_path("experiments"), report, {"needs_plan": bool}
            )
        except ServerError as error:
            self._is_failing = True
            # A server without this route, or a token that it will never take.
            if error.code and error.status in (401, 403, 404, 405):
                self._is_on = False
        else:
            self._is_failing, self._needs_plan = False, reply["needs_plan"]
            self.url = str(reply.get("url") or self.url)


def sweep_reporter(
    jobs: Sequence[Job], config: Config, hosts: Hosts, location: DatabaseLocation
) -> Reporter:
    """For `run`. Without an experiment's name it goes by its command, and its runs by batch."""
    job = jobs[0]
    redactor = redactor_for(job, config, hosts)
    argv = redactor.command(job.command.argv)
    words = [os.path.basename(w) for w in argv[job.command.position :] if not w.startswith("-")]
    labels = [f"{key}={value}" for key, value in job.labels.items() if key != "experiment"]
    threads = ", ".join(dict.fromkeys(str(one.threads) for one in jobs if one.threads))
    parts = [("Command", shlex.join(argv)), ("Threads", threads), ("Labels", " ".join(labels))]
    return Reporter(
        config,
        redactor,
        [(title, text) for title, text in parts if text],
        {},
        id=os.urandom(16).hex(),
        name=job.labels.get("experiment") or " ".join([*words[:2], *labels])[:200],
        is_named=bool(job.labels.get("experiment")),
        host=likely_host(job, location),
        total=len(jobs),
        started_at=timestamp(time.time()),
    )


def redactor_for(job: Job, config: Config, hosts: Hosts) -> Redactor:
    connection = hosts.connection(job.target(), job.environment())
    return job.redactor(config.token, connection.password if connection else "")


def likely_host(job: Job, location: DatabaseLocation) -> str:
    """The database's host, as far as that is known before a run has taken its snapshot."""
    address = location.db_host.rpartition("@")[2] or job.target().host
    is_here = location.local or (not location.db_host and is_this_machine(address))
    return job.labels.get("host") or (socket.gethostname() if is_here else address)


def _interval_s() -> float:
    text = os.environ.get("BENCHDASH_REPORT_SECONDS", "").strip()
    try:
        seconds = float(text or _INTERVAL_S)
    except ValueError:
        seconds = -1
    if seconds and not 0.1 <= seconds <= 86_400:
        raise AgentError("BENCHDASH_REPORT_SECONDS is from 0.1 to 86400, or 0 for no reports.")
    return seconds
