"""Changes made at the same moment, by threads with connections of their own, on PostgreSQL."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from threading import Barrier

import pytest
from django.db import connection
from django.db.models import Sum

from runs.ingest import Delivery, ingest, receive
from runs.ingest.curation import Edit, Target, change_runs
from runs.ingest.reread import reread
from runs.ingest.several import ingest_each
from runs.ingest.undo import undo_upload
from runs.models import Bucket, Project, Run, Upload
from runs.problems import NotFound
from runs.projects import delete_project
from tests.support.samples import SYSBENCH, meta, sysbench_until

pytestmark = pytest.mark.django_db(transaction=True)

ROUNDS = 6


@pytest.fixture
def projects(transactional_db):
    """One for each round. SQLite's test database is in memory, and has only one connection."""
    count = ROUNDS if connection.vendor == "postgresql" else 1
    return [Project.objects.create(slug=f"round{number}") for number in range(count)]


def at_once(project, *actions):
    """Each gets the project. SQLite runs transactions one after another, and so does this there."""
    if connection.vendor == "sqlite":
        for action in actions:
            with suppress(NotFound):
                action(project)
        return
    start = Barrier(len(actions))

    def act(action):
        try:
            own = Project.objects.get(pk=project.pk)
            start.wait(30)
            with suppress(NotFound):
                action(own)
        finally:
            connection.close()

    with ThreadPoolExecutor(len(actions)) as pool:
        list(pool.map(act, actions))


def send(text, project, **options):
    delivery = Delivery(text.encode(), options={name: [one] for name, one in options.items()})
    return ingest(project, delivery).upload


def table(values):
    return "threads,qps\n" + "".join(f"{value % 4 + 1},{value + 1}\n" for value in values)


def relabel(project):
    change_runs(Target(project), "ann", Edit(labels={"disk": "ssd"}))


def of_upload(action, upload, project):
    if stored := Upload.objects.filter(pk=upload.pk).first():
        action(stored)


def counted(project):
    count = Run.objects.filter(project=project).count()
    assert Bucket.objects.filter(project=project).aggregate(n=Sum("run_count"))["n"] == count
    return count


def test_a_table_its_correction_a_bulk_edit_and_a_reread_all_succeed(projects):
    for project in projects:
        old = send(table(range(100)), project)

        at_once(
            project,
            partial(send, table(range(100, 300))),
            partial(send, table(reversed(range(100, 300)))),
            partial(send, table(range(50, 300)), replaces=old.public_id),
            relabel,
            partial(of_upload, partial(reread, apply=True), old),
        )

        assert counted(project) == 250


@pytest.mark.parametrize("first_part", [True, False])
def test_a_log_and_its_shorter_copies_end_as_the_finished_run(projects, first_part):
    for project in projects:
        if first_part:
            send(sysbench_until("[ 5s ]"), project)

        logs = (SYSBENCH, sysbench_until("[ 20s ]"), sysbench_until("[ 40s ]"))
        at_once(project, *(partial(send, log) for log in logs))

        assert list(project.runs.values_list("bucket__status", "interval_count")) == [("ok", 60)]


def test_rows_sent_again_while_their_upload_is_deleted_twice_are_kept(projects):
    for project in projects:
        old = send(table(range(100)), project)
        delete = partial(of_upload, partial(undo_upload, by="ann"), old)

        at_once(project, delete, delete, partial(send, table(range(120))), relabel)

        assert counted(project) == 120
        assert project.changes.filter(description__contains=old.public_id).count() == 1


def test_a_project_deleted_during_uploads_leaves_nothing(projects):
    for project in projects:
        send(table(range(100)), project)
        send(table(range(101)), project)

        at_once(project, partial(send, table(range(300))), partial(send, SYSBENCH), delete_project)

    assert (Run.objects.count(), Upload.objects.count(), Bucket.objects.count()) == (0, 0, 0)


def test_a_host_renamed_while_an_upload_is_read_has_its_new_name(projects, monkeypatch):
    project, parse = projects[0], receive.parse

    def rename_meanwhile(*arguments):
        Project.objects.update(host_names={"old": "new"})
        return parse(*arguments)

    monkeypatch.setattr(receive, "parse", rename_meanwhile)
    send("host,qps\nold,5\n", project)

    assert project.runs.get().bucket.environment.labels == {"host": "new"}


def executions(numbers, project, **labels):
    deliveries = [Delivery(SYSBENCH.encode(), "", labels, meta=meta(str(n))) for n in numbers]
    return [receipt.run_count for receipt in ingest_each(project, deliveries)]


def test_two_copies_of_a_spool_and_a_single_upload_store_each_execution_once(projects):
    for project in projects[:3]:
        at_once(
            project,
            partial(executions, range(25)),
            partial(executions, reversed(range(25))),
            partial(executions, [7]),
            relabel,
        )

        assert counted(project) == project.uploads.count() == 25


def test_a_host_renamed_while_a_group_is_read_has_its_new_name(projects):
    project = projects[0]
    Project.objects.update(host_names={"old": "new"})

    assert executions(range(3), project, host="old") == [1, 1, 1]

    assert [run.bucket.environment.labels for run in project.runs.all()] == [{"host": "new"}] * 3
