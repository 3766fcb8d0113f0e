from datetime import UTC, datetime, timedelta

import pytest

from tests.support.api import accepted, refused
from tests.support.tables_of_runs import codes, design, measured, only, table, warning

START = datetime(2026, 1, 1, 2, tzinfo=UTC)


def history(api, **query):
    return accepted(api.get("~/history/", **query))


def nightly(level, nights=60, **dimensions):
    def row(run):
        started_at = START + timedelta(days=run["build"], minutes=run.get("repetition", 0))
        return {"started_at": started_at.isoformat(), **level(run)}

    return table(design(row, workload=["read"], threads=[8], build=range(nights), **dimensions))


def test_a_change_point_lists_the_dimensions_that_changed_there(api):
    def level(run):
        return {
            "microcode": "0xde" if run["build"] < 20 else "0xf0",
            "setting.io": 200 if run["build"] < 41 else 900,
            "qps": 1000 if run["build"] < 20 else 900 if run["build"] < 40 else 1100,
        }

    api.upload(nightly(level, repetition=range(3)))
    found = history(api)
    assert (found["split"], found["per"], found["warnings"]) == (["workload", "threads"], "day", [])
    series = only(found["series"])
    assert [point["n"] for point in series["points"]] == [3] * 60
    fall, rise = series["change_points"]
    assert (fall["at"], fall["verdict"], rise["verdict"]) == (
        "2026-01-21T02:00:00Z",
        "worse",
        "better",
    )
    assert fall["ratio"] == pytest.approx(0.9, abs=0.01)
    assert [(one["dimension"], one["before"], one["after"]) for one in fall["changed"]] == [
        ("microcode", "0xde", "0xf0"),
        ("build", "19", "20"),
    ]
    assert "microcode (0xde to 0xf0)" in fall["finding"]
    assert [one["dimension"] for one in rise["nearby"]] == ["setting.io"]


def test_variants_measured_side_by_side_are_series_and_those_that_changed_come_first(api):
    def level(run):
        return {"qps": 1000 if run["pti"] == "off" else 950 if run["build"] < 30 else 800}

    api.upload(nightly(level, pti=["off", "on"]))
    found = history(api)
    assert [(one["series"]["pti"], len(one["change_points"])) for one in found["series"]] == [
        ("on", 1),
        ("off", 0),
    ]
    limited = history(api, limit=1)
    assert (len(limited["series"]), limited["series_count"], codes(limited)) == (
        1,
        2,
        ["more-series"],
    )


def test_hosts_in_rotation_are_series_but_a_reverted_setting_is_history(api):
    def level(run):
        host, is_tuned = run["build"] % 3, 20 <= run["build"] < 40
        return {
            "host": f"db{host}",
            "tuned": is_tuned,
            "qps": 1000 * (1 + host) * (1 + is_tuned / 5),
        }

    api.upload(nightly(level))
    found = history(api)
    assert found["split"] == ["workload", "threads", "host"]
    assert [len(one["change_points"]) for one in found["series"]] == [2, 2, 2]


def test_a_nights_luck_is_not_a_change_however_many_runs_share_it(api):
    luck = [run["qps"] for run in design(lambda run: 1000, 0.05, 3, night=range(60))]
    api.upload(nightly(lambda run: {"qps": luck[run["build"]]}, repetition=range(6)))
    assert only(history(api)["series"])["change_points"] == []


def test_a_few_versions_with_repeats_are_ordered_naturally_and_tested(api):
    levels = {"5.10": 900, "5.4": 1000, "4.19": 1000}
    api.upload(table(design(lambda run: levels[run["kernel"]], kernel=levels, repetition=range(5))))
    series = only(history(api, over="kernel")["series"])
    assert [point["at"] for point in series["points"]] == ["4.19", "5.4", "5.10"]
    change = only(series["change_points"])
    assert (change["at"], only(change["changed"])["dimension"]) == ("5.10", "kernel")


def test_a_longer_time_is_a_change_for_the_worse(api):
    runs = [{"db_version": f"10.{i}", "elapsed_s": 5 + (i >= 8) + i % 2 / 100} for i in range(14)]
    api.upload(table(runs))
    change = only(only(history(api, over="db_version")["series"])["change_points"])
    assert (change["at"], change["verdict"]) == ("10.8", "worse")


def test_points_that_pool_unlike_runs_say_so(api):
    api.upload(table(design(lambda run: 100, kernel=["4", "5"], pti=["off", "on"])))
    assert history(api, over="kernel")["split"] == ["pti"]
    assert warning(history(api, over="kernel", split=""), "mixed")["dimensions"] == ["pti"]


def test_runs_without_a_time_are_counted_not_placed(api):
    assert history(api)["series"] == []
    api.upload(table(measured([1, 2], pti="on")))
    found = history(api)
    assert (found["series"], warning(found, "unplaced")["run_count"]) == ([], 2)


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ({"over": "kernal"}, "Did you mean 'kernel'?"),
        ({"metric": "qsp"}, "Did you mean 'qps'?"),
        ({"splits": "pti"}, "Did you mean 'split'?"),
        ({"margin": "2"}, "0.02 for 2%"),
    ],
)
def test_a_mistake_is_refused_with_its_remedy(api, query, words):
    api.upload(table(measured([1], kernel="4")))
    assert words in refused(api.get("~/history/", **query))["message"]
