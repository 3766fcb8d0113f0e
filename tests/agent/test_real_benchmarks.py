"""agent.pyz with real sysbench, pgbench, MariaDB and PostgreSQL, uploading to a real server."""

import secrets
import subprocess
import sys

import pytest

from tests.support.processes import program
from tests.support.shared import ROOT

EXAMPLES = ROOT / "agents" / "examples"


def new_database(mariadb):
    name = f"agent_{secrets.token_hex(4)}"
    create = [mariadb.client, "--no-defaults", "-S", mariadb.socket, "-u", "root", "-e"]
    subprocess.run([*create, f"CREATE DATABASE {name}"], check=True)
    return name


def test_a_sysbench_sweep_arrives_with_the_databases_facts_and_costs(agent, stored, mariadb):
    options = [*mariadb.sysbench_options(), f"--mysql-db={new_database(mariadb)}"]
    sysbench = [program("sysbench", "sysbench"), "oltp_read_only", *options]
    subprocess.run([*sysbench, "prepare"], check=True, capture_output=True)

    done = agent(
        "run", "--experiment", stored.experiment, "--label", "socket=unix", "--threads", "1,2",
        "--", *sysbench, "--time=1", "run",
    )  # fmt: skip

    assert done.stdout.count("SQL statistics:") == 2
    runs = sorted(stored.runs(), key=lambda run: run["dimensions"]["threads"])
    assert [(run["status"], run["dimensions"]["threads"]) for run in runs] == [
        ("ok", "1"),
        ("ok", "2"),
    ]
    assert runs[0]["batch"] == runs[1]["batch"]
    dimensions, metrics = runs[0]["dimensions"], runs[0]["metrics"]
    assert (dimensions["db"], dimensions["socket"]) == ("mariadb", "unix")
    assert dimensions["setting.innodb_log_file_size"] == str(8 * 1024 * 1024)
    assert {"kernel", "db_version", "malloc", "filesystem"} <= dimensions.keys()
    # A transaction is 16 queries, of which 14 look up a key.
    assert metrics["db.handler_read_key_per_op"] == pytest.approx(14 / 16, rel=0.5)
    assert metrics["cpu_user_us_per_op"] > 0
    assert not agent.queued()


def test_pgbench_gets_its_clients_from_the_sweep(agent, stored, postgresql):
    pgbench, url = program("pgbench", "postgresql"), postgresql.new_database()
    subprocess.run([pgbench, "-i", url], check=True, capture_output=True)
    agent.command[0] = sys.executable

    agent(
        "run",
        "--experiment",
        stored.experiment,
        "--threads",
        "2",
        "--",
        pgbench,
        "-c",
        "9",
        "-T",
        "1",
        url,
    )

    [run] = stored.runs()
    dimensions = run["dimensions"]
    assert (run["status"], dimensions["threads"], dimensions["db"]) == ("ok", "2", "postgresql")
    assert (dimensions["setting.fsync"], dimensions["malloc"]) == ("off", "glibc")
    assert run["metrics"]["db.tup_fetched_per_op"] > 1
    # Every transaction writes its commit to the log.
    assert run["metrics"]["db_write_calls_per_op"] > 0.3
    assert run["metrics"]["db.wal_records_per_op"] > 4


def test_a_script_that_ignores_the_sweep_is_warned_of_and_its_config_file_is_read(agent, stored):
    agent.file("sb.conf", 'mutex-num="9"\nmutex-locks=10\nmysql-password=in-the-file\n')
    agent.program("bench", f'exec {program("sysbench", "sysbench")} mutex "$@" run')

    agent(
        "run", "--experiment", stored.experiment, "--threads", "3", "--db", "none", "--",
        "sh", "-c", "bench --config-file=sb.conf 2>&1 | cat",
    )  # fmt: skip

    [run] = stored.runs()
    assert (run["dimensions"]["threads"], run["dimensions"]["param.mutex_num"]) == ("1", "9")
    whole = stored.get(f"runs/{run['id']}/")
    assert "threads-mismatch" in [warning["code"] for warning in whole["warnings"]]
    assert "in-the-file" not in str(whole)


def test_one_query_is_timed_and_its_table_scan_is_counted(agent, stored, mariadb):
    login = ["--no-defaults", "-S", mariadb.socket, "-usbtest", f"-p{mariadb.password}"]
    client = [mariadb.client, *login, new_database(mariadb), "-e"]
    subprocess.run([*client, "CREATE TABLE t AS SELECT seq FROM seq_1_to_20000"], check=True)
    query = "SELECT SUM(seq), SLEEP(0.2) FROM t"

    agent("run", "--time", "--experiment", stored.experiment, "--", *client, query)

    [run] = stored.runs()
    assert (run["dimensions"]["tool"], run["dimensions"]["workload"]) == ("time", query)
    assert run["metrics"]["elapsed_s"] >= 0.2
    assert run["metrics"]["db.handler_read_rnd_next_per_op"] == pytest.approx(20_000, rel=0.1)
    # What the server sent to the agent itself is left out.
    assert 0 < run["metrics"]["db.bytes_sent_per_op"] < 2000


def test_a_wrong_password_gives_a_failed_run_and_is_never_spooled(agent, mariadb):
    command = ["oltp_read_only", f"--mysql-socket={mariadb.socket}", "--mysql-password=n0t-right"]

    done = agent("run", "--", program("sysbench", "sysbench"), *command, "run", status=1)

    [entry] = agent.queued()
    assert entry.meta["exit_status"] == 1
    assert "no-database-facts" in entry.warnings
    assert "Access denied" in done.stderr
    assert b"n0t-right" not in agent.spooled_bytes()


def test_the_system_call_benchmark_gives_events_per_second(agent, stored):
    script = [EXAMPLES / "syscalls.lua", "--syscalls-per-event=50", "--events=2000"]

    agent(
        "run",
        "--experiment",
        stored.experiment,
        "--",
        program("sysbench", "sysbench"),
        *script,
        "run",
    )

    [run] = stored.runs()
    assert run["dimensions"]["param.syscalls_per_event"] == "50"
    assert run["metrics"]["eps"] > 0


def test_the_socket_example_runs_and_ends_with_its_comparison(agent, stored, mariadb):
    program("sysbench", "sysbench")
    text = (EXAMPLES / "socket-vs-tcp.ini").read_text()
    shorter = {
        "threads = 1, 8, 64": "threads = 1", "repeat = 6": "repeat = 1", "warmup = 10s": "",
        "--time=30": "--events=50", "=100000": f"=100 --mysql-db={new_database(mariadb)}",
    }  # fmt: skip
    for old, new in shorter.items():
        text = text.replace(old, new)
    database = {
        "DB_PASSWORD": mariadb.password,
        "DB_SOCKET": str(mariadb.socket),
        "DB_PORT": str(mariadb.port),
    }

    done = agent(
        "plan", agent.file("plan.ini", text), "--experiment", stored.experiment, **database
    )

    cases = {
        (r["dimensions"]["workload"], r["dimensions"]["socket"], r["status"]) for r in stored.runs()
    }
    assert cases == {(w, s, "ok") for w in ("point_select", "read_only") for s in ("unix", "tcp")}
    assert mariadb.password.encode() not in agent.spooled_bytes()
    link = done.stdout.splitlines()[-1]
    assert link.startswith(f"{stored.site.url}/c/")
    comparison = stored.get(f"comparisons/{link.rstrip('/').rpartition('/')[2]}/")
    assert comparison["spec"]["baseline"] == {"socket": "unix"}


@pytest.mark.parametrize("wrapper", [[], ["sh", "-c"]])
def test_a_failed_initialisation_of_pgbench_makes_no_run(agent, stored, wrapper):
    command = [program("pgbench", "postgresql"), "-i", "-h", str(agent.folder)]
    command = [*wrapper, " ".join(command)] if wrapper else command

    agent("run", "--experiment", stored.experiment, "--db", "none", "--", *command, status=1)

    assert not stored.runs() and not agent.queued()
