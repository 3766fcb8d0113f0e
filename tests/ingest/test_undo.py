"""Deleting an upload leaves the runs as if it had never been sent."""

from itertools import permutations

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from runs.ingest.reread import reread
from runs.models import Change, Upload
from tests.support.api import Api, accepted, refused
from tests.support.old_uploads import as_stored_by_0_1
from tests.support.packing import zipped
from tests.support.samples import HAMMERDB, SYSBENCH, TABLE, meta, snapshot, sysbench_until

OTHER_RUN = SYSBENCH.replace("Number of threads: ", "Number of threads: 1")
SHORT, MIDDLE = sysbench_until("[ 9s ]"), sysbench_until("[ 30s ]")
FOLDER = zipped({"on/a.log": SYSBENCH.encode(), "off/b.log": OTHER_RUN.encode()})
CORRECTED = TABLE.replace("read,1,5.7,off,100\n", "").replace(",95", ",59")


@pytest.fixture(params=[lambda: None, as_stored_by_0_1], ids=["today", "stored by 0.1.0"])
def age(request):
    return request.param


def delete(api, upload):
    """(deleted, changed, restored), as the dry run before it said."""
    before = api.runs()
    said = accepted(api.delete(f"uploads/{upload['id']}/?dry_run=1"))
    assert api.runs() == before
    assert api.delete(f"uploads/{upload['id']}/").status_code == 204
    change = Change.objects.latest("id")
    assert upload["id"] in change.description and change.run_count == sum(said.values())
    assert api.get("~/dimensions/").json()["run_count"] == len(api.runs())
    return said["deleted_count"], said["changed_count"], said["restored_count"]


def qps(api):
    return sorted(run["metrics"]["qps"] for run in api.runs())


def content(api):
    parts = ("status", "dimensions", "metrics", "interval_count", "started_at", "warnings")
    return [[run[part] for part in parts] for run in api.runs()]


def test_runs_that_an_archive_also_holds_move_to_it_with_its_labels(api, age):
    first = api.upload(SYSBENCH, "build=first")
    api.upload(OTHER_RUN)
    folder = api.upload(FOLDER, pattern="{pti}/*.log")
    run_id = api.runs()[0]["id"]
    edit = {"excluded": True, "reason": "hot", "labels": {"disk": "ssd"}}
    accepted(api.patch(f"runs/{run_id}/", edit))
    age()

    assert delete(api, first) == (0, 1, 0)

    (run,) = api.runs(upload=folder["id"])
    assert (run["id"], run["excluded"], run["reason"]) == (run_id, True, "hot")
    assert run["labels"] == {"pti": "on", "disk": "ssd"}
    assert not any(map(reread, Upload.objects.all()))
    assert delete(api, folder) == (1, 1, 0)
    refused(api.delete(f"uploads/{folder['id']}/"), 404)


def test_wrong_labels_go_with_their_upload_and_the_right_pattern_mends_them(api, age):
    api.upload(SYSBENCH + OTHER_RUN)
    before = api.runs()
    wrong = api.upload(FOLDER, pattern="*/{pti}.log")
    age()

    assert delete(api, wrong) == (0, 2, 0)
    assert api.runs() == before

    api.upload(FOLDER, pattern="{pti}/*.log")
    assert [run["labels"] for run in api.runs()] == [{"pti": "on"}, {"pti": "off"}]


def test_deleting_a_mere_duplicate_changes_nothing_and_is_logged(api):
    api.upload(SYSBENCH + OTHER_RUN)

    assert delete(api, api.upload(FOLDER)) == (0, 0, 0)


def test_a_completed_run_goes_back_to_the_shorter_one_and_can_be_completed_again(api, age):
    api.upload(SHORT, "a=1")
    before = api.runs()
    whole = accepted(api.send_form(SYSBENCH, snapshot=snapshot()))
    age()

    assert delete(api, whole) == (0, 1, 0)
    assert api.runs() == before

    api.upload(SYSBENCH)
    assert [(run["id"], run["status"]) for run in api.runs()] == [(before[0]["id"], "ok")]


SENDINGS = {
    "lengths": [
        lambda api: api.send(SHORT, "a=1", "short=1"),
        lambda api: api.send_form(MIDDLE, snapshot=snapshot()),
        lambda api: api.send(SYSBENCH, "a=2"),
    ],
    "shapes": [
        lambda api, name=name: api.send(HAMMERDB / name, f"file={name}")
        for name in ("stdout.log", "hammerdb.log", "job-result.json")
    ],
    "executions": [
        lambda api: api.send_form(SHORT, meta=meta(exit_status=None, interrupted=True)),
        lambda api: api.send_form(SYSBENCH, meta=meta(), snapshot=snapshot()),
        lambda api: api.send_form(SYSBENCH, meta=meta(labels={"a": "1"})),
    ],
}


@pytest.mark.parametrize("kind", SENDINGS)
@pytest.mark.parametrize("order", [(0, 1, 2), (2, 0, 1)])
def test_what_is_left_equals_a_project_that_never_had_the_upload(db, kind, order):
    sendings = [SENDINGS[kind][index] for index in order]
    for gone in range(3):
        api, never = Api(f"had{gone}"), Api(f"never{gone}")
        uploads = [accepted(send(api)) for send in sendings]
        for send in sendings[:gone] + sendings[gone + 1 :]:
            send(never)

        delete(api, uploads[gone])
        assert content(api) == content(never), gone

        for one in (api, never):
            sendings[gone](one)
        assert content(api) == content(never), gone


def test_rows_that_a_longer_table_also_holds_stay(api, age):
    first = api.upload(TABLE)
    second = api.upload(CORRECTED)
    age()

    assert delete(api, first) == (2, 3, 0)
    assert len(api.runs(upload=second["id"])) == len(api.runs()) == 4


def test_deleting_a_correction_brings_back_what_it_replaced(api, age):
    old = api.upload(TABLE)
    before = api.runs()
    new = api.upload(CORRECTED, replaces=old["id"])
    age()

    assert delete(api, new) == (1, 3, 2)

    assert sorted(api.runs(), key=str) == sorted(before, key=str)
    assert api.get(f"uploads/{old['id']}/").json()["replaced_by"] is None


def test_rows_come_back_as_people_had_left_them(api):
    old = api.upload(TABLE)
    first, _, third, *_ = (run["id"] for run in api.runs())
    accepted(api.patch(f"runs/{first}/", {"excluded": True, "reason": "hot", "labels": {"a": "1"}}))
    api.delete(f"runs/{third}/")
    before = api.runs()

    delete(api, api.upload(CORRECTED, replaces=old["id"]))

    assert sorted(api.runs(), key=str) == sorted(before, key=str)


@pytest.mark.parametrize("order", [*permutations(range(3))])
def test_the_newest_of_a_chain_of_corrections_that_is_left_stands(api, order):
    values = [[1, 2, 3], [2, 3, 4], [3, 5]]
    uploads = {}
    for number, table in enumerate(values):
        replaces = {"replaces": uploads[number - 1]["id"]} if number else {}
        text = "threads,qps\n" + "".join(f"1,{value}\n" for value in table)
        uploads[number] = api.upload(text, **replaces)

    for number in order:
        delete(api, uploads.pop(number))
        assert qps(api) == (values[max(uploads)] if uploads else [])


def test_an_upload_stays_replaced_while_another_correction_of_it_is_left(api):
    old = api.upload(TABLE)
    first = api.upload(CORRECTED, replaces=old["id"])

    delete(api, api.upload(CORRECTED + "read,2,5.7,off,7\n", replaces=old["id"]))

    assert qps(api) == [40, 59, 650, 700]
    assert api.get(f"uploads/{old['id']}/").json()["replaced_by"] == first["id"]


def test_a_correction_is_logged_with_what_it_deleted(api):
    old = api.upload(TABLE)
    new = api.upload(CORRECTED, replaces=old["id"])

    change = Change.objects.get()
    assert old["id"] in change.description and new["id"] in change.description
    assert (change.deleted["run_count"], len(change.changed_ids())) == (2, 3)


def test_only_an_editor_may_even_count(api):
    upload = api.upload(TABLE)

    refused(Api("other").delete(f"uploads/{upload['id']}/?dry_run=1"), 404)


def test_a_deletion_takes_no_more_queries_in_a_larger_project(api):
    def queries():
        first = api.upload(SYSBENCH)
        folder = api.upload(FOLDER)
        with CaptureQueriesContext(connection) as captured:
            api.delete(f"uploads/{first['id']}/")
        count = len(captured)
        api.delete(f"uploads/{folder['id']}/")
        return count

    queries()
    few = queries()
    for number in range(5):
        api.upload(TABLE + f"read,2,5.7,off,{number + 1}\n")
    assert queries() == few
