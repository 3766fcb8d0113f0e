"""The one namespace of dimensions: which keys exist, what they mean and how values sort."""

import math
import re
from collections.abc import Mapping
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Any

KEY = re.compile(r"[a-z][a-z0-9_.]*")

#: Fields of a run. They can be filtered on, but are never default rows or confounders.
FIELDS = ("experiment", "batch", "repetition", "started_at", "status", "excluded", "upload")
#: The fields that a person sets in the same way as a label.
LABEL_FIELDS = ("experiment", "batch", "repetition")

CASE_FACTS = frozenset({"tool", "tool_version", "workload", "threads"})
HOST_FACTS = frozenset(
    {
        "host", "cpu", "arch", "sockets", "cores", "logical_cpus", "memory_gib", "microcode", "os",
        "kernel", "governor", "thp", "smt", "numa_nodes", "container", "pti", "pcid", "invpcid",
        "hypervisor",
    }
)  # fmt: skip
DATABASE_FACTS = frozenset({"db", "db_version", "malloc", "numa_policy", "storage", "filesystem"})
#: Captured facts that a label may replace. Any fact whose value is `unknown` may be replaced too.
REPLACEABLE = frozenset({"workload", "host", "db"})
UNKNOWN = "unknown"
#: `socket` or `tcp`. Comparisons list it among the differences, though no run stores it.
CONNECTION = "connection"
#: With `last`: whether a run is of the newest selected build or of an earlier one.
RECENCY, EARLIER, NEWEST = "recency", "earlier", "newest"

#: Keys that do not bear on a result: addresses, user names, seeds and how output is reported.
INERT = (
    "param.*_host", "param.*_port", "param.*_socket", "param.*_user", "param.*_password",
    "param.*_db", "param.host", "param.port", "param.user", "param.username", "param.dbname",
    "param.*seed", "param.report_*", "param.progress", "param.progress_timestamp",
    "param.histogram", "param.percentile", "param.verbosity", "param.debug",
    "param.forced_shutdown", "param.thread_init_timeout", "param.log", "param.log_prefix",
    "param.aggregate_interval", "param.sampling_rate", "param.failures_detailed",
    "param.verbose_errors", "param.quiet", "seed",
)  # fmt: skip

#: Keys that say again what another says: where that other differs, they are no second difference.
RESTATES = {
    "mitigation.meltdown": ("pti",),
    "client.mitigation.meltdown": ("client.pti",),
    "db_version": ("db",),
    "param.db_driver": ("db",),
    "tool_version": ("tool",),
    "setting.version_malloc_library": ("malloc",),
    # Servers derive these from the other unless they are set.
    "setting.innodb_buffer_pool_chunk_size": ("setting.innodb_buffer_pool_size",),
    "setting.innodb_buffer_pool_size_max": ("setting.innodb_buffer_pool_size",),
    "setting.innodb_buffer_pool_size_auto_min": ("setting.innodb_buffer_pool_size",),
    "setting.commit_timestamp_buffers": ("setting.shared_buffers",),
    "setting.subtransaction_buffers": ("setting.shared_buffers",),
    "setting.transaction_buffers": ("setting.shared_buffers",),
    "setting.back_log": ("setting.max_connections",),
    "setting.host_cache_size": ("setting.max_connections",),
    "setting.open_files_limit": ("setting.max_connections", "setting.table_open_cache"),
}


@lru_cache(maxsize=4096)
def is_environment(key: str) -> bool:
    """Whether a key describes the machines and the database, rather than the case run on them."""
    return (
        key in HOST_FACTS
        or key in DATABASE_FACTS
        or key.startswith(("mitigation.", "setting.", "client."))
    )


@lru_cache(maxsize=4096)
def is_inert(key: str) -> bool:
    return any(fnmatchcase(key, pattern) for pattern in INERT)


_NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,3})?", re.ASCII)
_DIGITS = re.compile(r"([0-9]{1,100})")


def is_version(key: str) -> bool:
    return key.rpartition(".")[2] == "kernel" or key.endswith("version")


def as_number(key: str, value: str) -> float | None:
    """The value as a number, unless it is text or a version such as `5.10`."""
    if is_version(key) or not _NUMBER.fullmatch(value):
        return None
    number = float(value)
    return number if math.isfinite(number) else None


@lru_cache(maxsize=65536)
def sort_key(key: str, value: str | None) -> tuple[Any, ...]:
    """Numbers by value, then text and versions in natural order, then a missing value."""
    if not value:
        return (2,)
    if (number := as_number(key, value)) is not None:
        return (0, number, value)
    parts = _DIGITS.split(value.casefold())
    return (1, tuple(int(part) if index % 2 else part for index, part in enumerate(parts)), value)


def resolve(facts: Mapping[str, str], labels: Mapping[str, str]) -> dict[str, str]:
    """A run's dimensions. Where a label contradicts a captured fact, the fact stands."""
    return {**facts, **labels, **{key: facts[key] for key in conflicts(facts, labels)}}


def conflicts(facts: Mapping[str, str], labels: Mapping[str, str]) -> list[str]:
    """The keys of the labels that contradict a fact which they may not replace."""
    return [
        key
        for key, value in labels.items()
        if key not in REPLACEABLE and facts.get(key, UNKNOWN) not in (value, UNKNOWN)
    ]
