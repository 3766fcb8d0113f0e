"""What an agent saw of the database server, as facts, counters and costs per operation.

    {"format": 1, "engine": "mysql" | "postgresql", "variables": {name: text},
     "counters": {name: [before, after]}, "views": [the PostgreSQL statistics that were read],
     "process": {"libraries": [file name], "numa_policies": [text], "io": {name: [before, after]}},
     "connection": "socket" | "tcp", as the benchmark connects,
     "storage": {"filesystem": text, "disks": [{"name", "model"}]}}

`counters` lists only those that moved. Anything after `variables` is left out where the agent
could not read it. `runs.hostfacts.activity` reads two more keys.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from runs.hostfacts.activity import activity_totals
from runs.hostfacts.facts import Fact, Observation, number, per_operation, read_part
from runs.hostfacts.settings import printable
from runs.problems import Notice


@dataclass(frozen=True, slots=True)
class Engine:
    """The settings and status counters of a database engine that are kept with a run."""

    #: Where the agent's `variables` came from, for a fact's evidence.
    source: str
    #: The settings that are dimensions. Comparisons read the others through `settings.py`.
    settings: tuple[str, ...]
    #: Counters that become costs per operation.
    costs: tuple[str, ...]
    #: Patterns for the status values that only ever grow. The others are gauges.
    counters: tuple[str, ...]


_ENGINES = {
    "mysql": Engine(
        source="SHOW GLOBAL VARIABLES",
        settings=(
            "binlog_format", "character_set_server", "default_storage_engine",
            "innodb_adaptive_hash_index", "innodb_buffer_pool_instances", "innodb_buffer_pool_size",
            "innodb_doublewrite", "innodb_flush_log_at_trx_commit", "innodb_flush_method",
            "innodb_io_capacity", "innodb_log_file_size", "innodb_numa_interleave",
            "innodb_page_size", "innodb_redo_log_capacity", "innodb_thread_concurrency",
            "innodb_use_native_aio", "large_pages", "log_bin", "performance_schema",
            "query_cache_type", "rocksdb_block_cache_size", "sync_binlog", "table_open_cache",
            "thread_handling", "transaction_isolation",
        ),
        costs=(
            "bytes_sent", "created_tmp_disk_tables", "handler_read_key", "handler_read_next",
            "handler_read_rnd_next", "innodb_buffer_pool_read_requests", "innodb_buffer_pool_reads",
            "innodb_data_fsyncs", "innodb_os_log_written", "innodb_row_lock_waits",
        ),
        counters=(
            "aborted_*", "binlog_*", "bytes_*", "com_*", "connections", "created_tmp_*",
            "handler_*", "innodb_buffer_pool_pages_flushed", "innodb_buffer_pool_read*",
            "innodb_buffer_pool_wait_free", "innodb_buffer_pool_write_requests",
            "innodb_data_fsyncs", "innodb_data_read*", "innodb_data_writ*", "innodb_dblwr_*",
            "innodb_deadlocks", "innodb_log_w*", "innodb_os_log_written", "innodb_pages_*",
            "innodb_row_lock_time", "innodb_row_lock_waits", "innodb_rows_*", "opened_*",
            "qcache_hits", "queries", "questions", "select_*", "slow_queries", "sort_*",
            "table_locks_*", "table_open_cache_[hmo]*", "threads_created",
        ),
    ),
    "postgresql": Engine(
        source="pg_settings",
        settings=(
            "autovacuum", "checkpoint_timeout", "data_checksums", "default_transaction_isolation",
            "effective_cache_size", "effective_io_concurrency", "fsync", "full_page_writes",
            "huge_pages", "io_method", "jit", "max_parallel_workers_per_gather", "max_wal_size",
            "random_page_cost", "shared_buffers", "ssl", "synchronous_commit", "wal_buffers",
            "wal_compression", "wal_level", "wal_sync_method", "work_mem",
        ),
        costs=("blks_hit", "blks_read", "temp_bytes", "tup_fetched", "tup_returned"),
        counters=(
            "blks_*", "buffers_*", "checkpoints_*", "conflicts", "deadlocks", "sessions", "temp_*",
            "tup_*", "xact_*", "wal_*", "io_*", "checkpointer_*",
        ),
    ),
}  # fmt: skip
#: The costs that each of PostgreSQL's views gives, and their counters. A figure that moved to
#: another view in version 17 or 18 keeps its name, and the later view stands.
_VIEW_COSTS = {
    "bgwriter": {
        "buffers_checkpoint": "buffers_checkpoint", "buffers_clean": "buffers_clean",
        "checkpoints_req": "checkpoints_req",
    },
    "wal": {
        "wal_bytes": "wal_bytes", "wal_records": "wal_records", "wal_fpi": "wal_fpi",
        "wal_buffers_full": "wal_buffers_full", "wal_write": "wal_write", "wal_sync": "wal_sync",
    },
    "io": {
        "io_reads": "io_reads", "io_writes": "io_writes", "io_extends": "io_extends",
        "io_fsyncs": "io_fsyncs", "io_evictions": "io_evictions",
    },
    "checkpointer": {
        "buffers_checkpoint": "checkpointer_buffers_written",
        "checkpoints_req": "checkpointer_num_requested",
    },
    "wal_io": {"wal_write": "wal_io_writes", "wal_sync": "wal_io_fsyncs"},
}  # fmt: skip


_ALLOCATORS = ("jemalloc", "tcmalloc", "mimalloc", "tbbmalloc", "snmalloc", "hoard")
#: Servers that speak MySQL's protocol and name themselves in their version.
_MYSQL_COMPATIBLE = ("mariadb", "tidb", "oceanbase", "vitess")
_VERSION = re.compile(r"\d+(?:\.\d+)*(?:(?:alpha|beta|rc|devel)\d*)?")
_IO_COSTS = {"syscr": "db_read_calls", "syscw": "db_write_calls"}


def read_database(
    part: Mapping[str, Any],
    operations_per_s: float | None,
    elapsed_s: float | None,
    stated: Mapping[str, str] | None = None,
) -> Observation:
    """`stated` has the facts from the run's own output, which a capture must not contradict."""
    return read_part("db", part, lambda: _read(part, operations_per_s, elapsed_s, stated or {}))


def _read(
    part: Mapping[str, Any],
    operations_per_s: float | None,
    elapsed_s: float | None,
    stated: Mapping[str, str],
) -> Observation:
    engine = _ENGINES[part["engine"]]
    variables = {name.lower(): printable(value) for name, value in part["variables"].items()}
    if warning := _disagreement(part["engine"], variables, stated):
        return Observation(warnings=[warning])
    process = part.get("process", {})
    found = [
        *_identity(part["engine"], variables),
        *_settings(engine, variables),
        *_allocator(process, variables),
        *_placement(process, part.get("storage", {})),
    ]
    facts = {key: fact for key, fact in found if fact.value}
    if "db_version" in stated:
        facts.pop("db_version", None)
    costs = {name: name for name in engine.costs}
    for view, counted in _VIEW_COSTS.items():
        if view in part.get("views", ()):
            costs |= counted

    moved = _changes(part.get("counters", {}))
    if any(moved.get(name, 0) < 0 for name in ("uptime", *costs.values())):
        message = (
            "The database's status counters went backwards during the run, so they are left out. "
            "Check whether the server restarted or its statistics were reset."
        )
        return Observation(facts=facts, warnings=[Notice("counters-reset", message)])
    counters = {
        name: change
        for name, change in moved.items()
        if change > 0 and any(fnmatchcase(name, pattern) for pattern in engine.counters)
    }
    totals = {
        f"db.{cost}": moved.get(name, 0) for cost, name in costs.items() if "counters" in part
    }
    for name, change in _changes(process.get("io", {})).items():
        if name in _IO_COSTS and change >= 0:
            totals[_IO_COSTS[name]] = change
    totals |= activity_totals(part, elapsed_s)
    if "db_syscalls" in totals:
        # perf slows the calls while it counts them. Reads and writes are counted without that.
        exact = sum(totals.get(name, 0) for name in _IO_COSTS.values())
        totals["db_syscalls"] = max(totals["db_syscalls"], exact)
    return Observation(
        facts=facts, metrics=per_operation(totals, operations_per_s, elapsed_s), counters=counters
    )


def _changes(pairs: Mapping[str, Any]) -> dict[str, float]:
    return {
        printable(name).lower(): number(number(after) - number(before))
        for name, (before, after) in pairs.items()
    }


def _version(engine: str, variables: Mapping[str, str]) -> str:
    return variables.get("server_version" if engine == "postgresql" else "version", "")


def _disagreement(
    engine: str, variables: Mapping[str, str], stated: Mapping[str, str]
) -> Notice | None:
    version, db = _version(engine, variables), stated.get("db", "")
    reported = [f"{release}." for release in _VERSION.findall(version)]
    printed = _VERSION.search(stated.get("db_version", ""))
    is_other_release = bool(printed and reported) and not any(
        printed and release.startswith(f"{printed[0]}.") for release in reported
    )
    used = "mysql" if db in _MYSQL_COMPATIBLE else db
    if not is_other_release and (used == engine or used not in _ENGINES):
        return None
    ran_on = f"{db} {stated.get('db_version', '')}".strip()
    return Notice(
        "other-database",
        f"The benchmark ran on {ran_on}, but the server that the agent asked is {engine} "
        f"{version}, so its settings and counters are left out. Name the right one with "
        "--db URL, and check that the host facts are of its machine.",
    )


def _identity(engine: str, variables: Mapping[str, str]) -> Iterator[tuple[str, Fact]]:
    version = _version(engine, variables)
    evidence = f"The server reports its version as '{version}'."
    name = next((other for other in _MYSQL_COMPATIBLE if other in version.lower()), engine)
    # Agent 0.1.0 left out a version that had a colon.
    if not version and any(variable.startswith("aria_") for variable in variables):
        name, evidence = "mariadb", "The server has the settings of Aria, which only MariaDB has."
    yield "db", Fact(name, evidence)
    # TiDB and OceanBase give the MySQL version they imitate, then their own: 8.0.11-TiDB-v7.5.1.
    if release := _VERSION.search(
        re.split(r"-v(?=\d)", version)[-1] if name != engine else version
    ):
        yield "db_version", Fact(release[0], evidence)


def _settings(engine: Engine, variables: Mapping[str, str]) -> Iterator[tuple[str, Fact]]:
    # tx_isolation is the name before MySQL 5.7.20 and MariaDB 11.1.
    values = {"transaction_isolation": variables.get("tx_isolation", ""), **variables}
    for name in engine.settings:
        yield f"setting.{name}", Fact(values.get(name, ""), f"From {engine.source}.")


def _allocator(
    process: Mapping[str, Any], variables: Mapping[str, str]
) -> Iterator[tuple[str, Fact]]:
    libraries = [printable(name) for name in process.get("libraries", ())]
    sources = [(name, f"The server's process has {name} loaded.") for name in libraries]
    # Only MariaDB's own report shows an allocator that was linked statically.
    reported = variables.get("version_malloc_library", "")
    sources.append((reported, f"The server's version_malloc_library is '{reported}'."))
    for source, evidence in sources:
        if allocator := next((name for name in _ALLOCATORS if name in source.lower()), None):
            yield "malloc", Fact(allocator, evidence)
            return
    for library in libraries:
        if library.startswith(("libc.so.6", "libc-2.", "ld-musl")):
            evidence = f"The server's process has {library} loaded, and no other allocator."
            yield "malloc", Fact("musl" if "musl" in library else "glibc", evidence)
            return


def _placement(
    process: Mapping[str, Any], storage: Mapping[str, Any]
) -> Iterator[tuple[str, Fact]]:
    # A server that sets a policy for its buffer pool alone leaves its other memory at the default.
    policies = sorted({printable(policy) for policy in process.get("numa_policies", ())})
    chosen = [policy for policy in policies if policy != "default"] or policies
    yield "numa_policy", Fact(" + ".join(chosen), "From numa_maps of the server's process.")

    filesystem = printable(storage.get("filesystem", ""))
    yield "filesystem", Fact(filesystem, "The mount that holds the data directory.")
    # A disk's model outlasts a reboot; its kernel name may not.
    disks = storage.get("disks", ())
    devices = sorted({printable(disk.get("model") or disk["name"]) for disk in disks})
    names = ", ".join(printable(disk["name"]) for disk in disks) or filesystem
    device = "memory" if filesystem in ("tmpfs", "ramfs") else " + ".join(devices)
    yield "storage", Fact(device, f"The data directory is on {names}.")
