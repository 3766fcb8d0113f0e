import pytest

from runs.problems import Refusal
from runs.readers import read_upload
from runs.readers.parsed import ReadOptions
from tests.support.shared import FIXTURES

DIED = (FIXTURES / "faults" / "pgbench-died-early-a.log").read_text()
CPU = (FIXTURES / "sysbench" / "cpu.log").read_text()


def read(text):
    return read_upload(text.encode(), ReadOptions())


@pytest.mark.parametrize(
    ("tool", "output"),
    [
        (
            "tpcc-mysql",
            "MEASURING START.\n\n  10, trx: 912, 95%: 9.483, 99%: 18.738, max_rt: 213.1\n",
        ),
        ("YCSB", "[OVERALL], RunTime(ms), 10110\n[OVERALL], Throughput(ops/sec), 98.9\n"),
        ("BenchBase", '{\n "DBMS Type": "POSTGRES",\n "Latency Distribution": {"Maximum": 9}\n}\n'),
        (
            "BenchBase",
            "Time (seconds),Throughput (requests/second),Latency (ms)\n0,9.2,1.5\n",
        ),
        ("fio", "job: (groupid=0, jobs=1): err= 0: pid=71\n  read: IOPS=9120, BW=35.6MiB/s\n"),
        ("fio", '{\n  "fio version" : "fio-3.33",\n  "jobs" : [{"iops": 9}]\n}\n'),
    ],
)
def test_another_tools_output_is_refused_by_its_name(tool, output):
    with pytest.raises(Refusal, match=f"output of {tool}, "):
        read(output)


@pytest.mark.parametrize(
    "unread",
    [
        "$ sysbench memory run\nops/s: 2400.50\n",
        "sysbench 1.0.20 (using system LuaJIT 2.1.0-beta3)\nrate = 2400.50\n",
    ],
)
def test_a_run_in_an_unknown_layout_gives_a_warning_before_or_after_a_good_one(unread):
    good = f"$ sysbench cpu run\n{CPU}"
    for log in (unread + good, good + unread):
        reading = read(log)

        assert (len(reading.runs), [one.code for one in reading.warnings]) == (1, ["unread-run"])


@pytest.mark.parametrize(
    ("processed", "connecting_ms", "status"),
    [(2_399_000, 7, "ok"), (1_600_000, 20_000, "ok"), (1_600_000, 7, "incomplete")],
)
def test_pgbench_is_ok_only_if_it_lasted_its_duration(processed, connecting_ms, status):
    log = DIED.replace(": 412", f": {processed}").replace("7.100", f"{connecting_ms}.000")

    assert [run.status for run in read(log).runs] == [status]


def test_a_failed_initialisation_is_no_run_even_without_its_command():
    log = (FIXTURES / "faults" / "init-error-is-a-run-a.log").read_text().partition("\n")[2]

    reading = read(log)

    assert reading.runs == []
    assert 'role "bench" does not exist' in reading.warnings[0].message
