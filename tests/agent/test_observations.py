"""From the agent's captures to the server's facts and costs."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchdash_agent import connection
from benchdash_agent.capture import samples
from benchdash_agent.capture.database import DatabaseReader
from benchdash_agent.capture.machines import CopiedMachine, LocalMachine
from runs.hostfacts.database import read_database
from runs.hostfacts.samples import read_samples
from runs.metrics import describe


def sample(seconds, user, system, idle, steal, switches, sectors):
    return {
        "seconds": seconds,
        "cpu": [user, 0, system, idle, 0, 0, 0, steal],
        "context_switches": switches,
        "disks": {"sda": [0, 0, sectors, 0, 0, 0, 0, 0]},
    }


SAMPLES = {
    "format": 1,
    "ticks_per_s": 100,
    "samples": [
        sample(10, 500, 500, 500, 0, 1000, 0),
        sample(11, 600, 550, 550, 0, 3000, 1000),
        sample(12, 700, 600, 560, 40, 7000, 1000),
    ],
}
DATABASE = {
    "format": 1,
    "engine": "mysql",
    "variables": {
        "version": "10.11.6-MariaDB-0+deb12u1",
        "tx_isolation": "READ-COMMITTED",
        "timestamp": "1700000000",
    },
    "counters": {"handler_read_rnd_next": [100, 8100], "threads_running": [1, 9]},
    "process": {
        "libraries": ["libc.so.6", "libtcmalloc_minimal.so.4"],
        "numa_policies": ["default", "interleave:0-1"],
        "io": {"syscr": [0, 500]},
    },
    "storage": {"filesystem": "xfs", "disks": [{"name": "nvme1n1", "model": "Fast 2TB"}]},
}


def test_samples_become_costs_per_operation_and_series():
    seen = read_samples(SAMPLES, 1000, 2)

    assert seen.metrics["cpu_user_us_per_op"] == 1000
    assert seen.metrics["cpu_system_us_per_op"] == 500
    assert seen.metrics["context_switches_per_op"] == 3
    assert seen.metrics["disk_read_bytes_per_op"] == 256
    assert seen.metrics["steal_percent"] == 10
    assert all(map(describe, seen.metrics))
    assert (seen.series["seconds"], seen.series["steal_percent"]) == ([1, 2], [0, 20])
    assert [notice.code for notice in seen.warnings] == ["steal"]


def test_a_run_without_a_rate_has_no_costs():
    assert read_samples(SAMPLES, None, 2).metrics.keys() == {"steal_percent"}
    assert read_database(DATABASE, 0, 2).metrics == {}


def test_the_database_becomes_facts_and_costs():
    seen = read_database(DATABASE, 1000, 2)

    assert {key: fact.value for key, fact in seen.facts.items()} == {
        "db": "mariadb",
        "db_version": "10.11.6",
        "setting.transaction_isolation": "READ-COMMITTED",
        "malloc": "tcmalloc",
        "numa_policy": "interleave:0-1",
        "filesystem": "xfs",
        "storage": "Fast 2TB",
    }
    assert seen.counters == {"handler_read_rnd_next": 8000}
    assert seen.metrics["db.handler_read_rnd_next_per_op"] == 4
    assert seen.metrics["db.innodb_buffer_pool_reads_per_op"] == 0
    assert seen.metrics["db_read_calls_per_op"] == 0.25
    assert all(map(describe, seen.metrics))


@pytest.mark.parametrize(
    ("engine", "version", "expected"),
    [
        ("mysql", "8.0.36-28", ("mysql", "8.0.36")),
        ("mysql", "8.0.11-TiDB-v7.5.1", ("tidb", "7.5.1")),
        ("mysql", "10.6.4-MariaDB-valgrind", ("mariadb", "10.6.4")),
        ("postgresql", "15.8 (Debian 15.8-0+deb12u1)", ("postgresql", "15.8")),
        ("postgresql", "18beta1", ("postgresql", "18beta1")),
    ],
)
def test_what_could_not_be_read_is_not_guessed(engine, version, expected):
    variables = {"version": version, "server_version": version, "version_malloc_library": "system"}

    seen = read_database({"format": 1, "engine": engine, "variables": variables}, 1000, 2)

    assert tuple(fact.value for fact in seen.facts.values()) == expected
    assert seen.metrics == {}


def test_a_mariadb_whose_version_an_old_agent_left_out_is_still_mariadb():
    seen = read_database({**DATABASE, "variables": {"aria_block_size": "8192"}}, 1, 1)

    assert seen.facts["db"].value == "mariadb"


@pytest.mark.parametrize(
    ("stated", "agrees"),
    [
        ({"db": "mysql", "db_version": "10.11.6"}, True),
        ({"db": "mariadb", "db_version": "10.11"}, True),
        ({"db": "mariadb", "db_version": "10.1"}, False),
        ({"db": "postgresql"}, False),
    ],
)
def test_a_capture_that_the_output_contradicts_is_dropped_with_a_warning(stated, agrees):
    seen = read_database(DATABASE, 1000, 2, stated)

    assert "db_version" not in seen.facts
    assert bool(seen.facts) is bool(seen.metrics) is agrees
    assert [notice.code for notice in seen.warnings] == ([] if agrees else ["other-database"])


def test_postgresqls_costs_keep_their_names_across_versions_and_need_their_view():
    def costs(views, **moved):
        counters = {name: [0, change] for name, change in moved.items()}
        part = {"format": 1, "engine": "postgresql", "variables": {}, "counters": counters}
        return read_database({**part, "views": views}, 10, 1).metrics

    old = costs(["bgwriter", "wal"], buffers_checkpoint=20, wal_sync=5)
    new = costs(
        ["bgwriter", "wal", "checkpointer", "wal_io"],
        checkpointer_buffers_written=20,
        wal_io_fsyncs=5,
    )

    assert old == new
    assert (new["db.buffers_checkpoint_per_op"], new["db.wal_sync_per_op"]) == (2, 0.5)
    assert "db.wal_bytes_per_op" not in costs([])


def test_counters_of_a_server_that_restarted_are_left_out():
    seen = read_database({**DATABASE, "counters": {"uptime": [900, 3]}}, 1000, 2)

    assert (seen.metrics, [notice.code for notice in seen.warnings]) == ({}, ["counters-reset"])
    assert "db" in seen.facts


JSON = st.recursive(
    st.none() | st.floats() | st.integers() | st.text(max_size=4),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner, max_size=3)
    ),
    max_leaves=6,
)


@given(key=st.sampled_from(sorted({*SAMPLES, *DATABASE})), value=JSON)
def test_a_malformed_part_never_raises_or_gives_a_figure_that_is_not_finite(key, value):
    for read, part in ((read_samples, SAMPLES), (read_database, DATABASE)):
        for seen in (read({**part, key: value}, 1000, 2), read(value, 1000, 2)):
            assert all(0 <= figure < float("inf") for figure in seen.metrics.values())


def test_a_malformed_part_is_a_warning():
    assert read_samples({"format": 1}, 1, 1).warnings[0].code == "unreadable-samples"
    assert "not in format 1" in read_database({"format": 2}, 1, 1).warnings[0].message


def test_work_is_counted_once_on_the_disk_that_does_it(agent):
    names = ["sda", "sda1", "nvme0n1", "nvme0n1p2", "nvme0n10", "dm-0", "md0", "loop3", "xvda1"]
    names += ["nvme1c0n1", "nvme1c1n1", "nvme1n1", "nvme1n1p1"]
    agent.file("proc/diskstats", "".join(f"8 0 {name}{' 1' * 11}\n" for name in names))
    agent.file("proc/stat", "cpu 1 2 3 4 5 6 7 8 9 10\nctxt 77\n")
    sampler = samples.Sampler(CopiedMachine(agent.folder))

    sampler.sample()

    [taken] = sampler.part()["samples"]
    assert list(taken["disks"]) == ["sda", "nvme0n1", "nvme0n10", "xvda1", "nvme1c0n1", "nvme1c1n1"]
    assert (taken["cpu"], taken["context_switches"]) == ([1, 2, 3, 4, 5, 6, 7, 8], 77)


@pytest.mark.parametrize(("user", "idle", "is_busy"), [(20, 20, True), (2, 38, False)])
def test_a_machine_that_is_already_busy_is_warned_of(agent, monkeypatch, user, idle, is_busy):
    def pass_time(user, idle):
        agent.file("proc/stat", f"cpu {user} 0 0 {idle} 0 0 0 0\ncpu0 0\ncpu1 0\n")

    pass_time(0, 0)
    monkeypatch.setattr(samples.time, "sleep", lambda _: pass_time(user, idle))

    assert bool(samples.busy_warning(CopiedMachine(agent.folder))) is is_busy


def test_a_quiet_machine_is_not_waited_for(agent, monkeypatch):
    agent.file("proc/stat", "cpu 0 0 0 0 0 0 0 0\ncpu0 0\nprocs_running 1\nprocs_blocked 0\n")
    monkeypatch.setattr(samples.time, "sleep", lambda _: pytest.fail("It slept."))

    assert samples.busy_warning(CopiedMachine(agent.folder)) is None


def test_a_mariadb_version_with_a_colon_is_captured_and_read(agent, monkeypatch):
    agent.program("mariadb", r"printf 'version\t10.11.6-MariaDB-1:10.11.6+maria~ubu2204\n'")
    monkeypatch.setenv("PATH", agent.env["PATH"])

    part = DatabaseReader(connection.mysql({}), [LocalMachine()], None).part

    facts = read_database(part, None, None).facts
    assert (facts["db"].value, facts["db_version"].value) == ("mariadb", "10.11.6")


def test_counted_events_and_waits_become_costs_and_a_wait_never_seen_is_zero():
    counts = {"raw_syscalls:sys_enter": 3000, "cycles:u": 8000, "unheard-of": 1}
    sessions = {"LWLock:WALWrite": 2.5, "IO:WALSync": 0.25, "IO:WalWrite": 0.25, "IPC:X": 1}
    part = {
        "format": 1,
        "engine": "postgresql",
        "variables": {},
        "perf": {"seconds": 0.5, "counts": counts},
        "waits": {"samples": 50, "sessions": sessions},
    }

    costs = read_database(part, 1000, 30).metrics

    assert {name: cost for name, cost in costs.items() if cost} == {
        "db_syscalls_per_op": 6,
        "db_user_cycles_per_op": 16,
        "db.wait.wal_write_lock_us_per_op": 2500,
        "db.wait.wal_io_us_per_op": 500,
        "db.wait.other_us_per_op": 1000,
    }
    assert costs["db.wait.lock_us_per_op"] == 0
    assert all(describe(name).is_cost for name in costs)

    part["process"] = {"io": {"syscr": [0, 240_000], "syscw": [0, 30_000]}}
    assert read_database(part, 1000, 30).metrics["db_syscalls_per_op"] == 9
