import shlex
from pathlib import Path

import pytest

from benchdash_agent.benchmark import Command
from benchdash_agent.target import is_this_machine, target_of


def command(line):
    return Command(tuple(shlex.split(line)))


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("sysbench cpu run", "sysbench cpu --threads=8 run"),
        ("sysbench --threads=2 cpu run", "sysbench cpu --threads=8 run"),
        ("sysbench --test=oltp --num-threads=2 run", "sysbench --test=oltp --num-threads=8 run"),
        (
            "taskset -c 0-3 /opt/pgbench -c4 -j 2 db",
            "taskset -c 0-3 /opt/pgbench --client=8 -j 2 db",
        ),
        ("sudo -u mysql ./tpcc.lua run", "sudo -u mysql ./tpcc.lua --threads=8 run"),
        ("pgbench -c {threads} -j {threads}", "pgbench -c 8 -j 8"),
        ("pgbench -nSc 4 db", "pgbench --client=8 -nS db"),
        ("pgbench -nc4 --cli 3 -dcars", "pgbench --client=8 -n -dcars"),
        ("sh -c 'pgbench -c 4 $DB 2>&1|cat'", "sh -c 'pgbench --client=8 $DB 2>&1|cat'"),
        (
            "bash -ec 'echo pgbench; pgbench -i; psql -c x && >log pgbench -S; true'",
            "bash -ec 'echo pgbench; pgbench -i; psql -c x && pgbench --client=8 -S >log; true'",
        ),
        ("ssh db1 'sysbench \"$T\" run'", "ssh db1 'sysbench \"$T\" --threads=8 run'"),
        ("su me -c 'cd x; /bin/pgbench'", "su me -c 'cd x; /bin/pgbench --client=8'"),
        ("sh -c 'pgbench -c $BENCHDASH_THREADS'", "sh -c 'pgbench -c $BENCHDASH_THREADS'"),
        ("awk '{print ${threads}}'", "awk '{print ${threads}}'"),
    ],
)
def test_the_thread_count_is_put_where_the_tool_reads_it(given, expected):
    assert command(given).with_threads(8) == command(expected)


@pytest.mark.parametrize(
    ("line", "engine", "host"),
    [
        ("sysbench cpu --mysql-host=db1 run", None, ""),
        ("sysbench oltp_read_only run", "mysql", "localhost"),
        ("sysbench oltp_read_only --mysql_host=db1,db2 run", "mysql", "db1"),
        (
            "sysbench x.lua --db-driver=pgsql --pgsql-host=db1 --mysql-host=no run",
            "postgresql",
            "db1",
        ),
        ("./wrapper.sh --mysql-host=db1", "mysql", "db1"),
        ("pgbench -S -T 10 -hdb1 bench", "postgresql", "db1"),
        ("pgbench -n --host db1", "postgresql", "db1"),
        ("pgbench -c 4 postgres://me:pw@db1:5433/bench", "postgresql", "db1"),
        ("pgbench 'dbname=bench host=db1'", "postgresql", "db1"),
        ("env PGHOST=db1 pgbench", "postgresql", "db1"),
        ("psql -c 'select 1' -d postgresql://[2001:db8::1]/x", "postgresql", "2001:db8::1"),
        ("mysql -p -h db1 -e 'select 1'", "mysql", "db1"),
        ("sh -c 'mysql --host=db1 < q.sql | grep -h x'", "mysql", "db1"),
        ("docker exec -i mysql sysbench oltp_insert --mysql-host=db1 run", "mysql", "db1"),
        ("sysbench oltp_insert --mysql-host=db1 --mysql-socket=/s run", "mysql", "localhost"),
        ("sh -c 'H=db1; psql -h db2 -c x; pgbench -h $H; true'", "postgresql", "db1"),
        ("env PGHOST=db1 sh -c 'pgbench|cat'", "postgresql", "db1"),
        ("docker exec pg pgbench", None, "the far side of docker"),
        ("docker run --network host pg pgbench -h 127.0.0.1", "postgresql", "127.0.0.1"),
        ("sudo kubectl exec mysql -- pgbench -h db1", None, "the far side of kubectl"),
        ("timeout 60 ssh db1 ./bench.sh", None, "the far side of ssh"),
        ("sh -c 'date; ssh db1 pgbench -S | cat'", None, "the far side of ssh"),
        ("gzip -h db1", None, ""),
    ],
)
def test_the_target_is_read_as_the_tool_would_read_it(line, engine, host):
    target = target_of(command(line), {}, Path())

    assert (target.connection and target.connection.engine, target.host) == (engine, host)


def test_a_warm_up_replaces_the_length_and_keeps_the_letters_beside_it():
    assert command("pgbench -St 1000 db").with_duration(5) == command("pgbench --time=5 -S db")


@pytest.mark.parametrize(
    ("line", "variable", "value"),
    [
        ("sh -c 'pgbench bench; true'", "PGDATABASE", "bench"),
        ("pgbench -Sdbench", "PGDATABASE", "bench"),
        ("pgbench -dSc4 bench", "PGDATABASE", "bench"),
        ("pgbench", "PGPORT", "6000"),
        ("sysbench oltp_insert --db-driver=pgsql run", "PGPORT", "5432"),
    ],
)
def test_postgresql_is_asked_where_the_tool_connects(line, variable, value):
    target = target_of(command(line), {"PGPORT": "6000"}, Path())

    assert target.connection.environment[variable] == value


@pytest.mark.parametrize(
    "line", ["env TMP=/logs hammerdbcli auto x", "sh -c 'export TMP=/logs; hammerdbcli auto x'"]
)
def test_hammerdbs_logs_are_sought_with_its_own_environment(line):
    assert target_of(command(line), {"TMP": "/tmp"}, Path()).environment["TMP"] == "/logs"


def test_sysbenchs_config_file_names_the_target_and_its_password(tmp_path):
    (tmp_path / "sb.conf").write_text(
        "mysql-host='db1', db2 # two\r\nmysql-password=\"in the #file\"\r\nmysql-host = unread\r\n"
    )

    target = target_of(command("sysbench --config-file=sb.conf oltp_insert run"), {}, tmp_path)

    assert (target.host, list(target.secrets)) == ("db1", ["in the #file"])


@pytest.mark.parametrize(
    "script",
    [
        "dbset db pg\ndiset connection pg_host db1\n"
        'diset tpcc pg_user me\ndiset tpcc pg_pass "a b"',
        "dbset('db','pg')\ndiset('connection','pg_host','db1')\n"
        "diset('tpcc', 'pg_user', 'me')\ndiset('tpcc','pg_pass','a b')",
    ],
)
def test_a_hammerdb_script_gives_the_connection(tmp_path, script):
    (tmp_path / "script").write_text(script)

    target = target_of(command("sh -c 'exec ./hammerdbcli auto script'"), {}, tmp_path)

    assert target.is_hammerdb
    assert target.connection.environment == {"PGHOST": "db1", "PGUSER": "me", "PGPASSWORD": "a b"}


@pytest.mark.parametrize(
    ("host", "local"),
    [("", True), ("localhost", True), ("127.0.0.2", True), ("/run/pg", True), ("192.0.2.7", False)],
)
def test_a_host_is_local_only_if_it_is_one_of_this_machines_addresses(host, local):
    assert is_this_machine(host) is local
