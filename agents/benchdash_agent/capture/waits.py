"""Samples of what a database's sessions are waiting for, over one connection."""

from __future__ import annotations

import re
import threading
from collections import Counter
from contextlib import suppress
from typing import Any, Iterator

from benchdash_agent.capture.machines import MachineError, Session

_END = "end-of-reply"
#: Neither reads a table, so the server's counters of rows and blocks are left as they are.
_QUERIES = {
    "mysql": "SHOW PROCESSLIST",
    "postgresql": (
        "SELECT 'wait', wait_event_type || ':' || wait_event FROM pg_stat_get_activity(NULL) "
        "WHERE state = 'active' AND wait_event IS NOT NULL AND datid IS NOT NULL "
        "AND backend_type IN ('client backend', 'parallel worker')"
    ),
}
_MYSQL_WAIT = re.compile(r"(?i)waiting for [\w -]{1,60}|commit|user lock")
#: Ten samples a second for five seconds, which a short run needs, and then two.
_QUICK_SAMPLES, _QUICK_S, _SLOW_S = 50, 0.1, 0.5
_LONGEST_REPLY_S = 2


class WaitSampler:
    """`client` is the database's command-line client, reading statements."""

    def __init__(self, client: Session, engine: str) -> None:
        self._client = client
        self._engine = engine
        self._waited_s: dict[str, float] = {}
        self._samples, self._sampled_s = 0, 0.0
        #: What a MySQL server sent to this sampler, which is no cost of the benchmark's.
        self.bytes_sent = 0
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._keep_sampling, daemon=True)
        self._ask("SELECT 1")

    def start(self) -> None:
        self._thread.start()

    def interrupt(self) -> None:
        self._stopping.set()

    def stop(self) -> dict[str, Any]:
        """After `interrupt`."""
        if self._thread.is_alive():
            self._thread.join(_LONGEST_REPLY_S)
        self._client.close()
        if not self._samples:
            return {}
        sessions = {wait: s / self._sampled_s for wait, s in dict(self._waited_s).items()}
        return {"waits": {"samples": self._samples, "sessions": sessions}}

    def _keep_sampling(self) -> None:
        interval_s = _QUICK_S
        with suppress(MachineError):
            while not self._stopping.wait(interval_s):
                for wait, count in Counter(self._waits()).items():
                    self._waited_s[wait] = self._waited_s.get(wait, 0) + count * interval_s
                self._sampled_s += interval_s
                self._samples += 1
                interval_s = _QUICK_S if self._samples < _QUICK_SAMPLES else _SLOW_S
            if self._engine == "mysql":
                rows = self._ask("SHOW SESSION STATUS LIKE 'Bytes_sent'")
                self.bytes_sent = sum(int(row[1]) for row in rows if row[0] == "Bytes_sent")

    def _waits(self) -> Iterator[str]:
        for row in self._ask(_QUERIES[self._engine]):
            if row[0] == "wait":
                yield row[1]
            elif row[4:5] in (["Query"], ["Execute"]) and _MYSQL_WAIT.fullmatch(row[6]):
                yield row[6]

    def _ask(self, query: str) -> list[list[str]]:
        """Both clients end at an error, which raises here."""
        return [line.split("\t") for line in self._client.ask(f"{query}; SELECT '{_END}';", _END)]
