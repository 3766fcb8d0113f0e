"""Profiles, counted events and waits, with real perf, MariaDB and PostgreSQL."""

import json
import os
import shlex
import signal

import pytest

from benchdash_agent.capture.perf import fold
from tests.agent.test_real_benchmarks import EXAMPLES, new_database
from tests.support.agent import ACCEPTED, ScriptedServer
from tests.support.processes import program, wait_until

BUSY = ["awk", "BEGIN { for (i = 0; i < 3000000; i++) sum += i }"]


@pytest.fixture
def perf():
    program("perf", "linux-perf")
    if os.geteuid():
        pytest.skip("needs root, for perf to look at the kernel")


@pytest.mark.slow
def test_myisam_loses_to_aria_by_its_read_calls(agent, stored, mariadb, perf):
    script = [EXAMPLES / "table-scan.lua", *mariadb.sysbench_options(), "--table-size=9000"]
    script = shlex.join(map(str, [*script, f"--mysql-db={new_database(mariadb)}"]))
    plan = agent.file(
        "scan.ini",
        "[plan]\nrepeat = 1\nprofile = yes\n"
        f"setup = for e in Aria MyISAM; do sysbench {script} --engine=$e prepare; done\n"
        f"[workload scan]\ncommand = sysbench {script} --events=10 run\n"
        "[variant Aria]\noptions = --engine=Aria\n[variant MyISAM]\noptions = --engine=MyISAM\n",
    )

    link = agent("plan", plan, "--experiment", stored.experiment).stdout.split()[-1]

    path = f"comparisons/{link.rstrip('/').rpartition('/')[2]}/"
    wait_until(lambda: stored.get(path).get("cells"), "the comparison")
    profile = stored.get(f"{path}cells/0/profile/")
    added = {
        frame["name"]: frame["share"] * profile["us_per_op"]
        - frame["baseline_share"] * profile["baseline_us_per_op"]
        for frame in profile["stacks"]
        if "_sys_" in frame["name"]
    }
    assert "pread" in max(added, key=added.get)
    samples = [run for run in stored.runs() if run["metrics"]]
    reads = {r["dimensions"]["variant"]: r["metrics"]["db_read_calls_per_op"] for r in samples}
    assert len(samples) == 2 and reads["MyISAM"] > 40_000 and reads["Aria"] < 400


@pytest.mark.slow
def test_calls_on_sockets_and_waits_for_a_lock_are_costs(agent, stored, postgresql, perf):
    script = agent.file("s.sql", "SELECT pg_advisory_xact_lock(1), pg_sleep(0.005)")
    pgbench = [program("pgbench", "postgresql"), "-n", "-c3", "-T3", "-f", script]

    agent("run", "--experiment", stored.experiment, "--", *pgbench, postgresql.new_database())

    [run] = stored.runs()
    costs = run["metrics"]
    assert 3 < costs["db_syscalls_per_op"] < 60
    # One client holds the lock and sleeps, while two wait for it.
    assert costs["db.wait.lock_us_per_op"] > costs["db.wait.sleep_us_per_op"] > 1000
    assert costs["db.wait.wal_io_us_per_op"] == 0


def test_a_backend_that_starts_during_the_run_is_profiled(agent, postgresql, perf):
    query = "SELECT count(md5(n::text)) FROM generate_series(1, 100000) n"

    agent("run", "--time", "--profile", "--", "psql", postgresql.url(), "-c", query)

    measured, profiled = agent.queued()
    assert "profile" not in {*measured.parts, *measured.meta}
    assert b"md5_text" in profiled.parts["profile"]
    assert b"psql" not in profiled.parts["profile"]


def test_without_a_database_the_command_is_profiled_and_not_the_agent(agent, perf):
    (scratch := agent.folder / "scratch").mkdir()

    done = agent("run", "--time", "--profile", "--", *BUSY, TMPDIR=str(scratch))
    assert done.stderr.count("Captured a profile") == 1

    profiled = agent.queued()[1]
    stacks = profiled.parts["profile"].decode().splitlines()
    ours = sum(int(line.split()[-1]) for line in stacks if line.startswith("awk;"))
    assert ours > 0.8 * sum(int(line.split()[-1]) for line in stacks) > 0
    assert profiled.meta["profile"]["duration_s"] == pytest.approx(profiled.meta["elapsed_s"], 1e-3)
    assert not list(scratch.iterdir())


def test_perf_ends_and_its_data_goes_when_the_agent_is_killed(agent, perf):
    (scratch := agent.folder / "scratch").mkdir()
    agent.env["TMPDIR"] = str(scratch)
    script = "[ $BENCHDASH_REPETITION = 1 ] || { touch began; exec sleep 60; }"
    with agent.start("run", "--time", "--profile", "--", "sh", "-c", script) as running:
        wait_until((agent.folder / "began").exists, "the profiled run")
        assert list(scratch.iterdir())
        running.send_signal(signal.SIGKILL)

    wait_until(lambda: not list(scratch.iterdir()), "perf's data to be removed")
    assert "profile" in agent.queued()[1].meta


@pytest.mark.parametrize(
    ("refusal", "remedy"),
    [
        ("sh: 7: perf: not found", "the package is linux-perf on Debian"),
        ("Access to performance monitoring is limited.", "sysctl kernel.perf_event_paranoid=1"),
    ],
)
def test_without_perf_a_plan_goes_on_and_says_what_is_needed(agent, refusal, remedy):
    agent.program("perf", f"echo '{refusal}' >&2; exit 127")
    plan = agent.file(
        "p.ini", "[plan]\nrepeat=1\ntime=yes\nprofile=yes\n[workload w]\ncommand=true"
    )

    assert remedy in agent("plan", plan).stderr

    assert ["profile" in entry.meta for entry in agent.queued()] == [False]
    assert "is complete" in agent("plan", plan).stderr


def test_a_server_that_knows_no_profiles_is_not_given_the_extra_run(agent, perf):
    def as_released(path, _):
        refusal = {"code": "unknown-parameter", "message": "There is no parameter 'profiled' here."}
        return (400, {}, refusal) if "profiled" in path else ACCEPTED

    with ScriptedServer(as_released) as server:
        agent.aim_at(server.url)
        done = agent("run", "--time", "--profile", "--", "true")

    assert "needs a server of release 0.2.0" in done.stderr
    [kept] = agent.spool.glob("refused/*/entry.json")
    assert "profile" in json.loads(kept.read_text())["meta"]


def test_frames_are_named_as_the_server_expects():
    sample = [
        "my worker;1  77 ",
        "\tk vfs_read ([kernel.kallsyms])",
        "\tu f(int; char) (/opt/a (b)/libx.so (deleted))",
        "\tu [unknown] (/usr/sbin/mariadbd)",
        "\tk [unknown] ([unknown])",
        "",
    ]
    assert fold([*sample, *sample, "python 5", "\tu main (/bin/python)", ""], "5") == {
        "my worker:1;[unknown];[mariadbd];f(int: char);vfs_read_[k]": 2
    }
