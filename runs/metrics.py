"""The one table of metrics, with their units and directions."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

Direction = Literal["higher", "lower"]

NAME = re.compile(r"[a-z][a-z0-9_.]*")
#: A comparison that names no metric uses the first of these that its runs have.
DEFAULT_ORDER = ("nopm", "qps", "tps", "eps", "elapsed_s")


@dataclass(frozen=True, slots=True)
class Metric:
    name: str
    unit: str
    direction: Direction
    #: A cost per operation, which explains a result rather than being one.
    is_cost: bool = False
    #: The run's overall rate of work, so that an interval at zero is a stall.
    is_throughput: bool = False
    #: If it counts the operations that costs are divided by: over how many seconds.
    operations_period_s: int | None = None


_KNOWN = {
    metric.name: metric
    for metric in (
        Metric("nopm", "new orders/min", "higher", is_throughput=True, operations_period_s=60),
        Metric("qps", "queries/s", "higher", is_throughput=True, operations_period_s=1),
        Metric("tps", "transactions/s", "higher", is_throughput=True, operations_period_s=1),
        Metric("eps", "events/s", "higher", is_throughput=True, operations_period_s=1),
        Metric("tpm", "transactions/min", "higher", is_throughput=True),
        Metric("errors_per_s", "errors/s", "lower"),
        Metric("reconnects_per_s", "reconnects/s", "lower"),
        Metric("reads_per_s", "reads/s", "higher"),
        Metric("writes_per_s", "writes/s", "higher"),
        Metric("fsyncs_per_s", "fsyncs/s", "higher"),
        Metric("ops_per_s", "operations/s", "higher", is_throughput=True),
        Metric("mib_per_s", "MiB/s", "higher", is_throughput=True),
        Metric("read_mib_per_s", "MiB/s", "higher"),
        Metric("write_mib_per_s", "MiB/s", "higher"),
        Metric("elapsed_s", "s", "lower"),
        Metric("geomean_query_s", "s", "lower"),
        Metric("steal_percent", "%", "lower"),
        Metric("db_syscalls_per_op", "per operation", "lower", is_cost=True),
        Metric("db_cycles_per_op", "per operation", "lower", is_cost=True),
        Metric("db_instructions_per_op", "per operation", "lower", is_cost=True),
        Metric("db_dtlb_misses_per_op", "per operation", "lower", is_cost=True),
        Metric("db_itlb_misses_per_op", "per operation", "lower", is_cost=True),
    )
}
THROUGHPUTS = tuple(name for name, metric in _KNOWN.items() if metric.is_throughput)
#: The metrics that are operations per second as they stand, the preferred one first.
OPERATION_RATES = tuple(name for name, metric in _KNOWN.items() if metric.operations_period_s == 1)

#: Families of names: the pattern, the unit, and whether they are costs. Lower is better in all.
_FAMILIES = (
    (re.compile(r"latency_(min|avg|max|stddev|p\d+(_\d+)?)_ms"), "ms", False),
    (re.compile(r"procedure\.[a-z0-9_]+\.(min|avg|max|p\d+)_ms"), "ms", False),
    (re.compile(r"query_\d+_s"), "s", False),
    (re.compile(r"[a-z0-9_.]+_us_per_op"), "µs/operation", True),
    (re.compile(r"[a-z0-9_.]+_bytes_per_op"), "bytes/operation", True),
    (re.compile(r"[a-z0-9_.]+_per_op"), "per operation", True),
)


def describe(name: str, declared: Mapping[str, Direction] | None = None) -> Metric | None:
    """The metric of that name: a built-in one, one that the project `declared`, or None."""
    if name in _KNOWN:
        return _KNOWN[name]
    if declared and name in declared:
        return Metric(name, "", declared[name])
    for pattern, unit, is_cost in _FAMILIES:
        if pattern.fullmatch(name):
            return Metric(name, unit, "lower", is_cost)
    return None


def headline(names: "set[str] | Mapping[str, object] | tuple[str, ...]") -> str | None:
    """The metric that best stands for runs which have these."""
    return next((name for name in (*DEFAULT_ORDER, *_KNOWN, *sorted(names)) if name in names), None)


def operations_per_second(values: Mapping[str, float]) -> float | None:
    """The rate by which a run's costs are divided. A run that has only a time is one operation."""
    for name in (*OPERATION_RATES, *THROUGHPUTS):
        if values.get(name) and (period := _KNOWN[name].operations_period_s):
            return values[name] * (1 / period)
    return 1 / values["elapsed_s"] if values.get("elapsed_s") else None
