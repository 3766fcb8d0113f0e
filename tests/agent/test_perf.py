"""Profiles, counted events and waits, with real perf, MariaDB and PostgreSQL."""

import json
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from benchdash_agent.capture.perf import fold
from tests.support.agent import ACCEPTED, ScriptedServer
from tests.support.processes import program, wait_until

BUSY = ["awk", "BEGIN { for (i = 0; i < 3000000; i++) sum += i }"]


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


def test_a_user_who_may_not_use_perf_is_told_what_to_set(pyz, perf):
    level = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
    if level < 2:
        pytest.skip("every user may use perf here")
    with tempfile.TemporaryDirectory() as name:
        (folder := Path(name)).chmod(0o777)
        (folder / "agent.pyz").write_bytes(pyz.read_bytes())
        (folder / "p.ini").write_text(
            "[plan]\nrepeat=1\ntime=yes\nprofile=yes\n[workload w]\ncommand=true"
        )
        done = subprocess.run(
            ["python3", "agent.pyz", "plan", "p.ini"],
            user="nobody",
            cwd=folder,
            env={"PATH": "/usr/bin:/bin", "HOME": name, "BENCHDASH_SPOOL": f"{name}/spool"},
            capture_output=True,
            text=True,
            check=True,
        )
        queued = list(folder.glob("spool/queue/*/entry.json"))

    if len(queued) == 2:
        pytest.skip("this kernel lets a user profile their own code")
    assert len(queued) == 1
    assert f"kernel.perf_event_paranoid is {level}" in done.stderr
    assert "sudo sysctl kernel.perf_event_paranoid=1 kernel.kptr_restrict=0" in done.stderr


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
