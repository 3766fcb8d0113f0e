import pytest

from runs.models import Blob
from tests.support.api import accepted, refused
from tests.support.samples import SYSBENCH, TABLE, meta, snapshot


@pytest.fixture
def run(api):
    accepted(api.send_form(SYSBENCH, meta=meta(labels={"disk": "ssd"}), snapshot=snapshot()))
    return f"runs/{api.runs()[0]['id']}/"


def test_an_exclusion_has_a_reason_and_can_be_undone(api, run):
    excluded = accepted(api.patch(run, {"excluded": True, "reason": "backup ran"}))
    assert (excluded["excluded"], excluded["reason"]) == (True, "backup ran")
    assert api.runs("excluded=false") == []

    included = accepted(api.patch(run, {"excluded": False}))
    assert (included["excluded"], included["reason"]) == (False, None)

    changes = api.get("~/changes/").json()["results"]
    assert [one["description"] for one in changes] == ["Included again", "Excluded: backup ran"]
    assert all(one["by"].startswith("token ") and one["at"] for one in changes)


def test_labels_are_merged_and_null_removes_one(api, run):
    accepted(api.patch(run, {"labels": {"rack": "4", "workload": "mine", "experiment": "x"}}))
    edited = accepted(api.patch(run, {"labels": {"disk": None, "workload": None}}))

    assert (edited["labels"], edited["experiment"]) == ({"rack": "4"}, "x")
    assert edited["dimensions"]["workload"] == "oltp_read_only"


def test_a_retry_does_not_bring_back_a_removed_label_or_a_detached_snapshot(api, run):
    accepted(api.patch(run, {"labels": {"disk": None, "pti": "off"}, "detach_snapshot": True}))

    accepted(api.send_form(SYSBENCH, meta=meta(labels={"disk": "ssd"}), snapshot=snapshot()))

    after = api.get(run).json()
    assert (after["dimensions"]["pti"], after["warnings"]) == ("off", [])
    assert not {"disk", "host", "kernel"} & set(after["dimensions"])


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ({"exclude": True}, "'excluded'"),
        ({"excluded": True, "labels": {"Bad": "1"}}, "Try bad"),
        ({"excluded": "perhaps"}, "excluded"),
        ({"reason": "noisy"}, "excluded"),
        ([], "object"),
    ],
)
def test_a_bad_edit_is_refused_whole(api, run, body, named):
    assert named in refused(api.patch(run, body))["message"]
    assert api.get(run).json()["excluded"] is False


def test_everything_matching_a_filter_is_edited_after_a_preview_of_the_count(api):
    api.upload(TABLE)
    edit = {"filter": ["threads>=8"], "labels": {"load": "high"}}

    assert api.post("~/runs/edit/", {**edit, "dry_run": True}).json() == {"run_count": 3}
    error = refused(api.post("~/runs/edit/", {**edit, "expected_count": 2}), 409)
    assert error["code"] == "count-changed"
    assert "load" in refused(api.get("~/runs/", filter="load=high"))["message"]
    accepted(api.post("~/runs/edit/", {**edit, "expected_count": 3}))

    assert [run["metrics"]["qps"] for run in api.runs("load=high")] == [700, 650, 40]


def test_deleting_needs_its_filter_spelled_out_and_sending_the_file_again_undoes_it(api):
    api.upload(TABLE)
    ids = {run["id"] for run in api.runs()}

    assert "filter" in refused(api.post("~/runs/delete/", {}))["message"]
    assert api.post("~/runs/delete/", {"filter": ["pti=on"]}).json()["run_count"] == 2
    assert api.get("~/dimensions/").json()["run_count"] == len(api.runs()) == 3

    assert api.upload(TABLE)["run_count"] == 2
    assert {run["id"] for run in api.runs()} == ids


def test_deleting_an_upload_removes_the_bytes_that_no_other_upload_has(api, run):
    second = accepted(api.send_form(SYSBENCH[:900], meta=meta("two"), snapshot=snapshot()))
    assert Blob.objects.count() == 3

    assert api.delete(f"uploads/{second['id']}/").status_code == 204

    assert (Blob.objects.count(), len(api.runs())) == (2, 1)
    assert api.get(run).json()["evidence"]["pti"]


def log_of(api):
    return [
        (one["description"], one["run_count"]) for one in api.get("~/changes/").json()["results"]
    ]


def edit(api, *filters, **changes):
    return accepted(api.post("~/runs/edit/", {"filter": filters, **changes}))


def test_a_bulk_exclusion_keeps_earlier_reasons(api):
    api.upload(TABLE)
    edit(api, "threads=16", excluded=True, reason="disk full")

    done = edit(api, excluded=True, reason="noisy")

    assert (done["run_count"], done["matched_count"]) == (4, 5)
    assert "disk full" in done["warnings"][0]["message"]
    assert [run["reason"] for run in api.runs()] == [*["noisy"] * 4, "disk full"]
    assert log_of(api) == [("Excluded: noisy", 4), ("Excluded: disk full", 1)]


def test_one_runs_reason_is_replaced_only_by_another_reason(api, run):
    api.patch(run, {"excluded": True, "reason": "first"})
    assert api.patch(run, {"excluded": True}).json()["reason"] == "first"
    assert api.patch(run, {"excluded": True, "reason": "second"}).json()["reason"] == "second"


@pytest.mark.parametrize(
    "changes",
    [
        {"excluded": True, "reason": "noisy"},
        {"labels": {"rack": "4"}},
        {"labels": {"disk": None}},
        {"labels": {"experiment": "x"}},
        {"notes": "seen"},
        {"detach_snapshot": True},
    ],
)
def test_doing_a_thing_twice_changes_and_logs_it_once(api, run, changes):
    assert [edit(api, **changes)["run_count"] for _ in range(2)] == [1, 0]
    assert len(log_of(api)) == 1


@pytest.mark.parametrize(
    "changes",
    [
        {"excluded": False},
        {"labels": {"pti": "on"}},
        {"labels": {"absent": None, "batch": None}},
        {"notes": ""},
        {"detach_snapshot": True},
        {},
    ],
)
def test_an_edit_that_changes_nothing_is_neither_counted_nor_logged(api, changes):
    api.upload(TABLE)
    assert edit(api, "pti=on", **changes)["run_count"] == 0
    assert log_of(api) == []


def test_relabelling_a_captured_fact_is_refused_with_the_way_out(api, run):
    wanted = {"filter": [], "labels": {"kernel": "5.10", "rack": "4"}}

    error = refused(api.post("~/runs/edit/", wanted), 409)

    assert "6.1.0-13-amd64" in error["message"] and "detach the snapshot" in error["message"]
    assert (api.get(run).json()["labels"], log_of(api)) == ({"disk": "ssd"}, [])
    assert "detach" not in refused(api.patch(run, {"labels": {"threads": 99}}), 409)["message"]
    accepted(api.post("~/runs/edit/", {**wanted, "detach_snapshot": True}))
    assert api.get(run).json()["dimensions"]["kernel"] == "5.10"


@pytest.mark.parametrize("value", ["4.19", None])
def test_a_relabelling_says_in_how_many_runs_a_captured_fact_stands(api, run, value):
    api.upload(TABLE)

    done = edit(api, labels={"kernel": value})

    assert (done["run_count"], done["matched_count"], log_of(api)[0][1]) == (5, 6, 5)
    assert [(one["code"], one["run_count"]) for one in done["warnings"]] == [("captured-fact", 1)]
    assert api.get(run).json()["warnings"] == []


def test_the_log_says_which_runs_were_deleted(api):
    upload = api.upload(TABLE, name="night.csv")["id"]
    ids = [run["id"] for run in api.runs("pti=on")]

    accepted(api.post("~/runs/delete/", {"filter": ["pti=on"]}))

    deleted = api.get("~/changes/").json()["results"][0]["deleted"]
    assert sorted(deleted["runs"]) == sorted(ids)
    assert deleted["uploads"] == [{"id": upload, "name": "night.csv", "run_count": 2}]
    assert deleted["dimensions"]["threads"] == ["1", "8"]


def test_a_hosts_periods_show_what_changed(api):
    for day, kernel in enumerate(["5.7", "5.7", "5.10", "5.7"], 1):
        sent = meta(f"day {day}", started_at=f"2026-03-0{day}T00:00:00Z")
        accepted(api.send_form(SYSBENCH, meta=sent, snapshot=snapshot(kernel=kernel)))

    periods = api.get("~/hosts/periods/", host="db1").json()["results"]

    assert [(period["run_count"], period["changes"]) for period in periods] == [
        (2, {}),
        (1, {"kernel": ["5.7", "5.10"]}),
        (1, {"kernel": ["5.10", "5.7"]}),
    ]
