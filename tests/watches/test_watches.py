"""Watches through the API and their real task, in this process."""

import csv
import json
from datetime import timedelta
from unittest.mock import patch

import numpy as np
import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from runs.background import dispatch
from runs.compare.compute import COMPARISONS
from runs.compare.loading import Stored
from runs.models import Alert, Comparison, Message, Watch
from runs.notification import channels
from runs.watches.judging import JUDGING, start_watches
from runs.watches.messages import moved_cells
from tests.support.api import accepted, refused
from tests.support.nightlies import build, nightlies
from tests.support.people import signed_in
from tests.support.shared import CORPUS, needs_shared


def judge(api):
    for pk in Watch.objects.values_list("pk", flat=True):
        JUDGING.work_on(pk)
    assert not Watch.objects.exclude(error="").values_list("error").first()
    return accepted(api.get("~/alerts/"))["results"]


def send(api, runs):
    api.upload(json.dumps(runs))
    return judge(api)


def watch(api, **given):
    channels.define("team", "json://127.0.0.1:9/unused")
    given = {"name": "nightly", "filter": ["branch=main"], "channels": ["team"], **given}
    return accepted(api.post("~/watches/", given))


def told():
    return [
        key.split("/")[2] for key in Message.objects.order_by("id").values_list("key", flat=True)
    ]


def brief(alerts):
    return [(one["at"], one["direction"], one["state"]) for one in alerts]


def grid_of(api, alert):
    found = Comparison.objects.get(public_id=alert["comparison"].rpartition("/")[2])
    COMPARISONS.work_on(found.pk)
    return accepted(api.get(f"comparisons/{found.public_id}/"))


@pytest.fixture
def regressed(api):
    api.upload(json.dumps(nightlies(range(15))))
    watch(api, over="build")
    [alert] = send(api, nightlies([16, 17, 18], level=0.9))
    accepted(api.patch(f"alerts/{alert['id']}/", {"triage": "fixed", "note": "<b>ours</b>"}))
    return alert


@pytest.mark.parametrize("over", ["build", "commit", "started_at"])
def test_a_loss_is_suspected_confirmed_and_recovered_with_two_messages(api, over):
    api.upload(json.dumps(nightlies(range(15), kernel="6.1")))
    assert not watch(api, over=over)["pending"]
    lost = {"level": {2: 0.9, 4: 0.9}, "kernel": "6.8"}
    [alert] = send(api, build(15, **lost))
    at = str(build(15)[0][over]).replace("+00:00", "Z")
    assert brief([alert]) == [(at, "worse", "suspected")] and not told()
    assert list(alert["changed"]) == ["kernel", "build", "commit"]
    assert alert["changed"]["kernel"] == ["6.1", "6.8"]
    assert {cell["column"]["threads"] for cell in alert["cells"]} == {"2", "4"}

    [later] = send(api, build(16, **lost))
    assert (later["id"], later["state"], told()) == (alert["id"], "confirmed", ["confirmed"])
    assert later["comparison"] == alert["comparison"]
    grid = grid_of(api, later)
    [caveat] = [one["message"] for one in grid["warnings"] if one["code"] == "provisional"]
    assert "a side is a single build" in caveat
    cells = grid["cells"]
    assert [cell["verdict"] == "worse" for cell in cells] == [False, True, True, False]
    assert Message.objects.get().link == alert["url"]

    send(api, build(17))
    assert brief(send(api, build(18))) == [(at, "worse", "recovered")]
    assert told() == ["confirmed", "recovered"]
    back = str(build(17)[0][over]).replace("+00:00", "Z")
    assert (later["back_at"], accepted(api.get(f"alerts/{alert['id']}/"))["back_at"]) == (
        None,
        back,
    )
    assert b"Open alerts" not in signed_in("viewer", api.project).get("/p/lab/").content


def test_a_new_watch_replays_in_silence_and_judging_again_changes_nothing(api):
    levels = [1] * 9 + [0.8] + [1] * 6 + [0.9] * 3
    api.upload(json.dumps([run for n, one in enumerate(levels) for run in build(n, level=one)]))
    watch(api, over="build")
    alerts = judge(api)
    assert brief(alerts) == [("16", "worse", "confirmed"), ("9", "worse", "cleared")]
    for forgotten in ({}, {"progress": None}):
        Watch.objects.update(due_at=timezone.now(), **forgotten)
        assert judge(api) == alerts
    assert not told()


def test_a_steady_decline_is_one_drift_however_it_is_read(api):
    def decline(numbers):
        return [run for n in numbers for run in build(n, level=0.997 ** max(n - 14, 0))]

    api.upload(json.dumps(nightlies(range(15))))
    watch(api, over="build")
    for first in range(15, 75, 15):
        alerts = send(api, decline(range(first, first + 15)))
    [drift] = [one for one in alerts if one["state"] == "confirmed"]
    assert (drift["kind"], len(drift["cells"]), told()) == ("drift", 4, ["confirmed"])
    assert all(0.8 < cell["ratio"] < 0.9 for cell in drift["cells"])
    assert len(grid_of(api, drift)["cells"]) == 4
    Watch.objects.update(due_at=timezone.now(), progress=None)
    assert judge(api) == alerts


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, 1])
def test_a_steep_decline_is_one_drift_build_by_build_and_in_a_replay(db, seed):
    from benchmarks.watch_rule import nights
    from benchmarks.watches import Lab

    def losses(lab):
        found = lab.watch.alerts.filter(direction="worse", state="confirmed")
        return [(one.kind, one.at, len(moved_cells(one))) for one in found]

    points = nights(np.random.default_rng(seed), 70)[:, :44]
    points[:24] -= 0.02 * np.clip(np.arange(44) - 30, 0, 10)
    lab = Lab(points, 31)
    for number in range(31, 44):
        lab.add(number)
    [(kind, at, cells)] = losses(lab)
    assert (kind, cells) == ("drift", 24) and at in ("31", "32")
    assert losses(Lab(points, 44)) == losses(lab)


def test_a_second_loss_and_a_loss_during_a_drift_have_alerts_of_their_own(api):
    def level(number):
        return 0.9 ** sum(number >= at for at in (15, 18, 50)) * 0.996 ** max(number - 30, 0)

    api.upload(json.dumps([run for n in range(54) for run in build(n, level=level(n))]))
    watch(api, over="build")
    found = [(one["kind"], one["at"]) for one in judge(api) if one["state"] == "confirmed"]
    assert [at for kind, at in found if kind == "step"] == ["50", "18", "15"] and len(found) == 4


@pytest.mark.slow
def test_a_small_loss_in_many_cells_is_one_alert_that_recovers(db):
    from benchmarks.watch_rule import nights
    from benchmarks.watches import Lab

    points = nights(np.random.default_rng(2), 75)
    points[:24, 30:55] += np.log(0.95)
    alerts = Lab(points, 75).watch.alerts.filter(direction="worse").exclude(state="cleared")
    assert [(one.at, one.state) for one in alerts] == [("30", "recovered")]


def test_repetitions_that_come_later_can_take_a_suspicion_back(api):
    api.upload(json.dumps(nightlies(range(15))))
    watch(api, over="build")
    assert brief(send(api, build(15, level=0.95))) == [("15", "worse", "suspected")]
    [alert] = send(api, build(15, level=1.05, repetition=2))
    assert (alert["state"], alert["withdrawn"]) == ("cleared", True)


def test_a_late_build_moves_the_alert_and_keeps_its_triage(api, regressed):
    [alert] = send(api, build(15, level=0.9))
    assert (alert["id"], alert["at"], alert["triage"]) == (regressed["id"], "15", "fixed")
    assert told() == ["confirmed"]


def test_curation_moves_withdraws_and_restores_one_alert(api, regressed):
    def edit(filter, **changes):
        accepted(api.post("~/runs/edit/", {"filter": [filter], **changes}))
        [alert] = judge(api)
        assert (alert["id"], alert["note"]) == (regressed["id"], "<b>ours</b>")
        return alert["at"], alert["state"]

    assert edit("build=16", labels={"build": "15"}) == ("15", "confirmed")
    assert edit("build=15", excluded=True, reason="noisy") == ("17", "confirmed")
    assert edit("build>=15", excluded=True, reason="noisy") == ("17", "cleared")
    assert edit("build>=15", excluded=False) == ("15", "confirmed")
    accepted(api.post("~/runs/delete/", {"filter": ["build>=15"]}))
    assert brief(judge(api)) == [("15", "worse", "cleared")]
    assert told() == ["confirmed"]


def test_a_build_that_lacks_cells_waits_for_the_quiet_time(api):
    api.upload(json.dumps(nightlies(range(15))))
    watch(api, over="build")
    assert not send(api, build(15, level=0.8, threads=(1, 2)))
    state = accepted(api.get("~/watches/nightly/"))
    assert (state["pending"], state["unfinished_build"]) == (False, "15")
    with patch.object(timezone, "now", return_value=timezone.now() + timedelta(hours=3)):
        assert brief(judge(api)) == [("15", "worse", "suspected")]


def test_a_watch_says_once_that_runs_fail_and_that_no_build_comes(api):
    def tonight(number, **labels):
        return build(number, started_at=str(now - timedelta(days=9 - number)), **labels)

    now = timezone.now()
    assert watch(api, over="build")["health"] == "learning"
    send(api, [run for number in range(7) for run in tonight(number)])
    for number in (7, 8):
        send(api, tonight(number, status="failed"))
        assert accepted(api.get("~/watches/nightly/"))["message"].startswith("4 runs failed")
    send(api, tonight(9))
    assert Watch.objects.get().health == "ok"
    with patch.object(timezone, "now", return_value=now + timedelta(days=2)):
        judge(api)
        assert accepted(api.get("~/watches/nightly/"))["health"] == "overdue"
    assert told() == ["failing", "overdue"]


def test_a_watch_says_once_that_cells_have_stopped_coming(api):
    def health(runs):
        send(api, [run | {"started_at": None} for run in runs])
        found = accepted(api.get("~/watches/nightly/"))
        return found["health"], found["message"]

    api.upload(json.dumps(nightlies(range(15), started_at=None)))
    watch(api, over="build", quiet_s=0)
    assert health(build(15, threads=(1, 2)))[0] == "ok"
    for number in (16, 17):
        missing = "2 cells have had no result from build 15 on: 4 threads; 8 threads."
        assert health(build(number, threads=(1, 2))) == ("failing", missing)
    assert health(build(18))[0] == "ok"
    assert told() == ["failing"]


def test_a_watch_names_the_first_missing_cells_and_counts_the_rest(api):
    runs = nightlies(range(8), threads=range(1, 8)) + nightlies([8, 9, 10], threads=(1,))
    api.upload(json.dumps(runs))
    assert watch(api, over="build")["message"].endswith("; 5 threads; and 2 more.")


def test_a_mistyped_filter_is_named_until_a_run_passes_it(api):
    api.upload(json.dumps(nightlies(range(3))))
    made, said = watch(api, filter=["branch=mian"]), "branch=mian. Did you mean 'main'?"
    assert made["health"] == "error" and made["message"].endswith(said)
    [warning] = accepted(api.get("~/history/", filter="branch=mian"))["warnings"]
    assert warning["message"].endswith(said)
    page = signed_in("viewer", api.project).get("/p/lab/history/?filter=branch=mian").text
    assert "Did you mean" in page and "on this axis" not in page
    send(api, build(3, branch="mian"))
    assert Watch.objects.get().health == "learning"


@pytest.mark.parametrize(("upgrade", "is_suspect"), [(10, False), (14, True), (15, True)])
def test_only_a_change_next_to_the_loss_is_offered_as_its_cause(api, upgrade, is_suspect):
    for number in range(17):
        kernel, level = "6.1" if number < upgrade else "6.8", 1 if number < 15 else 0.9
        api.upload(json.dumps(build(number, level=level, kernel=kernel)))
    watch(api, over="build")
    [alert] = judge(api)
    codes = {one["code"] for one in grid_of(api, alert)["warnings"]}
    assert ("confounded" in codes) == is_suspect
    page = signed_in("viewer", api.project).get(f"/a/{alert['id']}").text
    assert ("kernel" in page) == is_suspect
    assert "recency" not in page and "lower qps than the last 10 builds before it" in page


def test_a_confirmation_that_triage_held_back_is_sent_once_when_the_alert_is_opened(api):
    api.upload(json.dumps(nightlies(range(15))))
    watch(api, over="build")
    [alert] = send(api, build(15, level=0.9))
    for expected in ([], ["confirmed"]):
        accepted(api.patch(f"alerts/{alert['id']}/", {"triage": "false-alarm"}))
        send(api, build(16 + len(expected), level=0.9))
        assert told() == expected
        accepted(api.patch(f"alerts/{alert['id']}/", {"triage": "open"}))
        assert told() == ["confirmed"]


def test_one_more_build_reads_only_itself_and_the_one_before(api):
    api.upload(json.dumps(nightlies(range(40))))
    watch(api, over="build")
    with patch.object(Stored, "table", autospec=True, side_effect=Stored.table) as table:
        send(api, build(40, branch="pr-7"))
        send(api, build(40))
        send(api, build(41))
    assert [len(call.args[0].columns["id"]) for call in table.call_args_list] == [4, 8, 8]


def test_an_upload_to_a_project_without_watches_costs_one_query(api):
    with CaptureQueriesContext(connection) as queries:
        start_watches(api.project)
    assert len(queries) == 1 and "benchdash.judge_watch" in dispatch.KINDS


@pytest.mark.slow
def test_build_by_build_the_task_finds_what_the_rule_finds(db):
    from benchmarks.watch_rule import nights
    from benchmarks.watches import moves_by_rule, moves_by_task

    points = nights(np.random.default_rng(5), 24, heavy_tails=True)
    points[:12, 18:] += np.log(0.95)
    found = moves_by_task(points, stored=14)
    assert found == moves_by_rule(points)
    assert sum(cell < 12 and state == "confirmed" for cell, _, state in found) >= 6


@needs_shared
def test_28_kernels_give_the_known_steps(api):
    with (CORPUS / "series" / "postgresql-28-kernels.csv").open() as file:
        api.upload(json.dumps([row for row in csv.DictReader(file) if row["repetition"] == "1"]))
    assert watch(api, filter=[], over="kernel")["split"] == ["workload", "threads", "scale"]
    steps = [a for a in judge(api) if a["kind"] == "step" and a["state"] != "cleared"]
    losses = {one["at"]: len(one["cells"]) for one in steps if one["direction"] == "worse"}
    assert losses.keys() == {"3.8.13", "4.3.6"}
    assert 13 <= losses["3.8.13"] <= 15 and 3 <= losses["4.3.6"] <= 4
    assert {"3.11.10", "3.12.58"} <= {one["at"] for one in steps if one["direction"] == "better"}


@needs_shared
@pytest.mark.slow
@pytest.mark.parametrize("repetitions", ["1", "2", "3", "123"])
def test_history_and_alerts_tell_one_story_of_the_28_kernels(api, repetitions):
    with (CORPUS / "series" / "postgresql-28-kernels.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["repetition"] in repetitions]
    api.upload(json.dumps(rows))
    watch(api, filter=[], over="kernel")
    alerts = [
        (one["kind"] == "step" and one["at"], one["direction"], one["state"], len(one["cells"]))
        for one in judge(api)
        if one["state"] != "cleared"
    ]
    changes = [
        (one["kind"] == "step" and one["at"], one["verdict"], one["state"], len(one["series"]))
        for one in accepted(api.get("~/history/", over="kernel"))["changes"]
    ]
    assert sorted(changes, key=str) == sorted(alerts, key=str) and len(alerts) >= 5


def test_a_watch_outlasts_builds_that_all_failed_and_runs_that_have_no_build(api):
    def health(runs):
        api.upload(json.dumps(runs))
        JUDGING.work_on(Watch.objects.get().pk)
        return accepted(api.get("~/watches/nightly/"))["health"]

    watch(api, over="build", metric="qps")
    assert health(build(0, build=None)) == "error"
    assert health(nightlies([1, 2], status="failed")) == "failing"
    assert health(nightlies(range(3, 10), started_at=None)) == "ok"
    refused(api.post("~/comparisons/", {"by": ["recency"]}))
    assert refused(api.get("~/history/", over="recency"))["code"] == "unknown-key"
    assert "recency" not in refused(api.get("~/history/", over="recent"))["message"]


def test_mistakes_are_refused_by_name(api, regressed):
    for given, code in [
        ({"name": "nightly"}, "name-taken"),
        ({"name": "a/b"}, "invalid-field"),
        ({"filter": ["brnch=main"]}, "unknown-key"),
        ({"metric": "qs"}, "unknown-metric"),
        ({"channels": ["tem"]}, "unknown-channel"),
        ({"notify": ["always"]}, "invalid-field"),
    ]:
        assert refused(api.post("~/watches/", {"name": "other", **given}))["code"] == code
    refused(api.patch(f"alerts/{regressed['id']}/", {"link": "javascript:alert(1)"}))
    refused(api.patch("~/", {"commit_url": "javascript:{commit}"}))


def test_people_watch_triage_and_delete_on_the_pages(api, regressed):
    editor, url = signed_in("editor", api.project), f"/a/{regressed['id']}"
    accepted(api.patch("~/", {"commit_url": "https://example.org/db/commit/{commit}"}))
    grid_of(api, regressed)
    page = editor.get(url).text
    assert "https://example.org/db/compare/{}...{}".format(*regressed["changed"]["commit"]) in page
    assert "Measure again" not in page and "may not be recency" not in page
    assert "&lt;b&gt;ours" in page and "<b>ours" not in page
    assert url not in editor.get("/p/lab/").text
    assert editor.post(f"{url}/triage/", {"triage": "open"}).status_code == 303
    assert url in editor.get("/p/lab/").text and url in editor.get("/p/lab/alerts/").text
    assert accepted(api.get("~/changes/"))["results"][0]["description"].endswith("(triage: open)")

    view = {"filter": "branch=main", "over": "commit", "metric": "qps", "margin": "0.02"}
    [made] = {editor.post("/p/lab/watches/", view).url for _ in range(2)}
    assert "qps fell in 4 of 4 cells" in editor.get(made).text
    form = view | {"name": "nightly-2", "quiet_s": "60"}
    channels.define("other", "json://127.0.0.1:9/unused")
    assert editor.post(made, form | {"channels": "other"}).status_code == 403
    assert editor.post(made, form | {"channels": "team"}).status_code == 303
    assert accepted(api.get("~/watches/nightly-2/"))["channels"] == ["team"]
    editor.post(made, {"delete": "yes"})
    assert Alert.objects.get().public_id == regressed["id"]
