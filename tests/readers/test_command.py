"""The facts in command lines, as an agent reports them and as people paste them."""

import shlex

import pytest

from runs.dimensions import is_inert
from runs.readers.command import read_command
from tests.support.logs import codes, fixture_text, only_run, read_log

MUTEX = fixture_text("sysbench/mutex.log")
PREPARE = fixture_text("sysbench/prepare.log")


def facts_of(line):
    return read_command(shlex.split(line))


@pytest.mark.parametrize(
    "line",
    [
        "sysbench tpcc --threads=8 --table-size=50 run",
        "/opt/bin/sysbench-1.0.20 --table_size=50 /usr/share/tpcc.lua run --threads=8",
        "./tpcc.lua --threads=8 --table-size=50 run",
        "sysbench --test=db/tpcc.lua --num-threads=8 --table-size=50 run",
        "sudo -u sysbench env A=1 numactl -N 0 taskset -c 1-3 time sysbench tpcc --threads=8 "
        "--table-size=50 run",
        "docker run --rm --name sysbench lab/sysbench:1.0 tpcc --threads=8 --table-size=50 run",
        "docker exec sysbench sysbench --test=tpcc --threads=8 --table-size=50 run",
        "sh -c 'sysbench tpcc --threads=8 --table-size=50 run 2>&1 | tee log'",
        "bash -c 'sysbench tpcc prepare && sysbench tpcc --threads=8 >x --table-size=50 run; true'",
        "ssh db1 'sysbench tpcc --threads=8 --table-size=50 run'",
    ],
)
def test_a_sysbench_command_is_read_however_it_is_launched(line):
    expected = {"tool": "sysbench", "workload": "tpcc", "threads": "8", "param.table_size": "50"}

    assert facts_of(line) == expected


@pytest.mark.parametrize(
    ("options", "db"),
    [
        ("oltp_insert --db-driver=pgsql --mysql-user=a", "postgresql"),
        ("oltp_insert --mysql-user=a", "mysql"),
        ("oltp_insert", None),
        ("cpu --mysql-user=a", None),
    ],
)
def test_the_database_follows_from_the_driver(options, db):
    assert facts_of(f"sysbench {options} run").get("db") == db


def test_pgbench_options_get_their_long_names():
    line = "pgbench -nc8 -j 2 --time 60 -M prepared -D rows=5 -b sel@3 -f q/a.sql shop"

    assert facts_of(line) == {
        "tool": "pgbench", "db": "postgresql", "workload": "select-only@3+a", "threads": "8",
        "param.no_vacuum": "on", "param.jobs": "2", "param.time": "60", "param.dbname": "shop",
        "param.protocol": "prepared", "param.define.rows": "5",
    }  # fmt: skip


@pytest.mark.parametrize(
    "line", ["pgbench -S -dbench", "pgbench -dS bench", "sh -c 'pgbench -S bench; true'"]
)
def test_the_name_of_the_database_is_not_taken_for_options(line):
    facts = facts_of(line)

    assert (facts["workload"], facts["param.dbname"]) == ("select-only", "bench")


def test_a_script_with_two_benchmarks_gives_only_what_they_share():
    facts = facts_of("sh -c 'sysbench cpu --time=1 run; sysbench mutex --time=1 run'")

    assert facts == {"tool": "sysbench", "param.time": "1"}


def test_a_pgbench_command_and_its_log_agree():
    facts = facts_of("pgbench -c 4 -j 2 -T 3 -P 1 -r -l -h db1 -p 5433 -U me --random-seed=1 shop")

    telling = {key: value for key, value in facts.items() if not is_inert(key)}
    assert telling.items() <= only_run(fixture_text("pgbench/tpcb.log")).facts.items()


@pytest.mark.parametrize(
    "line",
    [
        "sysbench a --mysql-password=hunter2 --pgsql_password=hunter2 run",
        "sysbench a --mongo-url=mongodb://me:hunter2@db1/x --anything=*** run",
        "sysbench a '--dsn=host=db1 password=hunter2' run",
        "env PGPASSWORD=hunter2 pgbench -c 1 postgresql://me:hunter2@db1/shop",
        "pgbench -D password=hunter2 'host=db1 password=hunter2'",
    ],
)
def test_no_secret_becomes_a_fact(line):
    facts = facts_of(line)

    assert "tool" in facts
    assert "hunter2" not in str(facts)
    assert "***" not in str(facts)


@pytest.mark.parametrize(
    "line",
    ["", "ls -l", "echo sysbench cpu run", "sudo apt install sysbench", "pgbench --nonsense"],
)
def test_other_commands_have_no_facts(line):
    assert facts_of(line) == {}


@pytest.mark.parametrize(
    "pasted",
    [
        "sysbench mutex --mutex-num=9 run",
        "[me@db1 sysbench]# sysbench mutex --mutex-num=9 run 2>&1 | tee out.log",
        "me@db1:~$sysbench mutex --mutex-num='9' run > out.log",
        "+ cd /opt/sysbench;./sysbench mutex --mutex-num=9 --threads=$N run  # it's slow",
        "$ sysbench mutex \\\n>   --mutex-num=9 \\\n\n>   run",
        'Running: bash -c "sysbench mutex --mutex-num=9 run"',
        "$ sysbench mutex --mutex-num=77\b\b9 run",
        "$ sysbench mutex --mutex-nmu=1 run\ninvalid option\n$ sysbench mutex --mutex-num=9 run",
        f"sysbench a prepare\nsysbench mutex --mutex-num=9 run\nsysbench a cleanup\n{PREPARE}",
    ],
)
def test_a_pasted_command_names_the_run_that_follows(pasted):
    extra = {"workload": "mutex", "param.mutex_num": "9"}

    assert only_run(f"{pasted}\n{MUTEX}").facts == only_run(MUTEX).facts | extra


@pytest.mark.parametrize(
    "pasted",
    [
        "sysbench cpu run\nsysbench mutex run",
        "sysbench cpu prepare",
        "./go.sh: line 3:  4242 Killed                  sysbench cpu run",
        " Performance counter stats for 'sysbench cpu run':",
        "We used sysbench for this run",
    ],
)
def test_a_command_that_may_not_be_the_runs_is_not_used(pasted):
    assert only_run(f"{pasted}\n{MUTEX}").facts == only_run(MUTEX).facts


@pytest.mark.parametrize("options", ["cpu --threads=3", "memory --threads=2"])
def test_a_command_that_the_output_contradicts_is_ignored_with_a_warning(options):
    log = fixture_text("sysbench/cpu.log")

    run = only_run(f"$ sysbench {options} --time=9 run\n{log}")

    assert (run.facts, codes(run)) == (only_run(log).facts, ["command-mismatch"])


@pytest.mark.parametrize(
    ("pasted", "workloads"),
    [
        ("$ sysbench mutex run", ["mutex", None]),
        ("$ for i in 1 2; do sysbench mutex run; done", ["mutex", "mutex"]),
    ],
)
def test_only_a_loop_speaks_for_later_runs_too(pasted, workloads):
    runs = read_log(f"{pasted}\n{MUTEX}{MUTEX}").runs

    assert [run.facts.get("workload") for run in runs] == workloads
