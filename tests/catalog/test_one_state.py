"""Every reader sees one state, while a second connection changes the runs."""

import itertools
import re

import pytest
from django.db import DatabaseError, connection
from django.test.utils import CaptureQueriesContext

from runs.api import run_exports
from runs.catalog import select
from runs.models import Project, Run
from runs.models.history import HistoryJob
from runs.models.snapshot import snapshot
from tests.support.api import Api, accepted
from tests.support.people import signed_in

EXPORTS = ["~/runs/export.csv", "~/runs/export.jsonl"]


def fill(api):
    rows = [
        f"read,{pti},db1,2026-01-0{day}T00:00:00Z,{100 + day + 10 * len(pti)}\n"
        for pti in ("on", "off")
        for day in (1, 2, 3)
    ]
    return api.upload("workload,pti,host,started_at,qps\n" + "".join(rows), "experiment=first")


def changer(api):
    """Each call moves every run to a bucket that did not exist, and adds a run."""
    other, numbers = Api(api.project), itertools.count(1)

    def change():
        number = next(numbers)
        other.upload(f"workload,pti,host,qps\nread,on,db1,{number}\n", f"experiment=e{number}")
        edit = {"filter": ["workload=read"], "labels": {"disk": f"d{number}"}}
        accepted(other.post("~/runs/edit/", edit))

    return change


@pytest.fixture
def small_pages(monkeypatch):
    monkeypatch.setattr(run_exports, "PAGE", 4)


def content_of(response):
    assert response.status_code == 200
    return re.sub(rb"\b[A-Za-z0-9]{64}\b", b"CSRF", response.getvalue())


def comparison_of(api):
    answer = api.compare(by=["pti"], rows=["workload"], columns=[])
    frozen = accepted(api.get(f"comparisons/{answer['id']}/runs/"))["results"]
    return answer["cells"], frozen


def assert_reads_one_state(api, elsewhere, read):
    """The runs change before each statement that reads them, and the other connection reads too,
    which takes the shared catalogue past the reader's own."""
    change, states = changer(api), [read()]
    HistoryJob.objects.all().delete()  # Or the same question would read no run.

    def interfere(execute, sql, *arguments):
        if re.match(r'SELECT .*FROM "?runs_(run|upload)\b', sql) and len(states) < 4:
            elsewhere(change)
            states.append(elsewhere(read))
        return execute(sql, *arguments)

    with connection.execute_wrapper(interfere):
        seen = read()

    assert len(states) > 1 and states[0] != states[1]
    assert seen == states[0]


@pytest.mark.parametrize(
    "path",
    [
        *EXPORTS,
        "~/runs/?filter=workload=read",
        "~/dimensions/?filter=experiment!=none",
        "~/history/?over=pti",
        "~/hosts/",
        "~/hosts/periods/?host=db1",
    ],
)
def test_an_answer_of_the_api_holds_one_state(live, elsewhere, small_pages, path):
    fill(live)
    assert_reads_one_state(live, elsewhere, lambda: content_of(live.get(path)))


@pytest.mark.parametrize("path", ["", "runs/?filter=workload=read", "history/?over=pti"])
def test_a_page_holds_one_state(live, elsewhere, path):
    fill(live)
    viewer = signed_in("viewer", live.project)
    assert_reads_one_state(live, elsewhere, lambda: content_of(viewer.get(f"/p/lab/{path}")))


def test_a_comparison_and_its_frozen_runs_hold_one_state(live, elsewhere):
    fill(live)
    assert_reads_one_state(live, elsewhere, lambda: comparison_of(live))


def test_a_comparison_is_not_called_outdated_for_a_change_that_was_undone(live, elsewhere):
    fill(live)
    path, other = f"comparisons/{live.compare(by=['pti'])['id']}/", Api(live.project)

    def label(disk):
        accepted(other.post("~/runs/edit/", {"filter": ["pti=on"], "labels": {"disk": disk}}))

    def interfere(execute, sql, *arguments):
        if 'FROM "runs_run"' in sql:
            elsewhere(lambda: label("later"))
        return execute(sql, *arguments)

    label("ssd")
    label(None)
    with connection.execute_wrapper(interfere):
        assert not accepted(live.get(path))["outdated"]
    assert accepted(live.get(path))["outdated"]


def test_a_snapshot_older_than_every_kept_catalogue_still_gets_its_own(live, elsewhere):
    fill(live)
    change = changer(live)
    with snapshot():
        project = Project.objects.get()
        for _ in range(5):
            elsewhere(change)
            newest = elsewhere(lambda: select(Project.objects.get()).count())
        selection = select(project)
        assert (newest, selection.count(), len(selection.rows("id"))) == (11, 6, 6)
        assert "disk" not in selection.catalog.keys
    assert select(Project.objects.get()).count() == 11


@pytest.mark.parametrize("pages_read", [0, 1])
def test_an_export_that_its_client_leaves_holds_no_transaction(live, small_pages, pages_read):
    fill(live)
    response = live.get(EXPORTS[0])
    list(itertools.islice(response.streaming_content, pages_read))
    assert connection.in_atomic_block == bool(pages_read)

    response.close()

    assert not connection.in_atomic_block
    changer(live)()


@pytest.mark.parametrize("path", EXPORTS)
def test_an_export_that_comes_short_does_not_end_well(api, small_pages, path):
    """The test's own transaction lets runs vanish under it, as no snapshot would."""
    fill(api)
    pages = api.get(path).streaming_content
    next(pages)
    accepted(api.post("~/runs/delete/", {"filter": ["pti=off"]}))

    received = []
    with pytest.raises(RuntimeError, match="4 runs where 6"):
        received.extend(pages)
    assert received[-1] == run_exports.CUT_SHORT


def test_a_snapshot_refuses_to_write_and_leaves_the_connection_as_it_was(live):
    fill(live)
    with pytest.raises(DatabaseError, match=r"read-?only"), snapshot():
        Run.objects.update(batch="lost")
    assert Run.objects.update(batch="kept") == 6


def test_a_snapshot_adds_one_query_to_its_transactions_own_statements(live):
    fill(live)
    live.runs()
    with CaptureQueriesContext(connection) as captured:
        live.runs("pti=on")
    assert len([query for query in captured if query["sql"].startswith("SELECT")]) <= 4
