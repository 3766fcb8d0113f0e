"""The facts and observations derived from an agent's captures, and what their readers share."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from runs.problems import Notice


@dataclass(frozen=True, slots=True)
class Fact:
    value: str
    #: What decided it, in a sentence that names the file or the query.
    evidence: str


@dataclass(frozen=True, slots=True)
class HostFacts:
    facts: Mapping[str, Fact]
    captured_at: datetime | None = None
    booted_at: datetime | None = None
    boot_id: str = ""
    warnings: Sequence[Notice] = ()


@dataclass(frozen=True, slots=True)
class Observation:
    """What was seen of the database and its machine while one run was in progress."""

    facts: Mapping[str, Fact] = field(default_factory=dict)
    #: Costs per operation, and steal time.
    metrics: Mapping[str, float] = field(default_factory=dict)
    #: How far each of the server's status counters moved.
    counters: Mapping[str, float] = field(default_factory=dict)
    #: The machine's load over time: `seconds`, and columns of the same length.
    series: Mapping[str, Sequence[float | None]] = field(default_factory=dict)
    warnings: Sequence[Notice] = ()


FORMAT = 1


def read_part(name: str, part: Any, read: Callable[[], Observation]) -> Observation:
    """Call `read`, turning a part that is malformed, or newer than this release, into a warning."""
    if isinstance(part, Mapping) and part.get("format") != FORMAT:
        cause = f"is not in format {FORMAT}, the one this server reads"
    else:
        try:
            return read()
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
            cause = "is malformed"
    message = (
        f"The upload's '{name}' part {cause}, so it was kept but not read. "
        "Use the agent that this server offers at /agent.pyz."
    )
    return Observation(warnings=[Notice(f"unreadable-{name}", message)])


def number(value: Any) -> float:
    result = float(value)
    if not math.isfinite(result):
        raise ValueError(f"{value!r} is not finite")
    return result


def per_operation(
    totals: Mapping[str, float], operations_per_s: float | None, seconds: float | None
) -> dict[str, float]:
    """Each total over `seconds` as a cost per operation, named `<total>_per_op`."""
    if min(totals.values(), default=0) < 0:
        raise ValueError("a total is negative")
    operations = (operations_per_s or 0) * (seconds or 0)
    if not 0 < operations < math.inf:
        return {}
    return {f"{name}_per_op": number(total / operations) for name, total in totals.items()}
