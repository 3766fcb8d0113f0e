"""A baseline of the last builds, and noise from a cell's history, through the API."""

import numpy as np
import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from runs.compare import loading, recent_baseline
from tests.support.api import refused
from tests.support.nightlies import build, nightlies
from tests.support.tables_of_runs import codes, only, table, warning

LAST = {"by": ["branch"], "baseline": "main", "last": 10}


def worse(document):
    lost = [cell for cell in document["cells"] if cell["verdict"] == "worse"]
    return [cell["column"]["threads"] for cell in lost if cell["ratio"] < 0.98]


@pytest.mark.parametrize(
    ("without", "over"),
    [
        ((), None),
        ((), "commit"),
        (("build", "commit"), None),
        (("started_at",), None),
        (("started_at",), "build"),
    ],
)
def test_one_run_is_judged_against_the_median_of_the_last_builds(api, without, over):
    absent = dict.fromkeys(without)
    main = nightlies(range(1, 15), **absent)
    api.upload(table([*build(15, "pr-7", {4: 0.9}, **absent), *main[::-1]]))

    document = api.compare(**LAST, over=over)

    assert worse(document) == ["4"]
    cell = only(document["cells"], threads="4")
    last_ten = [run["qps"] for run in main if run["threads"] == 4][-10:]
    assert cell["baseline_mean"] == pytest.approx(np.median(last_ten))
    assert (cell["baseline_n"], cell["noise_from"], cell["flags"]) == (
        10,
        "history",
        ["provisional"],
    )
    assert cell["noise"] == pytest.approx(0.005, rel=0.4)
    assert len(document["baseline_builds"]) == 10
    assert codes(document) == ["provisional"]


def test_hashes_without_times_are_refused(api):
    api.upload(table(nightlies(range(8), started_at=None) + build(9, "pr-7", started_at=None)))

    assert refused(api.post("~/comparisons/", {**LAST, "over": "commit"}))["code"] == "no-order"


def test_a_cells_baseline_does_not_reach_back_past_its_confirmed_step(api):
    step = {2: 0.8}
    before, after = (
        nightlies(range(12), kernel="6.1"),
        nightlies(range(12, 15), level=step, kernel="6.8"),
    )
    api.upload(table(before + after + build(15, "pr-7", step, kernel="6.8")))

    document = api.compare(**LAST)

    assert [cell["baseline_n"] for cell in document["cells"]] == [10, 3, 10, 10]
    assert (worse(document), document["unmatched"]) == ([], [])
    assert warning(document, "baseline-step")["cells"] == 1


def test_only_a_branchs_newest_commit_is_judged_with_all_its_builds(api):
    api.upload(table(nightlies(range(10)) + nightlies([10, 11, 12], branch="pr-7")))
    api.upload(table(build(13, "pr-7", {8: 0.93}, commit="newest")))
    first = api.compare(**LAST)
    api.upload(table(build(14, "pr-7", 0.93, threads=[8], commit="newest")))
    again = api.compare(**LAST)

    assert worse(first) == worse(again) == ["8"]
    assert warning(first, "earlier-builds")["run_count"] == 12
    assert ["provisional" in cell["flags"] for cell in again["cells"]] == [True] * 3 + [False]


@pytest.mark.parametrize(
    ("levels", "verdict", "ratio"),
    [
        ((0.7, 1), "inconclusive", 0.85),
        ((0.7, 1, 1), "inconclusive", 1),
        ((0.7, 0.7), "worse", 0.7),
        ((0.6, 0.9), "worse", 0.75),
        ((0.7, 1, 0.7, 0.7), "worse", 0.7),
    ],
)
@pytest.mark.parametrize("labels", [{}, {"build": 10, "started_at": None}], ids=["builds", "runs"])
def test_running_again_tells_a_change_from_a_bad_run(api, levels, verdict, ratio, labels):
    again = [
        run
        for at, level in enumerate(levels)
        for run in build(10 + at, "pr-7", level, threads=[8], commit="same", **labels)
    ]
    api.upload(table(nightlies(range(10)) + again))

    [cell] = api.compare(**LAST)["cells"]

    assert (cell["verdict"], cell["ratio"]) == (verdict, pytest.approx(ratio, abs=0.015))


def test_hosts_in_rotation_keep_their_own_baselines_and_throwaway_hosts_share_one(api):
    main = [run for n in range(16) for run in build(n, level=1 + n % 2, host=f"db{n % 2}")]
    api.upload(table(main + build(16, "pr-7", {1: 0.9}, host="db0")), "suite=lab")
    main = [run for n in range(20, 30) for run in build(n, host=f"runner{n}")]
    api.upload(table(main + build(30, "pr-7", {1: 0.9}, host="runner30")), "suite=cloud")

    for suite, builds in (("lab", 8), ("cloud", 10)):
        document = api.compare(**LAST, filter=[f"suite={suite}"])
        assert (worse(document), len(document["baseline_builds"])) == (["1"], builds)


def test_cases_of_one_build_are_rows_and_a_retired_case_is_not_missing(api):
    main = nightlies(range(10), scale=30) + nightlies(range(10), level=0.2, scale=1500)
    retired = nightlies(range(7), scale=5)
    api.upload(table(main + retired + build(10, "pr-7", scale=30)))

    document = api.compare(**LAST)

    assert [cell["row"] for cell in document["cells"]] == [{"scale": "30"}] * 4
    assert [cell["row"] for cell in document["unmatched"]] == [{"scale": "1500"}] * 4


def test_five_builds_are_too_few_unless_the_noise_is_stated(api):
    api.upload(table(nightlies(range(5)) + build(5, "pr-7", 0.7)))

    assert {cell["verdict"] for cell in api.compare(**LAST)["cells"]} == {"untested"}
    assert len(worse(api.compare(**LAST, noise=0.01))) == 4


@pytest.mark.parametrize("over", [None, "build"])
def test_a_long_baseline_is_read_only_in_part_and_a_new_build_outdates(api, monkeypatch, over):
    api.upload(table(nightlies(range(60))[::-1] + build(3, "pr-7", 0.9)))
    whole = api.compare(**LAST, over=over)
    monkeypatch.setattr(recent_baseline, "MOST_BASELINE_RUNS", 170)
    part = api.compare(**LAST, over=over)
    assert part["cells"] == whole["cells"]

    api.post("~/runs/edit/", {"filter": ["build=0"], "excluded": True, "reason": "Old"})
    assert not api.get(f"comparisons/{part['id']}/").json()["outdated"]
    api.upload(table(build(60)))
    assert api.get(f"comparisons/{part['id']}/").json()["outdated"]


@pytest.mark.parametrize("step", [1, -1], ids=["in order", "oldest last"])
def test_a_baseline_of_many_named_builds_is_cut_by_their_number(api, monkeypatch, step):
    api.upload(table(nightlies(range(140))[::step] + build(3, "pr-7", 0.9)))
    # Builds that failed do not count towards those that are read.
    api.upload(table(nightlies(range(140, 240), status="failed")))
    whole = api.compare(**LAST)
    monkeypatch.setattr(recent_baseline, "LONG_BASELINE_RUNS", 100)

    with CaptureQueriesContext(connection) as captured:
        part = api.compare(**LAST)

    assert len(worse(part)) == 4
    assert (part["cells"], part["baseline_builds"]) == (whole["cells"], whole["baseline_builds"])
    by_time = [one["sql"] for one in captured if 'started_at" DESC' in one["sql"]]
    assert by_time and all('"started_at" >=' in statement for statement in by_time)
    api.post("~/runs/edit/", {"filter": ["build=0"], "excluded": True, "reason": "Old"})
    assert not api.get(f"comparisons/{part['id']}/").json()["outdated"]
    assert api.get(f"comparisons/{whole['id']}/").json()["outdated"]


TWO = {"by": ["build"], "filter": ["build=50,51"], "test": "auto"}


def test_one_run_a_side_takes_noise_from_the_same_host_and_case_without_the_runs_compared(api):
    own = {"host": "db1", "scale": 30}
    api.upload(table(nightlies(range(20), noise=0.01, **own)))
    api.upload(table(nightlies(range(20), noise=0.2, host="db2", scale=30)))
    api.upload(table(nightlies(range(20), noise=0.2, level=0.1, host="db1", scale=1500)))
    api.upload(table(build(50, **own) + build(51, level={2: 0.85}, **own)))

    document = api.compare(**TWO)

    assert worse(document) == ["2"]
    for cell in document["cells"]:
        assert cell["noise"] == pytest.approx(0.01, rel=0.4)
        assert cell["noise_origin"].startswith("20 points of history on db1, 2026-01-01T23:30")


@pytest.mark.parametrize("absent", [["started_at"], ["started_at", "build"], ["build", "commit"]])
def test_a_history_needs_only_one_of_times_build_numbers_and_commits(api, absent):
    without = dict.fromkeys(absent)
    api.upload(table(nightlies(range(12), **without)))
    api.upload(table(build(50, "old", **without) + build(51, "pr-7", {1: 0.9}, **without)))

    document = api.compare(by=["branch"], filter=["branch=old,pr-7"], test="auto")

    assert worse(document) == ["1"]
    assert document["cells"][0]["noise_origin"].startswith("12 points of history")


@pytest.mark.parametrize("key", ["branch", "flavour"])
def test_variants_measured_by_turns_are_not_noise_but_an_upgrade_splits_nothing(api, key):
    def run(number, name, level):
        return build(number, level=level, kernel=f"6.{number // 3}", **{key: name})

    past = [run(n, f"pr-{n}" if n % 2 else "main", 1 - n % 2 * n / 100) for n in range(10, 34)]
    api.upload(table([one for runs in past for one in runs]))
    api.upload(table(run(50, "other", 1) + run(51, "pr-51", 0.9)))

    document = api.compare(**TWO)

    assert len(worse(document)) == 4
    for cell in document["cells"]:
        assert cell["noise"] == pytest.approx(0.005, rel=0.4)
        assert cell["noise_origin"].startswith("12 points of history")


def test_a_filtered_label_loses_the_history_only_where_it_tells_cases_apart(api):
    api.upload(table(nightlies(range(8), scale=1, role="nightly")))
    api.upload(table(nightlies(range(8), scale=2, role="nightly")))
    for scale in (1, 3):
        api.upload(table(nightlies([50, 51], scale=scale, role="asked")))

    for scale, source in ((1, "history"), (3, None)):
        document = api.compare(by=["build"], filter=["role=asked", f"scale={scale}"], test="auto")
        assert {cell["noise_from"] for cell in document["cells"]} == {source}


def test_builds_of_many_runs_do_not_make_one_run_look_steadier_than_it_is(api):
    past = [run for r in range(1, 10) for run in nightlies(range(12), noise=0.03, repetition=r)]
    api.upload(table(past + build(50) + build(51)))

    for cell in api.compare(**TWO)["cells"]:
        assert cell["noise"] == pytest.approx(0.03, rel=0.25)


def test_history_outdates_a_comparison_only_when_it_would_change_a_verdict(api):
    api.upload(table(build(50) + build(51, level=0.7)))

    def is_outdated(document):
        return api.get(f"comparisons/{document['id']}/").json()["outdated"]

    untested = api.compare(**TWO)
    api.upload(table(nightlies(range(10))))
    tested = api.compare(**TWO)
    api.upload(table(build(10)))
    assert (is_outdated(untested), is_outdated(tested)) == (True, False)

    api.post("~/runs/edit/", {"filter": ["build<50"], "excluded": True, "reason": "Broken"})
    assert is_outdated(tested)
    assert api.get(f"comparisons/{tested['id']}/").json()["cells"] == tested["cells"]


def test_only_the_newest_runs_of_a_long_history_are_read(api, monkeypatch):
    monkeypatch.setattr(loading, "NEWEST_OF_A_SERIES", (9, 9))
    api.upload(table(nightlies(range(40), build=None, commit=None, threads=[1, 2])))
    api.upload(table(nightlies(range(40), threads=[4, 8])))
    api.upload(table(build(50) + build(51)))

    points = [cell["noise_origin"].split()[0] for cell in api.compare(**TWO)["cells"]]
    assert points == ["9", "9", "7", "7"]


def test_welchs_advice_for_one_run_a_side_names_auto_and_noise(api):
    api.upload(table(build(50) + build(51)))

    advice = warning(api.compare(by=["build"]), "repeat", "suggestions")["message"]

    assert "'test' to auto" in advice
    assert "'noise'" in advice
