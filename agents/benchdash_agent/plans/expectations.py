"""A variant's `expect`: facts that the database's host must have before anything is measured."""

from __future__ import annotations

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any, Sequence

from benchdash_agent.capture.snapshot import Snapshot
from benchdash_agent.problems import AgentError, Notice, did_you_mean
from benchdash_agent.server import Server, ServerError

#: These come from the database or the benchmark, so no snapshot can confirm them.
_NOT_OF_THE_HOST = re.compile(
    r"db|db_version|malloc|numa_policy|storage|filesystem|tool|workload|(setting|param|client)\..*"
)


class Unmet(AgentError):
    """The host is not what a variant expects."""


@dataclass(frozen=True)
class Expectation:
    key: str
    #: Any of these will do. `*` stands for any text.
    values: tuple[str, ...]
    negated: bool

    @classmethod
    def parse(cls, text: str, place: str) -> Expectation:
        match = re.fullmatch(r"([a-z][a-z0-9_.]*)(!?)=(.+)", text)
        if not match:
            raise AgentError(
                f"{place}: write '{text}' as FACT=VALUE or FACT!=VALUE, as in pti=off."
            )
        if _NOT_OF_THE_HOST.fullmatch(match[1]):
            raise AgentError(
                f"{place}: '{match[1]}' is not in a host's snapshot, so it cannot be expected. "
                "Check it in the variant's setup, which stops the plan if it fails."
            )
        return cls(match[1], tuple(match[3].split(",")), bool(match[2]))

    def __str__(self) -> str:
        return f"{self.key}{'!' * self.negated}={','.join(self.values)}"

    @property
    def exact_value(self) -> str:
        is_exact = not self.negated and len(self.values) == 1 and "*" not in self.values[0]
        return self.values[0] if is_exact else ""

    def holds_for(self, value: str) -> bool:
        patterns = (re.sub(r"[?[]", r"[\g<0>]", wanted) for wanted in self.values)
        return any(fnmatchcase(value, pattern) for pattern in patterns) != self.negated


class Inspector:
    """Has the server read snapshots, each only once."""

    def __init__(self, server: Server) -> None:
        self._server = server
        self._known: tuple[Snapshot, dict[str, Any]] | None = None

    def check(
        self, variant: str, wishes: Sequence[Expectation], snapshot: Snapshot | None
    ) -> Notice | None:
        """Raises Unmet if the host is wrong. Gives a notice if that could not be found out."""
        if not wishes:
            return None
        try:
            reading = self._read(snapshot)
        except ServerError as error:
            message = f"Could not check that {' '.join(map(str, wishes))} holds. {error}"
            return Notice("expectation-unchecked", message)
        facts = reading["facts"]
        for wish in wishes:
            if wish.key not in facts:
                found = f"its snapshot gives no '{wish.key}'. {did_you_mean(wish.key, facts)}"
            elif not wish.holds_for(facts[wish.key]):
                evidence = reading["evidence"].get(wish.key, "")
                found = f"it has {wish.key}={facts[wish.key]}. {evidence}"
            else:
                continue
            raise Unmet(
                f"Variant '{variant}' expects {wish} of the database's host, but {found.strip()} "
                "Nothing was measured there. Put the host or the plan right, and start it again."
            )
        return None

    def _read(self, snapshot: Snapshot | None) -> dict[str, Any]:
        if snapshot is None:
            raise ServerError("There is no snapshot of the database's host.")
        if missing := self._server.config.missing():
            raise ServerError(missing)
        if self._known is None or self._known[0] is not snapshot:
            path = self._server.project_path("facts")
            reading = self._server.post(path, snapshot, {"facts": dict, "evidence": dict})
            self._known = (snapshot, reading)
        return self._known[1]
