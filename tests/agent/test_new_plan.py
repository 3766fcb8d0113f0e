"""`plan --new`, with real MariaDB and PostgreSQL."""

import re
import subprocess

import psycopg
import pytest

from benchdash_agent.messages import AgentError
from benchdash_agent.plans.discovery import database_for, running_databases
from tests.support.processes import program


def run_briefly(agent, stored, **variables):
    """The written plan, with one tiny run a side."""
    plan = agent.folder / "plan.ini"
    text = re.sub(
        r"(?m)^(max_repeat|time_limit|warmup|\[workload read_only|.*oltp_read_only).*",
        "",
        plan.read_text(),
    )
    for old, new in [
        ("until-decided", "1"),
        ("threads = .*", "threads = 1"),
        ("--time=10 --report", "--events=5 --report"),
        ("--time=10", "--transactions=5"),
        ("size=100000", "size=100"),
        ("scale=5", "scale=1"),
    ]:
        text = re.sub(old, new, text)
    plan.write_text(text)
    link = agent("plan", plan, **variables).stdout.split()[-1]
    comparison = stored.get(f"comparisons/{link.rpartition('/')[2]}/")
    assert [variant["runs"] for variant in comparison["variants"]] == [1, 1]
    assert "confounded" not in comparison["cells"][0]["flags"]


@pytest.mark.slow
def test_a_plan_for_a_mariadb_found_here_runs_and_drops_its_database(agent, stored, mariadb):
    program("sysbench", "sysbench")
    [found] = [one for one in running_databases() if str(mariadb.socket) in one.settings.values()]

    agent("plan", "--new", "plan.ini", "--db", found.url)
    run_briefly(agent, stored, DB_USER=mariadb.user, DB_PASSWORD=mariadb.password)

    ask = [mariadb.client, "--no-defaults", "-S", mariadb.socket, "-uroot", "-e", "SHOW DATABASES"]
    assert "benchdash_" not in subprocess.run(ask, capture_output=True, text=True).stdout


@pytest.mark.slow
def test_a_plan_for_a_named_postgresql_runs_and_leaves_its_tables(agent, stored, postgresql):
    url = postgresql.new_database()
    agent.env["PATH"] += ":" + str(program("pgbench", "postgresql")).rpartition("/")[0]
    assert str(postgresql.port) in [one.settings.get("port") for one in running_databases()]

    agent("plan", "--new", "plan.ini", "--db", url)
    run_briefly(agent, stored)

    with psycopg.connect(url) as connection:
        assert connection.execute("SELECT count(*) FROM pgbench_branches").fetchone() == (1,)


def test_a_new_plan_has_no_password_and_replaces_no_file(agent):
    done = agent("plan", "--new", "--db", "mysql://me:wren-4-slate@127.0.0.1:1/shop")
    assert "wren" not in done.stdout + done.stderr
    assert "Export it as DB_PASSWORD" in done.stderr

    plan = agent.file("plan.ini", done.stdout)
    assert "exists" in agent("plan", "--new", plan, "--db", "postgresql:///x", status=2).stderr
    assert plan.read_text() == done.stdout


def test_the_database_must_be_the_only_one_here_or_be_named(tmp_path):
    def listen(*names):
        lines = [f"0: 2 0 00010000 0001 01 7 {tmp_path / name}" for name in names]
        (tmp_path / "net" / "unix").write_text("\n".join(["Num", *lines]))
        for name in names:
            (tmp_path / name).touch()

    (tmp_path / "net").mkdir()
    listen("other.sock", "mysqlx.sock")
    with pytest.raises(AgentError, match="No MariaDB, MySQL or PostgreSQL"):
        database_for("", tmp_path)
    listen("mysqld.sock", ".s.PGSQL.5433")
    with pytest.raises(AgentError, match="Several databases"):
        database_for("", tmp_path)
    assert database_for("postgres", tmp_path).settings == {"host": str(tmp_path), "port": "5433"}
