from datetime import UTC, datetime, timedelta
from hashlib import sha1

import numpy as np
import pytest

from runs.history.story import story_of
from tests.support.api import accepted, refused
from tests.support.people import signed_in
from tests.support.shared import CORPUS, FIXTURES, needs_shared
from tests.support.tables_of_runs import design, only, table

FAULTS = FIXTURES / "faults"
EVENING = datetime(2026, 1, 1, 23, 30, tzinfo=UTC)


def history(api, **query):
    return accepted(api.get("~/history/", **query))


def story(document):
    return [(one["kind"], one["at"], one["state"]) for one in document["changes"]]


def changes_in(points, margin):
    found = story_of(points, margin)
    return found.steps, found.slopes


def commit(night):
    return sha1(bytes([night])).hexdigest()[:7]


def test_a_drop_is_suspected_at_its_build_and_confirmed_there_a_night_later(api):
    header, *nights = (FAULTS / "history-blames-early.csv").read_text().splitlines()
    told = []
    for count in (30, 31, 32):
        api.upload("\n".join([header, *nights[:count]]))
        found = history(api, over="build")
        told.append((story(found), len(only(found["series"])["change_points"])))
        page = signed_in("viewer", api.project).get("/p/lab/history/?over=build").text
        assert ("not yet confirmed" in page) == (count == 31)
    assert told == [
        ([], 0),
        ([("step", "31", "suspected")], 0),
        ([("step", "31", "confirmed")], 1),
    ]
    assert "build 31: 1 of 1 cell fell, by about 7%" in page


def test_a_steady_decline_is_one_drift_and_no_step(api):
    api.upload((FAULTS / "history-steady-drift.csv").read_text())
    series = only(history(api, over="db_version")["series"])
    drift = only(series["drifts"])
    assert (series["change_points"], series["suspected"]) == ([], None)
    assert (drift["since"], drift["at"], drift["verdict"]) == ("5.6.51", "9.4.0", "worse")
    assert drift["ratio"] == pytest.approx(26627.1 / 38666.6)


def test_the_one_cliff_among_forty_declines_is_the_only_step(api):
    api.upload((FAULTS / "eleven-versions.csv").read_text())
    found = history(api, over="db_version", limit=1)
    assert [one["headline"] for one in found["changes"]] == [
        "5.6.51 to 9.4.0: 40 of 40 cells fell gradually, by about 20%",
        "8.0.30: 1 of 40 cells fell, by about 32%",
    ]
    assert only(found["series"])["series"]["workload"] == "range-query.warm_range3.pk1"


@needs_shared
def test_the_28_kernels_show_their_known_steps(api):
    api.upload((CORPUS / "series" / "postgresql-28-kernels.csv").read_text())
    changes = history(api, over="kernel")["changes"]
    losses = {one["at"]: one for one in changes if one["verdict"] == "worse"}
    gains = {one["at"]: one for one in changes if one["verdict"] == "better"}
    assert set(losses) == {"3.8.13", "4.3.6"}
    assert losses["3.8.13"]["headline"] == "3.8.13: 16 of 18 cells fell, by about 10%"
    assert "read-write, 4 threads, scale=30" in losses["4.3.6"]["series"]
    assert gains["3.11.10"]["series"] == ["read-only, 16 threads, scale=30"]
    assert "read-only, 16 threads, scale=1500" in gains["3.12.58"]["series"]


def test_commits_are_in_the_order_in_which_they_ran_and_what_rarely_changes_comes_first(api):
    def run(night):
        return {
            "commit": commit(night),
            "started_at": (EVENING + timedelta(days=night)).isoformat(),
            "kernel": "6.1" if night < 12 else "6.8",
            **{f"label{number}": f"n{night}" for number in range(6)},
            "qps": (1000 if night < 12 else 920) + night % 3,
        }

    api.upload(table([run(night) for night in range(20)]))
    found = history(api, over="commit")
    step = only(found["changes"])
    assert (step["previous"], step["at"]) == (commit(11), commit(12))
    assert [one["dimension"] for one in step["changed"]][:2] == ["kernel", "commit"]
    finding = only(only(found["series"])["change_points"])["finding"]
    assert all(f"label{number} (n11 to n12)" in finding for number in range(6))


def test_commits_without_times_are_refused_as_having_no_order(api):
    api.upload(table([{"commit": commit(night), "qps": 1000} for night in range(8)]))
    for _ in range(2):
        assert refused(api.get("~/history/", over="commit"))["code"] == "no-order"


@pytest.mark.parametrize("per", ["auto", "day"])
@pytest.mark.parametrize("late", [0, 35])
def test_a_nightly_that_crosses_midnight_is_one_point(api, per, late):
    def run(night, repetition):
        minutes = 20 * repetition + late * (night % 2)
        started_at = (EVENING + timedelta(days=night, minutes=minutes)).isoformat()
        return {"started_at": started_at, "repetition": repetition, "qps": 1000 + repetition}

    api.upload(table([run(night, repetition) for night in range(15) for repetition in range(4)]))
    assert [point["n"] for point in only(history(api, per=per)["series"])["points"]] == [4] * 15


def test_a_step_that_comes_back_has_recovered(api):
    api.upload(table(design(lambda run: 800 if 10 <= run["build"] < 15 else 1000, build=range(20))))
    assert story(history(api, over="build")) == [
        ("step", "15", "confirmed"),
        ("step", "10", "recovered"),
    ]


def test_a_metric_that_is_mostly_zero_still_has_its_step(api):
    runs = [{"build": n, "qps": 9, "errors_per_s": (n >= 10) * (50 + n % 2)} for n in range(16)]
    api.upload(table(runs))
    found = history(api, over="build", metric="errors_per_s")
    step = only(only(found["series"])["change_points"])
    assert (step["at"], step["before"], step["ratio"], step["verdict"]) == ("10", 0, None, "worse")


def test_every_series_of_a_long_history_can_be_reached(api, settings):
    settings.LIMITS = settings.LIMITS.__class__(cells=100)
    api.upload(table(design(lambda run: 1000, threads=range(1, 31), build=range(8))))
    assert len(history(api, over="build")["series"]) == 30
    pages = [history(api, over="build", limit=20, offset=at)["series"] for at in (0, 20, 40)]
    assert [len(page) for page in pages] == [20, 10, 0]
    assert len({one["name"] for page in pages for one in page}) == 30
    viewer = signed_in("viewer", api.project)
    assert "?over=build&amp;offset=24" in viewer.get("/p/lab/history/?over=build").text
    assert "Series 25 to 30 of 30" in viewer.get("/p/lab/history/?over=build&offset=24").text


@pytest.mark.parametrize("night", [0, 3, 20])
def test_one_bad_night_is_no_change(night):
    points = 0.001 * np.random.default_rng(11).standard_normal((1, 40))
    points[0, night] = -0.7
    assert changes_in(points, 0.02) == ([], [])


def test_a_step_within_the_margin_is_no_change():
    points = 0.001 * np.random.default_rng(11).standard_normal((1, 40))
    points += 0.015 * (np.arange(40) >= 30)
    assert changes_in(points, 0.02) == ([], [])
    assert [step.build for step in changes_in(points, 0.005)[0]] == [30]


def test_a_step_among_the_first_builds_is_blamed_on_none_after_it():
    points = 0.01 * np.random.default_rng(3).standard_normal((8, 20)) - 0.2 * (np.arange(20) >= 4)
    steps, slopes = changes_in(points, 0.02)
    assert ([step.build for step in steps], slopes) == ([4] * 8, [])
