"""What a comparison says differs, and which cost it says the change goes with."""

import itertools

import pytest

from runs.analysis import settings
from tests.support.api import accepted
from tests.support.tables_of_runs import codes, design, measured, only, table, warning

QUIET = [100, 101, 99]
FLUSH = "setting.innodb_flush_log_at_trx_commit"
USUAL = {
    "version": "10.11.6-MariaDB", "sync_binlog": "0", "innodb_spin_wait_delay": "4",
    "optimizer_switch": "index_merge=on,mrr=off", "sql_mode": "",
}  # fmt: skip
_numbers = itertools.count()


def send(api, labels, variables=(), **more):
    """A timed run with a `db` part, in which a server's incidental settings are always new."""
    number = str(next(_numbers))
    incidental = (
        "port", "hostname", "server_id", "server_uid", "gtid_binlog_pos", "timestamp", "tmpdir",
        "general_log_file", "report_password", "version_source_revision",
    )  # fmt: skip
    variables = {**USUAL, **dict.fromkeys(incidental, number), **dict(variables)}
    meta = {"execution_id": f"run-{number}", "labels": labels, "elapsed_s": 1 + int(number) / 1e6}
    part = {"format": 1, "engine": "mysql", "variables": variables, **more}
    accepted(api.send_form("done", meta=meta, db=part))


def differing(found):
    entries = found["environment"]
    return {one["dimension"]: one["values"] for one in entries if one["role"] == "differs"}


def test_any_captured_setting_that_differs_is_listed_but_is_no_dimension(api):
    changed = {
        "innodb_spin_wait_delay": "96", "optimizer_switch": "index_merge=off,mrr=off",
        "sql_mode": "ANSI", "only_in_this_release": "1",
    }  # fmt: skip
    for _ in range(2):
        send(api, {"side": "a"}, connection="socket")
        send(api, {"side": "b"}, changed, connection="tcp")
    found = api.compare(by=["side"])
    assert differing(found) == {
        "connection": [["socket"], ["tcp"]],
        "setting.innodb_spin_wait_delay": [["4"], ["96"]],
        "setting.optimizer_switch.index_merge": [["on"], ["off"]],
        "setting.sql_mode": [["(empty)"], ["ANSI"]],
    }
    assert sorted(warning(found, "confounded")["dimensions"]) == sorted(differing(found))
    assert "mixed" not in codes(found)
    assert not differing(found).keys() & api.runs()[0]["dimensions"].keys()

    accepted(api.patch("~/", {"acknowledged": list(differing(found))}))
    assert "confounded" not in codes(api.compare(by=["side"]))


def test_a_setting_that_changed_among_a_sides_runs_is_mixed_and_not_what_was_varied(api):
    for side, delay in [("a", "4"), ("a", "4"), ("b", "4"), ("b", "9")]:
        send(api, {"side": side}, {"innodb_spin_wait_delay": delay})
    found = api.compare(by=["side"])
    assert warning(found, "mixed")["dimensions"] == ["setting.innodb_spin_wait_delay"]
    assert found["why"]["explanations"] == []


def test_the_newest_run_of_every_side_is_read_before_any_other(api, monkeypatch):
    monkeypatch.setattr(settings, "MOST_READ", 2)
    for side, delay in [("a", "1"), ("a", "2"), ("a", "3"), ("b", "4"), ("b", "5")]:
        send(api, {"side": side}, {"innodb_spin_wait_delay": delay})
    assert differing(api.compare(by=["side"])) == {"setting.innodb_spin_wait_delay": [["3"], ["5"]]}


def test_options_that_name_a_socket_and_an_address_are_a_difference(api):
    runs = measured(QUIET, branch="a", **{"param.mysql_host": "localhost"})
    api.upload(table(runs + measured(QUIET, branch="b", **{"param.mysql_host": "127.0.0.1"})))
    assert warning(api.compare(by=["branch"]), "confounded")["dimensions"] == ["connection"]


@pytest.mark.parametrize(
    ("label", "levels", "beside", "is_varied", "confounders"),
    [
        ("flush", "12", None, True, []),
        ("durability", "ab", None, True, []),
        ("flush", "ab", "kernel", True, ["kernel"]),
        ("durability", "12", "setting.sync_binlog", True, ["setting.sync_binlog"]),
        ("flush", "12", "setting.innodb_flush_method", True, ["setting.innodb_flush_method"]),
        ("durability", "ab", "kernel", False, [FLUSH, "kernel"]),
        ("branch", "ab", None, False, [FLUSH]),
        ("kernel", "12", None, False, [FLUSH]),
    ],
)
def test_the_setting_that_a_label_stands_for_is_no_confounder(
    api, label, levels, beside, is_varied, confounders
):
    runs = []
    for level, flush, other in zip(levels, "12", "78", strict=True):
        runs += measured(
            QUIET, **{label: level, FLUSH: flush} | ({beside: other} if beside else {})
        )
    api.upload(table(runs))
    found = api.compare(by=[label])
    assert FLUSH in differing(found)
    assert ("What differs: innodb_flush_log_at_trx_commit (1 → 2)" in found["finding"]) == is_varied
    warned = [one["dimensions"] for one in found["warnings"] if one["code"] == "confounded"]
    assert warned == [confounders] * bool(confounders)
    assert ("the cause may not be" in found["finding"]) == bool(confounders)


@pytest.mark.parametrize("test", ["welch", "paired", "auto"])
@pytest.mark.parametrize("left", [0, 0.0008])
def test_costs_are_judged_in_the_cells_that_changed_even_if_they_fall_to_zero(api, test, left):
    def level(run):
        writes, jitter = run["workload"] == "write", 1 + run["repetition"] / 100
        is_faster = writes and run["flush"] == 2
        return {
            "qps": (1000 + 900 * is_faster) * (1 + run["repetition"] * run["flush"] / 1000),
            "db.fsyncs_per_op": writes * (left if is_faster else 0.212) * jitter,
            "iowait_us_per_op": (0.1 if is_faster else 300) * jitter,
            # Exact but negligible; proven but slight; large but erratic.
            "db.checkpoints_per_op": 0 if is_faster else 1e-5,
            "db.bytes_sent_per_op": 60 - 2 * is_faster + run["repetition"] * run["flush"] / 100,
            "disk_reads_per_op": 900 * (run["flush"] == 1 and run["repetition"] == 0) + jitter,
        }

    workloads = ["read", "scan", "write"]
    api.upload(table(design(level, flush=[1, 2], workload=workloads, repetition=range(4))))
    found = api.compare(by=["flush"], test=test)
    assert [cost["metric"] for cost in found["why"]["costs"] if cost["moved_with_result"]] == [
        "db.fsyncs_per_op",
        "iowait_us_per_op",
        "db.checkpoints_per_op",
    ]
    assert only(found["why"]["explanations"])["cost"] == "db.fsyncs_per_op"
    assert "The change goes with db.fsyncs_per_op, which fell from 0.2152 to " in found["finding"]


def test_a_result_that_is_not_proven_has_no_cause(api):
    def level(run):
        is_b = run["side"] == "b"
        qps = 1000 + 100 * run["repetition"] - 50 * is_b
        return {"qps": qps, "db_syscalls_per_op": 10 + 5 * is_b + run["repetition"] / 100}

    api.upload(table(design(level, side="ab", repetition=range(3))))
    why = api.compare(by=["side"])["why"]
    cost = only(why["costs"])
    assert (cost["confirmed_count"], cost["moved_with_result"]) == (1, False)
    assert why["explanations"] == []


def test_read_and_write_calls_give_no_measured_rate_of_system_calls(api):
    micro = {"workload": "syscall", "param.syscalls_per_event": 1000}
    oltp = {"workload": "oltp", "db_read_calls_per_op": 3, "db_write_calls_per_op": 2}
    runs = [{**micro, "pti": "off", "eps": 20_000}, {**micro, "pti": "on", "eps": 5000}]
    api.upload(table(runs + [{**oltp, "pti": pti, "qps": 10_000} for pti in ("off", "on")]))
    cost = only(api.compare(by=["pti"], metric=["qps", "eps"])["why"]["syscalls"])
    assert cost["predictions"] == []


@pytest.mark.parametrize(("system_us", "cause"), [(26, None), (400, "cpu_system_us_per_op")])
def test_a_counter_of_the_whole_machine_that_mirrors_throughput_is_no_cause(api, system_us, cause):
    def level(run):
        figures = {
            "qps": (2184, 845.6),
            "context_switches_per_op": (1.729, 6.721),
            "cpu_user_us_per_op": (754, 2065),
            "cpu_system_us_per_op": (10, system_us),
        }
        jitter = 1 + run["repetition"] / 100
        return {name: both[run["side"] == "b"] * jitter for name, both in figures.items()}

    api.upload(table(design(level, side="ab", repetition=range(3))))
    found = api.compare(by=["side"])
    moved = [cost["metric"] for cost in found["why"]["costs"] if cost["moved_with_result"]]
    assert moved == [cause] * bool(cause)
    assert ("goes with" in found["finding"]) == bool(cause)


@pytest.mark.parametrize("metric", ["qps", "latency_avg_ms"])
@pytest.mark.parametrize(
    ("counter", "qps", "per_second", "is_cause"),
    [
        ("db.buffers_checkpoint_per_op", 5000, (300, 300), False),
        ("db.innodb_data_fsyncs_per_op", 5000, (1, 1.3), False),
        ("db_write_calls_per_op", 4, (12, 12), False),
        ("db.wal_bytes_per_op", 5000, (9000, 9000), False),
        ("db.tup_returned_per_op", 200, (700, 700), False),
        # Mostly the benchmark's own rows, and some that are read in the background.
        ("db.tup_returned_per_op", 5000, (50_000, 35_000), False),
        ("db.buffers_checkpoint_per_op", 5000, (30, 300), True),
        # A disk at its limit, and two flushes for each operation in place of one.
        ("db.innodb_data_fsyncs_per_op", 5000, (5000, 5000), True),
        ("db.wait.wal_io_us_per_op", 4, (9e5, 9e5), True),
    ],
)
def test_a_counter_that_ticks_with_time_is_no_cause(
    api, metric, counter, qps, per_second, is_cause
):
    def level(run):
        is_b = run["side"] == "b"
        rate = qps / (1 + is_b) * (1 + run["repetition"] / 100)
        return {"qps": rate, "latency_avg_ms": 1000 / rate, counter: per_second[is_b] / rate}

    api.upload(table(design(level, side="ab", repetition=range(3))))
    found = api.compare(by=["side"], metric=[metric])
    assert only(found["cells"])["verdict"] == "worse"
    assert only(found["why"]["costs"])["moved_with_result"] == is_cause
    assert ("goes with" in found["finding"]) == is_cause
