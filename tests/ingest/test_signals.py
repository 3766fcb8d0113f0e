"""Listeners hear of what was committed, and of nothing else."""

import pytest
from django.db import connection, transaction

from runs.ingest import Delivery, ingest, runs_changed, upload_committed
from tests.support.api import accepted, refused

pytestmark = pytest.mark.django_db(transaction=True)

TABLE = b"host,qps\na,1\nb,2\n"


@pytest.fixture
def listen():
    connected = []

    def connect(signal, listener=None):
        heard = []

        def record(project, receipt=None, **_):
            heard.append((project.slug, project.runs.count(), connection.in_atomic_block, receipt))

        connected.append((signal, listener or record))
        signal.connect(listener or record)
        return heard

    yield connect
    for signal, listener in connected:
        signal.disconnect(listener)


def test_an_upload_is_announced_once_after_its_commit(api, listen):
    uploads, changes = listen(upload_committed), listen(runs_changed)

    with transaction.atomic():
        receipt = ingest(api.project, Delivery(TABLE))
        assert uploads == changes == []

    assert uploads == [("lab", 2, False, receipt)]
    assert changes == [("lab", 2, False, None)]


def test_a_duplicate_is_announced_as_an_upload_that_changed_no_run(api, listen):
    api.upload(TABLE)
    uploads, changes = listen(upload_committed), listen(runs_changed)

    api.upload(TABLE)

    assert [receipt.is_new for *_, receipt in uploads] == [False]
    assert changes == []


def test_dry_runs_refusals_and_rollbacks_are_not_announced(api, listen):
    first = api.upload(TABLE)
    uploads, changes = listen(upload_committed), listen(runs_changed)

    api.upload("qps\n3\n", dry_run=1)
    accepted(api.delete(f"uploads/{first['id']}/?dry_run=1"))
    assert refused(api.send("qps\n3\n", "no value"))["code"] == "bad-label"
    with transaction.atomic():
        assert ingest(api.project, Delivery(b"qps\n3\n")).run_count == 1
        transaction.set_rollback(True)

    assert uploads == changes == []


def test_a_failing_listener_is_logged_and_stops_nothing(api, listen, caplog):
    def fail(**_):
        raise RuntimeError("listener broke")

    listen(upload_committed, fail)
    listen(runs_changed, fail)
    uploads = listen(upload_committed)

    assert api.upload(TABLE)["run_count"] == 2

    assert len(uploads) == 1 and len(api.runs()) == 2
    assert sum("listener broke" in record.getMessage() for record in caplog.records) == 2


def test_each_later_change_to_runs_is_announced_once(api, listen):
    upload = api.upload(TABLE)
    run = f"runs/{api.runs()[0]['id']}/"
    changes = listen(runs_changed)

    accepted(api.patch(run, {"excluded": True}))
    accepted(api.patch(run, {"excluded": True}))
    accepted(api.post("~/hosts/rename/", {"host": "a", "name": "c"}))
    api.delete(run)
    api.delete(f"uploads/{upload['id']}/")

    assert [run_count for _, run_count, _, _ in changes] == [2, 2, 1, 0]
