"""A checked plan, and the facts that its variants expect of the database's host."""

from __future__ import annotations

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, Mapping, Sequence

from benchdash_agent.capture.snapshot import Snapshot
from benchdash_agent.hosts import DatabaseLocation
from benchdash_agent.messages import AgentError, Notice, did_you_mean
from benchdash_agent.server import Server, ServerError

MANUAL_REBOOT = "manual"
#: With `repeat = until-decided`, the repetitions that every cell gets.
FIRST_LOOK = 3
#: Runs with this label, as `yes`, are compared with an allowance for the repeated looks.
SEQUENTIAL_LABEL = "sequential"


@dataclass(frozen=True)
class Hooks:
    """Shell scripts. Either may be empty."""

    setup: str
    teardown: str


@dataclass(frozen=True)
class Warmup:
    """A run of this many seconds, or this many whole runs, whose results are not kept."""

    seconds: int = 0
    runs: int = 0


@dataclass(frozen=True)
class Workload:
    name: str
    command: tuple[str, ...]
    options: tuple[str, ...]
    labels: Mapping[str, str]
    #: (None,) leaves concurrency to the command.
    threads: tuple[int | None, ...]
    repeat: int
    #: How far `repeat = until-decided` may go; 0 where the number is fixed.
    max_repeat: int
    warmup: Warmup
    timed: bool
    hooks: Hooks
    repetition_hooks: Hooks
    #: Whether each cell gets an extra run under perf.
    profile: bool = False


@dataclass(frozen=True)
class Variant:
    name: str
    options: tuple[str, ...]
    labels: Mapping[str, str]
    variables: Mapping[str, str]
    expectations: tuple[Expectation, ...]
    hooks: Hooks
    #: The script that restarts the database's machine, MANUAL_REBOOT, or '' if none is needed.
    reboot: str
    after_reboot: str

    @property
    def dimensions(self) -> dict[str, str]:
        """The dimensions that this variant's runs are known to have."""
        exact = {
            wanted.key: wanted.exact_value for wanted in self.expectations if wanted.exact_value
        }
        return {**exact, **self.labels}


@dataclass(frozen=True)
class Plan:
    file: Path
    name: str
    options: tuple[str, ...]
    labels: Mapping[str, str]
    location: DatabaseLocation
    hooks: Hooks
    workloads: tuple[Workload, ...]
    variants: tuple[Variant, ...]
    #: The dimensions that tell the variants apart, and the variant that the others are set against.
    by: tuple[str, ...]
    baseline: Variant
    rounds: int
    reboot_timeout_s: int
    #: 0 for none.
    time_limit_s: int

    @property
    def is_sequential(self) -> bool:
        return any(workload.max_repeat for workload in self.workloads)

    @property
    def reboots(self) -> bool:
        return any(variant.reboot for variant in self.variants)


#: These come from the database or the benchmark, so no snapshot can confirm them.
_NOT_OF_THE_HOST = re.compile(
    r"db|db_version|malloc|numa_policy|storage|filesystem|tool|workload|(setting|param|client)\..*"
)


class UnmetExpectation(AgentError):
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


class ExpectationChecker:
    """Checks expectations against the facts that the server derives, once for each snapshot."""

    def __init__(self, server: Server) -> None:
        self._server = server
        self._known: tuple[Snapshot, dict[str, Any]] | None = None

    def check(
        self, variant: str, expected: Sequence[Expectation], snapshot: Snapshot | None
    ) -> Notice | None:
        """Raises if the host is wrong. Gives a notice if that could not be found out."""
        if not expected:
            return None
        try:
            reading = self._read(snapshot)
        except ServerError as error:
            message = f"Could not check that {' '.join(map(str, expected))} holds. {error}"
            return Notice("expectation-unchecked", message)
        facts = reading["facts"]
        for wanted in expected:
            if wanted.key not in facts:
                found = f"its snapshot gives no '{wanted.key}'. {did_you_mean(wanted.key, facts)}"
            elif not wanted.holds_for(facts[wanted.key]):
                evidence = reading["evidence"].get(wanted.key, "")
                found = f"it has {wanted.key}={facts[wanted.key]}. {evidence}"
            else:
                continue
            raise UnmetExpectation(
                f"Variant '{variant}' expects {wanted} of the database's host, but {found.strip()} "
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
