"""Moves results from the spool to the server."""

from __future__ import annotations

import shlex
import time
from collections import deque
from contextlib import ExitStack, suppress
from itertools import takewhile
from typing import Any, Callable, Mapping

from benchdash_agent.groups import Group
from benchdash_agent.messages import counted, duration, say, warn
from benchdash_agent.server import Refused, Server, ServerError, Unavailable, Unreachable
from benchdash_agent.spool import Entry, Spool, Unreadable
from benchdash_agent.uploading import PROFILED, check_uploads, report, upload
from benchdash_agent.values import timestamp

#: Between runs, a server that has stopped answering is given up on sooner than by `flush`.
BETWEEN_RUNS_TIMEOUT_S = 30
_FIRST_PAUSE_S = 0.5
_LONGEST_PAUSE_S = 60
#: If Retry-After is longer than this, `flush` ends and leaves the results queued.
_LONGEST_RETRY_AFTER_S = 600
#: A server that is slow to fail may take no more than a tenth of a sweep's time.
_BACKOFF_PER_SECOND_LOST = 10
#: Of the entries that have failed alone before, an attempt stops after this many fail again.
_MOST_REPEATED_FAILURES = 3
#: Enough to keep two of the server's processes busy while the agent reads and removes entries.
_GROUPS_AT_ONCE = 3
_TAKES_NO_PROFILES = "This run is for a profile, which needs a server of release 0.2.0 or later."


def describe(record: Mapping[str, Any]) -> str:
    """A short description of an entry, for messages."""
    meta = record["meta"]
    if not meta.get("command"):
        return str(record["filename"])
    command = shlex.join(meta["command"])
    details = [f"{key}={value}" for key, value in meta.get("labels", {}).items()]
    details += [f"{key}={meta[key]}" for key in ("threads", "repetition") if meta.get(key)]
    return " ".join([command if len(command) <= 40 else command[:37] + "...", *details])


class Uploader:
    """Uploads the queued entries, and backs off after failures.

    When an upload fails, an empty dry run shows whether every upload would. If not, the entry
    has failed alone: the others are sent, and from then on they go before it.

    Once the server has taken one entry, those after it go in groups. Whatever a group does not
    deliver is then sent alone, which finds the reason.
    """

    def __init__(self, spool: Spool, server: Server, *, retarget: bool = False) -> None:
        self.spool = spool
        self.server = server
        self.sent = 0
        self.refused = 0
        #: By an entry's name, what takes the server's receipt for it in place of `report`.
        self.receivers: dict[str, Callable[[Mapping[str, Any]], None]] = {}
        self._retarget = retarget
        self._takes_groups = True
        self._waiting = 0
        #: Projects to skip for the rest of an attempt. None stands for all.
        self._skipped_projects: set[str | None] = set()
        self._problems: dict[str, None] = {}
        self._worth_retrying = False
        self._asked_to_wait_until = 0.0
        self._next_repeat_at = 0.0
        self._backoff_until = 0.0

    def send_unless_backing_off(self) -> None:
        """One attempt, for the gap between two runs, unless an earlier one failed recently."""
        if time.monotonic() >= max(self._backoff_until, self._asked_to_wait_until):
            self._attempt(repeats=0)

    def flush(self, retries: int = 0) -> bool:
        """Send everything, and say what is left. True if nothing is."""
        failures = 0
        while True:
            asked = self._asked_to_wait_until - time.monotonic()
            if asked <= 0:
                done_before = self.sent + self.refused
                self._attempt(repeats=_MOST_REPEATED_FAILURES)
                failures = 1 if self.sent + self.refused > done_before else failures + 1
                asked = max(self._asked_to_wait_until, self._next_repeat_at) - time.monotonic()
            elif not retries:
                self._waiting = len(self.spool.entries())
            if not (retries and self._worth_retrying) or failures > retries:
                break
            if asked > _LONGEST_RETRY_AFTER_S:
                longest = duration(_LONGEST_RETRY_AFTER_S)
                self._problems[f"The server asks for a pause of more than {longest}."] = None
                break
            pause = max(asked, min(_FIRST_PAUSE_S * 2 ** min(failures - 1, 10), _LONGEST_PAUSE_S))
            say(f"{' '.join(self._problems)} Trying again in {pause:.1f} s.")
            time.sleep(pause)
        if self._waiting:
            for problem in self._problems:
                warn(problem)
            say(
                f"{counted(self._waiting, 'result')} waiting in {self.spool.path}. "
                f"Send with: {self.server.config.command_line('flush')}"
            )
        return not self._waiting

    def _attempt(self, repeats: int) -> None:
        self._waiting, self._problems, self._worth_retrying = 0, {}, False
        self._skipped_projects = set()
        self.spool.remove_abandoned()
        entries = [(_failed_alone_at(entry), entry) for entry in self.spool.entries()]
        queue = deque(sorted(entries, key=lambda pair: pair[0]))
        while queue:
            failed_at, entry = queue.popleft()
            sent_before = self.sent
            if None in self._skipped_projects or (failed_at and not repeats):
                self._waiting += 1
                continue
            with entry:
                try:
                    if entry.claim() and not self._deliver(entry):
                        self._waiting += 1
                        if failed_at and _failed_alone_at(entry) != failed_at:
                            repeats -= 1
                except Unreadable as problem:
                    self._problems[problem.explain(self.server.config)] = None
                    self._waiting += 1
                except OSError as error:
                    self._problems[str(error)] = None
                    self._waiting += 1
            if self._takes_groups and self.sent > sent_before:
                self._deliver_groups(queue)

    def _deliver_groups(self, queue: deque[tuple[str, Entry]]) -> None:
        """Sends the start of the queue in groups, until one leaves an entry there."""
        under_way: deque[Group] = deque()
        left: list[Entry] = []
        with ExitStack() as claims:
            while True:
                unfailed = (entry for _, entry in takewhile(lambda item: not item[0], queue))
                group = claims.enter_context(Group(unfailed, self._project_of))
                # Runs that tell their start may overtake each other. Anything else keeps its order.
                may_overlap = all(one.has_start_times for one in (group, *under_way))
                while len(under_way) >= (_GROUPS_AT_ONCE if may_overlap else 1):
                    left += self._settle(under_way.popleft())
                if left or len(group.members) < 2 or group.project in self._skipped_projects:
                    break
                for _ in group.members:
                    queue.popleft()
                group.send(self.server)
                under_way.append(group)
            for group in under_way:
                left += self._settle(group)
        queue.extendleft(("", entry) for entry in reversed(left))

    def _settle(self, group: Group) -> list[Entry]:
        """Waits for the reply, and returns the members that are not stored."""
        receipts, error = group.reply()
        if error and (isinstance(error, Unreachable) or error.retry_after):
            self._postpone_all(group.members[0][0], group.project, error)
        elif not any(receipts):
            # Release 0.1.0 has no such route, and a proxy may refuse the request's size.
            self._takes_groups = False
        left = []
        with group:
            for (entry, record), receipt in zip(group.members, receipts):
                if not receipt:
                    left.append(entry)
                    continue
                try:
                    self._delivered(entry, record, record["meta"], receipt)
                except OSError as problem:
                    self._problems[str(problem)] = None
                    self._waiting += 1
        return left

    def _project_of(self, record: Mapping[str, Any]) -> str:
        config = self.server.config
        return config.project if self._retarget else record["project"] or config.project

    def _deliver(self, entry: Entry) -> bool:
        """True if the entry left the queue."""
        config, record = self.server.config, entry.read()
        project = self._project_of(record)
        if not (config.url and config.token and project):
            self._problems[config.missing()] = None
            return False
        if project in self._skipped_projects:
            return False
        meta = record["meta"]
        parts = {path.name: path for path in entry.parts()}
        if "file" not in parts:
            raise Unreadable(f"{entry.part('file')} is missing. Copy the whole entry again.")
        if not record["finished"]:
            last_output = timestamp(parts["file"].stat().st_mtime)
            finished_at = max(last_output, meta.get("started_at") or "")
            meta = {**meta, "interrupted": True, "exit_status": None, "finished_at": finished_at}

        began = time.monotonic()
        try:
            reply = upload(self.server, project, meta, parts, record["filename"], record["query"])
        except Refused as refusal:
            if list(PROFILED) in record["query"] and refusal.code == "unknown-parameter":
                self._set_aside(entry, refusal, _TAKES_NO_PROFILES)
                # No result is missing, so this must not fail a sweep.
                self.refused -= 1
            else:
                self._set_aside(entry, refusal, str(refusal))
            return True
        except ServerError as error:
            if problem := self._problem_for_all(entry, project, error):
                self._postpone_all(entry, project, problem)
            elif isinstance(error, Unavailable) or error.status < 400:
                self._postpone_one(entry, error)
            else:
                self._set_aside(entry, error, _reason_alone(error))
                return True
            now = time.monotonic()
            self._backoff_until = now + (now - began) * _BACKOFF_PER_SECOND_LOST
            return False
        self._delivered(entry, record, meta, reply)
        return True

    def _delivered(
        self,
        entry: Entry,
        record: Mapping[str, Any],
        meta: Mapping[str, Any],
        reply: Mapping[str, Any],
    ) -> None:
        entry.write_receipt(record)
        entry.remove()
        self.sent += 1
        name = describe(record) + (" (interrupted)" if meta.get("interrupted") else "")
        if receiver := self.receivers.get(entry.path.name):
            receiver(reply)
        else:
            report(name, reply, known=meta.get("warnings", ()))

    def _problem_for_all(
        self, entry: Entry, project: str, error: ServerError
    ) -> ServerError | None:
        """What would stop any upload to the project, or None if this entry failed alone."""
        is_bad_token = error.status == 401 and error.code
        # The first Retry-After that an entry gets applies to all entries; a second is checked.
        is_first_pause = (error.retry_after or error.status == 429) and not entry.last_failure()
        if isinstance(error, Unreachable) or is_bad_token or is_first_pause:
            return error
        try:
            check_uploads(self.server, project)
        except ServerError as problem:
            return error if error.retry_after else problem
        return None

    def _postpone_all(self, entry: Entry, project: str, error: ServerError) -> None:
        config = self.server.config
        self._problems[str(error)] = None
        with suppress(OSError):
            entry.record_failure(error.status, error.code, str(error))
        if isinstance(error, Unavailable):
            self._worth_retrying = True
            self._asked_to_wait_until = time.monotonic() + error.retry_after
            self._skipped_projects.add(None)
            return
        self._skipped_projects.add(project)
        if project != config.project and config.project:
            retarget = config.command_line("flush", "--retarget")
            self._problems[
                f"Some results were made for project '{project}'. "
                f"To send them to '{config.project}' instead, use: {retarget}"
            ] = None

    def _postpone_one(self, entry: Entry, error: ServerError) -> None:
        reason = _reason_alone(error)
        self._problems[f"{describe(entry.read())}: not delivered. {reason}"] = None
        if isinstance(error, Unavailable):
            self._worth_retrying = True
            # The pause is for this entry, so it delays only the retries of `flush`.
            self._next_repeat_at = max(self._next_repeat_at, time.monotonic() + error.retry_after)
        with suppress(OSError):
            entry.record_failure(error.status, error.code, reason, alone=True)

    def _set_aside(self, entry: Entry, error: ServerError, reason: str) -> None:
        name = describe(record := entry.read())
        entry.write_receipt(record)
        entry.set_aside(error.status, error.code, reason)
        self.refused += 1
        again = self.server.config.command_line("flush", "--refused")
        warn(f"{name}: refused. {reason} It is kept in {entry.path}. Send it again with: {again}")


def _failed_alone_at(entry: Entry) -> str:
    failure = entry.last_failure()
    return failure.at if failure and failure.alone else ""


def _reason_alone(error: ServerError) -> str:
    if error.code:
        return str(error)
    answer = f"The answer was HTTP {error.status}." if error.status else str(error)
    return f"{answer} Other uploads get through: see the log of the server or its proxy."
