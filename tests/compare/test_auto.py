"""The `auto` test in whole comparisons, and findings that say one thing."""

import numpy as np
import pytest
from scipy import stats

from tests.support.shared import FIXTURES
from tests.support.tables_of_runs import codes, design, measured, only, table, warning

WORKLOADS = [f"w{index}" for index in range(6)]


def compare(api, runs, **spec):
    api.upload(table(runs))
    return api.compare(**{"by": ["pti"], "test": "auto", **spec})


def sides(off, on, metric="qps", **both):
    return measured(off, metric, pti="off", **both) + measured(on, metric, pti="on", **both)


def grid(level=lambda run: 1000, noise=0.01, **more):
    shape = {"pti": ["off", "on"], "workload": WORKLOADS, "repetition": range(3)}
    return design(level, noise, **shape | more)


def test_one_run_a_side_says_what_would_make_it_testable(api):
    found = compare(api, sides([100], [70]))
    cell = only(found["cells"])
    assert (cell["verdict"], cell["noise_from"], cell["flags"]) == ("untested", None, [])
    assert "state the noise" in found["finding"]


@pytest.mark.parametrize(("metric", "verdict"), [("qps", "worse"), ("elapsed_s", "better")])
def test_a_stated_noise_gives_a_provisional_verdict(api, metric, verdict):
    found = compare(api, sides([100], [94], metric), noise=0.015)
    cell = only(found["cells"])
    assert (cell["verdict"], cell["noise"], cell["noise_from"]) == (verdict, 0.015, "stated")
    assert cell["p"] == pytest.approx(
        2 * stats.norm.cdf(np.log(0.94) / np.hypot(0.015 * 2**0.5, 0.002))
    )
    assert cell["flags"] == codes(found) == ["provisional"]
    assert "provisional, assuming a noise of 1.5%" in found["finding"]


def test_the_overall_interval_is_centred_on_its_figure_when_one_cell_is_repeated_more(api):
    runs = [
        {**run, "repetition": index}
        for pti, workload, values in [
            ("off", "a", [100, 101, 99]),
            ("on", "a", [99, 101, 100]),
            ("off", "b", [100] * 6),
            ("on", "b", [100, 101, 98, 50, 51, 49]),
        ]
        for index, run in enumerate(measured(values, "qps", pti=pti, workload=workload), 1)
    ]
    auto = only(compare(api, runs)["summaries"])
    welch = only(api.compare(by=["pti"], test="welch")["summaries"])
    assert auto["ci_low"] * auto["ci_high"] == pytest.approx(auto["geomean"] ** 2)
    assert auto["ci_high"] / auto["ci_low"] == pytest.approx(welch["ci_high"] / welch["ci_low"])
    assert welch["geomean"] < welch["ci_low"]


def test_a_fall_that_leaves_something_is_not_written_as_all(api):
    finding = compare(api, sides([100000], [1]), noise=0.015)["finding"]
    assert "99.9%" in finding and "100.0%" not in finding


def test_a_fall_to_nothing_is_worse(api):
    cell = only(compare(api, sides([100], [0]), noise=0.015)["cells"])
    assert (cell["verdict"], cell["ratio"], cell["ci_low"]) == ("worse", 0, 0)


def test_one_run_against_several_is_tested_against_their_spread(api):
    off = [100, 101, 99, 100.5, 99.5]
    cell = only(compare(api, sides(off, [90]))["cells"])
    error = np.sqrt(np.log(off).var(ddof=1) * 1.2 + 0.002**2)
    assert cell["p"] == pytest.approx(2 * stats.t.cdf((np.log(90) - np.log(off).mean()) / error, 4))
    assert (cell["noise_from"], cell["flags"]) == ("runs", ["provisional"])


def test_identical_runs_are_tested_only_with_noise_from_other_cells(api):
    same = sides([50] * 3, [40] * 3, workload="same")
    alone = only(compare(api, same)["cells"])
    assert (alone["verdict"], alone["reasons"]) == ("untested", ["no-spread"])
    among = only(compare(api, grid())["cells"], workload="same")
    assert among["verdict"] == "worse"
    assert among["noise"] > 0.002


def test_a_cell_with_a_zero_falls_back_to_welch_and_stays_above_nothing(api):
    runs = grid() + sides([10, 11, 12], [0, 1, 9], workload="zero")
    cell = only(compare(api, runs)["cells"], workload="zero")
    welch = only(api.compare(by=["pti"])["cells"], workload="zero")
    assert (cell["p"], cell["ratio"]) == (welch["p"], welch["ratio"])
    assert cell["reasons"] == ["not-positive"]
    assert welch["ci_low"] < cell["ci_low"] == 0


def test_summary_rows_give_what_their_runs_give(api):
    values = {"off": [100, 103, 98, 101], "on": [95, 97, 93, 96]}
    rows = [
        {"pti": pti, "workload": "summary", "qps": np.mean(v), "qps_sd": np.std(v, ddof=1), "n": 4}
        for pti, v in values.items()
    ]
    api.upload(table(rows))
    summary, runs = compare(api, sides(*values.values(), workload="xruns"))["cells"]
    assert summary["n"] == 4
    for key in ("ratio", "ci_low", "ci_high"):
        assert summary[key] == pytest.approx(runs[key], abs=5e-4)


def test_batch_means_are_the_samples(api):
    means = {"off": [100, 104, 98], "on": [90, 93, 89]}
    runs = [
        {"pti": pti, "batch": f"{pti}{mean}", "qps": mean + step}
        for pti in means
        for mean in means[pti]
        for step in (-0.1, 0.1)
    ]
    cell = only(compare(api, runs)["cells"])
    assert (cell["sample"], cell["n"]) == ("batch", 3)
    assert cell["ratio"] == pytest.approx(stats.gmean(means["on"]) / stats.gmean(means["off"]))
    assert cell["noise"] > 0.02


def test_pairs_are_used_where_they_remove_drift(api):
    def level(run):
        return [1000, 1200, 900][run["repetition"]] * (0.95 if run["pti"] == "on" else 1)

    found = compare(api, grid(level, 0.005))
    assert {cell["verdict"] for cell in found["cells"]} == {"worse"}
    assert "within pairs" in found["method"]


def test_runs_made_until_decided_are_judged_more_strictly(api):
    found = compare(api, grid(sequential=["yes"]))
    plain = api.compare(by=["pti"], test="auto", sequential=False)
    assert (found["spec"]["sequential"], found["spec"]["rows"]) == (True, ["workload"])
    for cell, other in zip(found["cells"], plain["cells"], strict=True):
        assert cell["p"] == pytest.approx(min(3 * other["p"], 1))
        assert cell["ci_low"] < other["ci_low"]
        assert (cell["p"] < 0.05) == (not cell["ci_low"] <= 1 <= cell["ci_high"])


@pytest.mark.parametrize("test", ["welch", "auto"])
def test_a_cell_has_one_interval_wherever_it_appears(api, test):
    runs = grid(noise=0.1, workload=["w"], malloc=["a", "b", "c"], threads=[1, 8])
    found = compare(api, runs, by=["pti", "malloc"], test=test)
    cell = only(found["cells"], pti="on", malloc="a", threads="8")
    effect = only(found["factors"]["effects"], dimension="pti", malloc="a")
    for other in (
        only(found["concurrency"]["changes"], pti="on", malloc="a", threads="8"),
        only(effect["cells"], threads="8"),
    ):
        assert (other["ci_low"], other["ci_high"]) == (cell["ci_low"], cell["ci_high"])


def test_a_finding_says_why_a_clear_overall_change_leaves_every_cell_open(api):
    runs = grid(lambda run: 1000 if run["pti"] == "off" else 1100, 0.1, threads=[1, 2, 4, 8])
    found = compare(api, runs, test="welch")
    assert "Every cell is inconclusive" in found["finding"]
    assert "Both hold because" in found["finding"]
    assert "Quieten the machine" in warning(found, "quieten", "suggestions")["message"]


@pytest.mark.parametrize(("first", "is_cold"), [(950, True), (1000, False), (1050, False)])
def test_a_first_repetition_that_is_worse_in_most_cells_is_a_cold_start(api, first, is_cold):
    found = compare(api, grid(lambda run: 1000 if run["repetition"] else first))
    assert ("cold-first-run" in codes(found)) == is_cold


def test_welch_with_unequal_sides_suggests_auto(api):
    api.upload(table(sides(range(100, 110), [100, 101, 103])))
    found = api.compare(by=["pti"])
    assert (found["spec"]["test"], codes(found)) == ("welch", ["unequal-sides"])
    assert codes(api.compare(**warning(found, "use-auto", "suggestions")["spec"])) == []


def test_a_variant_that_shares_no_values_does_not_make_the_others_pool(api):
    api.upload(FIXTURES / "one-variant-shares-nothing.csv")
    found = api.compare(by=["engine"])
    assert found["spec"]["rows"] == ["cache"]
    assert [cell["ratio"] for cell in found["cells"]] == [1, 1, 1, 1]


def test_history_takes_the_place_of_the_one_batch_warning(api):
    def boot(pti, batch, level, **more):
        return [
            {"pti": pti, "batch": batch, "repetition": at, "qps": level + step, **more}
            for at, step in enumerate((0, 0.1, -0.1))
        ]

    runs = [*boot("off", "a", 100, experiment="asked"), *boot("on", "b", 98, experiment="asked")]
    alone = only(compare(api, runs, filter=["experiment=asked"])["cells"])
    assert (alone["verdict"], alone["flags"]) == ("worse", ["one-batch"])
    earlier = [
        run
        for day, level in enumerate([100, 103, 98, 101, 97, 102, 99, 101], 1)
        for run in boot(
            "off", f"n{day}", level, experiment="past", started_at=f"2024-01-0{day}T00:00Z"
        )
    ]
    found = compare(api, earlier, filter=["experiment=asked"])
    cell = only(found["cells"])
    assert (cell["verdict"], cell["flags"], cell["noise_from"]) == ("inconclusive", [], "history")
    assert cell["noise_origin"].startswith("8 points of history")


def test_what_is_new_in_every_build_is_no_confounder_against_the_last_builds(api):
    runs = [
        {"branch": "main", "build": at, "job": f"j{at}", "governor": "performance", "qps": level}
        for at, level in enumerate([100, 101, 99, 100.5, 99.5, 100, 101, 99])
    ]
    runs.append({"branch": "pr", "build": 9, "job": "j9", "governor": "powersave", "qps": 90})
    found = compare(api, runs, by=["branch"], last=8, over="build")
    assert warning(found, "confounded")["dimensions"] == ["governor"]
    assert "mixed" not in codes(found)
    assert 0.02 < only(found["cells"])["smallest_loss"] < 0.1
