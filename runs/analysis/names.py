"""Metrics and dimensions under the names that people read. One that is not known keeps its key."""

import re

from runs.analysis.document import MetricEntry
from runs.metrics import THROUGHPUTS

_METRICS = dict.fromkeys(THROUGHPUTS, "throughput") | {
    "errors_per_s": "error rate",
    "reconnects_per_s": "reconnect rate",
    "reads_per_s": "read rate",
    "writes_per_s": "write rate",
    "fsyncs_per_s": "fsync rate",
    "read_mib_per_s": "read bandwidth",
    "write_mib_per_s": "write bandwidth",
    "elapsed_s": "elapsed time",
    "geomean_query_s": "mean query time",
    "steal_percent": "stolen CPU time",
    "latency_min_ms": "lowest latency",
    "latency_avg_ms": "mean latency",
    "latency_max_ms": "highest latency",
    "latency_stddev_ms": "spread of latency",
}
_FAMILIES = (
    (re.compile(r"latency_p(\d+)_ms"), r"p\1 latency"),
    (re.compile(r"latency_p(\d+)_(\d+)_ms"), r"p\1.\2 latency"),
    (re.compile(r"query_(\d+)_s"), r"time of query \1"),
    (re.compile(r"procedure\.(\w+)\.(\w+)_ms"), r"\2 time of \1"),
)
_DIMENSIONS = {
    "db": "database",
    "db_version": "database version",
    "tool_version": "tool version",
    "malloc": "allocator",
    "pti": "PTI",
    "pcid": "PCID",
    "invpcid": "INVPCID",
    "smt": "SMT",
    "thp": "transparent huge pages",
    "cpu": "CPU",
    "os": "OS",
    "arch": "architecture",
    "logical_cpus": "logical CPUs",
    "memory_gib": "memory (GiB)",
    "numa_nodes": "NUMA nodes",
    "numa_policy": "NUMA policy",
}


def metric_noun(name: str) -> str:
    """As it stands inside a sentence: `throughput`, `p95 latency`."""
    for pattern, template in _FAMILIES:
        if match := pattern.fullmatch(name):
            return match.expand(template)
    return _METRICS.get(name, name)


def metric_title(metric: MetricEntry) -> str:
    """`Throughput (queries/s)`."""
    noun = metric_noun(metric["name"])
    title = noun if noun == metric["name"] else noun[0].upper() + noun[1:]
    return f"{title} ({metric['unit']})" if metric["unit"] else title


def dimension_title(key: str) -> str:
    """As it stands inside a sentence: `database version`. A setting keeps its own spelling."""
    return _DIMENSIONS.get(key) or key.removeprefix("param.").removeprefix("setting.")
