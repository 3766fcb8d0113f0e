"""Beyond the grid: several metrics, two factors, concurrency, steady state, and why."""

import re

import numpy as np
import pytest
from scipy import stats

from tests.support.api import refused
from tests.support.samples import SYSBENCH
from tests.support.tables_of_runs import codes, design, matching, only, table, warning

PTI = ["off", "on"]


def test_a_throughput_gain_that_costs_tail_latency_is_seen(api):
    def level(run):
        is_on = run["pti"] == "on"
        return {
            "qps": 1000 + 100 * is_on,
            "latency_p95_ms": 10 + 5 * is_on + run["repetition"] / 10,
        }

    api.upload(table(design(level, pti=PTI, repetition=range(4))))
    found = api.compare(by=["pti"], metric=["qps", "latency_p95_ms"])
    assert [cell["verdict"] for cell in found["cells"]] == ["better", "worse"]
    p, q = ([cell[key] for cell in found["cells"]] for key in ("p", "q"))
    assert q == pytest.approx(stats.false_discovery_control(p))
    assert "latency_p95_ms changed by +49.3% (worse beyond the noise" in found["finding"]
    assert found["cells"][0]["latency_ms"] == found["cells"][1]["mean"]


def test_the_geomeans_interval_comes_from_the_repetitions_that_cover_every_cell(api):
    runs = design(lambda run: 100, 0.05, pti=PTI, threads=[1, 2, 4], repetition=range(6))
    api.upload(table(runs[1:]))
    off, on = np.log([run["qps"] for run in runs]).reshape(2, 3, 6)[:, :, 1:]
    expected = np.exp(stats.ttest_1samp((on - off).mean(axis=0), 0).confidence_interval())
    summary = only(api.compare(by=["pti"])["summaries"])
    assert (summary["ci_low"], summary["ci_high"]) == pytest.approx(tuple(expected))
    assert summary["repetitions"] == 5


def test_without_repetitions_the_geomean_has_no_interval(api):
    api.upload(table(design(lambda run: 100, pti=PTI, threads=[1, 2], seed=0) * 2))
    summary = only(api.compare(by=["pti"])["summaries"])
    assert (summary["ci_low"], summary["reasons"]) == (None, ["no-repetitions"])


def test_an_inconclusive_cell_says_how_many_runs_it_needs(api):
    api.upload(table(design(lambda run: 100, 0.05, pti=PTI, repetition=range(3))))
    found = api.compare(by=["pti"])
    cell = only(found["cells"])
    assert cell["verdict"] == "inconclusive"
    assert "neither shown nor ruled out" in found["finding"]
    assert (
        f"about {cell['runs_needed']} runs" in warning(found, "more-runs", "suggestions")["message"]
    )


@pytest.mark.parametrize(("together", "adds_up"), [(0.9 * 1.05, True), (1.04, False)])
def test_two_factors_get_effects_and_an_interaction_with_intervals(api, together, adds_up):
    truth = {("off", "a"): 1, ("on", "a"): 0.9, ("off", "b"): 1.05, ("on", "b"): together}
    dimensions = {"pti": PTI, "malloc": "ab", "threads": [1, 8], "repetition": range(5)}
    api.upload(table(design(lambda run: truth[run["pti"], run["malloc"]], **dimensions)))
    factors = api.compare(by=["pti", "malloc"])["factors"]
    assert len(factors["effects"]) == 4

    effect = only(factors["effects"], dimension="pti", malloc="b")
    direct = api.compare(by=["pti"], filter=["malloc=b"])
    for key in ("ratio", "ci_low", "ci_high"):
        assert [cell[key] for cell in effect["cells"]] == [cell[key] for cell in direct["cells"]]
    assert effect["ci_low"] == only(direct["summaries"])["ci_low"]

    interaction = only(factors["interactions"])
    for entry in (interaction, *interaction["cells"]):
        assert entry["ci_low"] < together / 0.9 / 1.05 < entry["ci_high"]
        assert entry["ci_high"] - entry["ci_low"] < 0.06
    assert ("do not just add up" not in interaction["finding"]) == adds_up


def test_peaks_efficiency_and_a_cost_that_grows_with_concurrency(api):
    off, cost = {1: 100, 8: 600, 64: 500}, {1: 1, 8: 0.95, 64: 0.8}

    def level(run):
        return off[run["threads"]] * (cost[run["threads"]] if run["pti"] == "on" else 1)

    api.upload(table(design(level, 0, pti=PTI, workload="ab", threads=off)))
    concurrency = api.compare(by=["pti"])["concurrency"]
    curve = only(concurrency["scaling"], workload="a", pti="off")
    assert (curve["peak"], curve["peak_threads"], curve["still_rising"]) == (600, "8", False)
    assert [point["efficiency"] for point in curve["points"]] == [1, 0.75, 500 / 6400]
    changes = {int(entry["threads"]): entry["geomean"] for entry in concurrency["changes"]}
    assert changes == pytest.approx(cost)


def test_the_costs_that_moved_with_the_result_come_first(api):
    def level(run):
        is_on, jitter = run["pti"] == "on", run["repetition"] / 100
        return {
            "qps": 1000 - 100 * is_on,
            "context_switches_per_op": 2 + jitter,
            "cpu_system_us_per_op": 10 + 4 * is_on + jitter,
            "cpu_user_us_per_op": 30 - 3 * is_on + jitter,
        }

    api.upload(table(design(level, pti=PTI, threads=[1, 8], repetition=range(3))))
    found = api.compare(by=["pti"])
    assert [
        (c["metric"], c["moved_with_result"], c["confirmed_count"]) for c in found["why"]["costs"]
    ] == [
        ("cpu_system_us_per_op", True, 2),
        ("cpu_user_us_per_op", False, 2),
        ("context_switches_per_op", False, 0),
    ]
    assert len(found["cells"]) == 2


def test_a_microbenchmark_predicts_the_overhead_at_a_measured_rate(api):
    # Two threads, 1,000 calls an event: 100 ns a call without PTI and 400 ns with it.
    micro = {"workload": "syscall", "threads": 2, "param.syscalls_per_event": 1000}
    oltp = {"workload": "oltp", "threads": 2, "db_syscalls_per_op": 5}
    oltp |= {"db_read_calls_per_op": 0, "db_write_calls_per_op": 1}
    runs = [{**micro, "pti": "off", "eps": 20_000}, {**micro, "pti": "on", "eps": 5000}]
    runs += [{**oltp, "pti": pti, "qps": 10_000} for pti in PTI]
    api.upload(table(runs))
    cost = only(api.compare(by=["pti"], metric=["qps", "eps"])["why"]["syscalls"])
    assert cost["added_ns"] == pytest.approx(300)
    prediction = only(cost["predictions"], source="measured", workload="oltp")
    assert (prediction["syscalls_per_s"], prediction["overhead"]) == pytest.approx((50_000, 0.015))


def log_with(rates):
    """The sample log, with these queries a second as its interval reports."""
    reports = re.findall(r"(?m)^\[ \d+s \].*\n", SYSBENCH)
    lines = "".join(
        f"[ {second}s ] thds: 2 tps: {rate / 16:.2f} qps: {rate:.2f} (r/w/o: {rate:.2f}/0.00/0.00) "
        "lat (ms,95%): 1.00 err/s: 0.00 reconn/s: 0.00\n"
        for second, rate in enumerate(rates, 1)
    )
    return SYSBENCH.replace("".join(reports), lines)


def test_a_warm_up_is_left_out_of_each_run_and_of_its_flags(api):
    api.upload(log_with([800, 0, 800, 800] + [1000] * 20), "pti=off")
    api.upload(log_with([100] * 4 + [900] * 20), "pti=on")
    assert warning(api.compare(by=["pti"]), "unstable")["runs"] == [api.runs("pti=off")[0]["id"]]

    steady = api.compare(by=["pti"], warmup_s=4)
    cell = only(steady["cells"])
    assert (cell["baseline_mean"], cell["mean"]) == pytest.approx((1000, 900))
    assert codes(steady) == ["single-run"]
    assert "after 4 s" in steady["method"]


def test_runs_without_intervals_are_never_mixed_with_steady_states(api):
    api.upload(log_with([1000] * 8), "pti=off")
    api.upload(log_with([900] * 8), "pti=on")
    api.upload(log_with([]), "pti=on")
    found = api.compare(by=["pti"], warmup_s=2)
    assert [cell["n"] for cell in matching(found["cells"], pti="on")] == [1]
    assert warning(found, "no-series")["run_count"] == 1
    assert refused(api.post("~/comparisons/", {"by": "pti", "warmup_s": 60}))["code"] == "no-series"
