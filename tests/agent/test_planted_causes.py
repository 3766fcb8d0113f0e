"""Real servers with one thing changed, measured by the agent. The labels give no hint of what."""

import json
import subprocess

import pytest

from runs.hostfacts.settings import read_settings
from tests.agent.test_real_benchmarks import new_database
from tests.support.processes import program
from tests.support.services import PostgreSQL
from tests.support.tables_of_runs import codes, only

pytestmark = pytest.mark.slow


def measure(agent, api, side, command, **variables):
    """One run, taken from the agent's spool to the API as the agent would send it."""
    known = {entry.path for entry in agent.queued()}
    agent("run", "--label", f"side={side}", "--", *command, **variables)
    [entry] = [entry for entry in agent.queued() if entry.path not in known]
    parts = dict(entry.parts)
    assert api.send_form(parts.pop("file"), meta=entry.meta, **parts).status_code == 201


def measure_until_proven(api, one_round):
    """Three rounds do on a quiet machine, and a busy one gets as many as it needs."""
    for rounds in range(1, 21):
        one_round()
        if rounds >= 3:
            found = api.compare(by=["side"], test="auto", filter=["side=a,b"])
            if only(found["cells"])["verdict"] in ("better", "worse"):
                return found
    pytest.fail(found["finding"])


def differing(found):
    return [entry["dimension"] for entry in found["environment"] if entry["role"] == "differs"]


def test_fsyncs_lead_for_mariadbs_flush_setting(agent, api, mariadb):
    def flush(value):
        login = [mariadb.client, "--no-defaults", "-S", mariadb.socket, "-u", "root", "-e"]
        subprocess.run([*login, f"SET GLOBAL innodb_flush_log_at_trx_commit={value}"], check=True)

    options = [*mariadb.sysbench_options(), f"--mysql-db={new_database(mariadb)}"]
    sysbench = [program("sysbench", "sysbench"), "oltp_update_non_index", *options]
    subprocess.run([*sysbench, "prepare"], check=True, capture_output=True)

    def both_sides():
        for side, value in (("a", 1), ("b", 2)):
            flush(value)
            measure(agent, api, side, [*sysbench, "--events=1000", "run"])

    try:
        found = measure_until_proven(api, both_sides)
    finally:
        flush(1)

    assert differing(found) == ["setting.innodb_flush_log_at_trx_commit"]
    assert found["why"]["costs"][0]["metric"] == "db.innodb_data_fsyncs_per_op"
    assert "What differs: innodb_flush_log_at_trx_commit (1 → 2)." in found["finding"]
    assert "goes with db.innodb_data_fsyncs_per_op, which fell" in found["finding"]
    assert not {"confounded", "mixed"} & set(codes(found))


def test_commit_delay_is_named_for_postgresql_and_equal_variants_get_no_cause(agent, api):
    with PostgreSQL(durable=True) as server:
        pgbench = [program("pgbench", "postgresql"), server.url()]
        subprocess.run([*pgbench, "-i", "-I", "dt"], check=True, capture_output=True)
        script = agent.file("insert.sql", "INSERT INTO pgbench_history (tid) VALUES (1);\n")
        command = [*pgbench, "-n", "-f", script, "-t", "10"]

        def all_sides():
            for side, delay in (("a", 0), ("b", 20_000), ("c", 0)):
                options = f"-c commit_siblings=0 -c commit_delay={delay}"
                measure(agent, api, side, command, PGOPTIONS=options)

        found = measure_until_proven(api, all_sides)

    assert only(found["cells"])["verdict"] == "worse"
    assert differing(found) == ["setting.commit_delay"]
    assert "What differs: commit_delay (0 → 20000)." in found["finding"]
    # Each transaction flushes the log once, however long pgbench took to start.
    flushes = only(found["why"]["costs"], metric="db.wal_sync_per_op")
    assert (flushes["baseline_mean"], flushes["mean"]) == pytest.approx((1, 1), abs=0.5)
    assert not flushes["moved_with_result"]

    # So strict that chance does not fail the test one time in twenty.
    equal = api.compare(by=["side"], test="auto", filter=["side=a,c"], alpha=0.001)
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
