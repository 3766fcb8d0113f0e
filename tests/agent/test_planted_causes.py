"""Real servers with one thing changed, measured by the agent. The labels give no hint of what."""

import json
import shlex
import subprocess

import pytest

from runs.hostfacts.settings import read_settings
from tests.agent.test_real_benchmarks import EXAMPLES, new_database
from tests.support.api import accepted
from tests.support.processes import program
from tests.support.services import PostgreSQL
from tests.support.tables_of_runs import codes, only

pytestmark = [pytest.mark.slow, pytest.mark.one_database]


def measure_until_proven(agent, api, plan):
    """Three repetitions do on a quiet machine, and a busy one gets as many as it needs."""
    sent = set()
    for number in range(12):
        # Only the first round's extra runs are made for profiles.
        text = plan.replace("profile = yes", "") if number else plan
        agent("plan", agent.file(f"{number}.ini", text), "--experiment", f"round-{number}")
        for entry in agent.queued():
            if entry.path not in sent:
                sent.add(entry.path)
                parts = dict(entry.parts)
                accepted(api.send_form(parts.pop("file"), meta=entry.meta, **parts))
        found = api.compare(by=["variant"], test="auto", filter=["variant=a,b"])
        if only(found["cells"])["verdict"] in ("better", "worse"):
            return found
    pytest.fail(found["finding"])


def differing(found):
    return [entry["dimension"] for entry in found["environment"] if entry["role"] == "differs"]


def test_read_calls_lead_for_myisam_against_aria(agent, api, mariadb, perf):
    script = [EXAMPLES / "table-scan.lua", *mariadb.sysbench_options(), "--table-size=9000"]
    sysbench = ["sysbench", *map(str, script), f"--mysql-db={new_database(mariadb)}"]
    for engine in ("Aria", "MyISAM"):
        subprocess.run([*sysbench, f"--engine={engine}", "prepare"], check=True)

    found = measure_until_proven(
        agent,
        api,
        f"[plan]\nprofile = yes\n[workload w]\ncommand = {shlex.join(sysbench)} --events=4 run\n"
        "[variant a]\noptions = --engine=Aria\n[variant b]\noptions = --engine=MyISAM\n",
    )

    first = found["why"]["costs"][0]
    assert first["metric"] == "db_read_calls_per_op"
    assert first["baseline_mean"] < 400 and first["mean"] > 40_000
    assert "goes with read system calls (db_read_calls_per_op), which rose" in found["finding"]
    profile = accepted(api.get(f"comparisons/{found['id']}/cells/0/profile/"))
    added = {
        frame["name"]: frame["share"] * profile["us_per_op"]
        - frame["baseline_share"] * profile["baseline_us_per_op"]
        for frame in profile["stacks"]
        if "_sys_" in frame["name"]
    }
    assert "pread" in max(added, key=added.get)


def test_fsyncs_lead_for_mariadbs_flush_setting(agent, api, mariadb):
    def flush(value):
        login = [mariadb.client, "--no-defaults", "-S", str(mariadb.socket), "-u", "root", "-e"]
        return [*login, f"SET GLOBAL innodb_flush_log_at_trx_commit={value}"]

    options = [*mariadb.sysbench_options(), f"--mysql-db={new_database(mariadb)}"]
    sysbench = [program("sysbench", "sysbench"), "oltp_update_non_index", *options]
    subprocess.run([*sysbench, "prepare"], check=True, capture_output=True)
    plan = (
        f"[workload w]\ncommand = {shlex.join(sysbench)} --events=500 run\n"
        f"[variant a]\nsetup = {shlex.join(flush(1))}\n"
        f"[variant b]\nsetup = {shlex.join(flush(2))}\n"
    )

    try:
        found = measure_until_proven(agent, api, plan)
    finally:
        subprocess.run(flush(1), check=True)

    assert differing(found) == ["setting.innodb_flush_log_at_trx_commit"]
    assert found["why"]["costs"][0]["metric"] == "db.innodb_data_fsyncs_per_op"
    assert "What differs: innodb_flush_log_at_trx_commit (1 → 2)." in found["finding"]
    assert (
        "goes with InnoDB's fsyncs (db.innodb_data_fsyncs_per_op), which fell" in found["finding"]
    )
    assert not {"confounded", "mixed"} & set(codes(found))


def test_commit_delay_is_named_for_postgresql_and_equal_variants_get_no_cause(agent, api):
    with PostgreSQL(durable=True) as server:
        pgbench = [program("pgbench", "postgresql"), server.url()]
        subprocess.run([*pgbench, "-i", "-I", "dt"], check=True, capture_output=True)
        script = agent.file("insert.sql", "INSERT INTO pgbench_history (tid) VALUES (1);\n")
        plan = f"[workload w]\ncommand = {shlex.join(pgbench)} -n -f {script} -t 10\n" + "".join(
            f"[variant {name}]\nenv = PGOPTIONS='-c commit_siblings=0 -c commit_delay={delay}'\n"
            for name, delay in (("a", 0), ("b", 20_000), ("c", 0))
        )
        found = measure_until_proven(agent, api, plan)

    assert only(found["cells"])["verdict"] == "worse"
    assert differing(found) == ["setting.commit_delay"]
    assert "What differs: commit_delay (0 → 20000)." in found["finding"]
    # Each transaction flushes the log once, however long pgbench took to start.
    flushes = only(found["why"]["costs"], metric="db.wal_sync_per_op")
    assert (flushes["baseline_mean"], flushes["mean"]) == pytest.approx((1, 1), abs=0.5)
    assert not flushes["moved_with_result"]

    # So strict that chance does not fail the test one time in twenty.
    equal = api.compare(by=["variant"], test="auto", filter=["variant=a,c"], alpha=0.001)
    assert (differing(equal), equal["why"]["explanations"]) == ([], [])
    assert equal["why"]["costs"]
    assert not any(cost["moved_with_result"] for cost in equal["why"]["costs"])


def test_the_agent_sends_long_and_empty_settings_and_how_the_benchmark_connects(agent, mariadb):
    client = [mariadb.client, "--no-defaults", "-usbtest", f"-p{mariadb.password}", "-e", "DO 1"]
    for address in (["-S", mariadb.socket], ["-h127.0.0.1", f"-P{mariadb.port}"]):
        agent("run", "--time", "--", *client, *address)

    first, second = (read_settings(json.loads(entry.parts["db"])) for entry in agent.queued())
    assert {first.pop("connection"), second.pop("connection")} == {"socket", "tcp"}
    assert first == second
    assert first["setting.optimizer_switch.index_merge"] == "on"
    assert first["setting.max_user_connections"] == "0"
    assert first["setting.replicate_do_db"] == "(empty)"
    assert not {"setting.port", "setting.hostname", "setting.datadir"} & first.keys()
