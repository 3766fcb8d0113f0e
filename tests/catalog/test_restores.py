"""No cache outlives the data that it was built from."""

import shutil
from collections import OrderedDict
from pathlib import Path

import pytest
from django.db import close_old_connections, connection, transaction
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from runs.analysis.spec import Spec
from runs.catalog import catalog_of, index, select
from runs.compare import compute
from runs.models import Bucket, Comparison, Project, Run
from tests.support.api import accepted
from tests.support.committed import restore_database, save_database


def send(api, kernel, qps, metric="qps"):
    api.upload(f"workload,kernel,{metric}\nread,{kernel},{qps}\n", f"experiment=on-{kernel}")


def listed(api):
    return [(run["dimensions"]["kernel"], run["metrics"]) for run in api.runs()]


def counted(api):
    facets = accepted(api.get("~/dimensions/"))
    return {
        facet["key"]: {one["value"]: one["run_count"] for one in facet["values"]}
        for facet in facets["dimensions"] + facets["run_fields"]
        if facet["key"] in ("kernel", "experiment")
    }


@pytest.mark.parametrize("uploads", [0, 1, 3])
def test_a_restore_is_noticed_however_far_another_process_has_gone_since(
    live, tmp_path, monkeypatch, uploads
):
    send(live, "4.19", 1)
    save_database(tmp_path / "old")
    counted(live)
    send(live, "5.10", 2, "tps")
    assert counted(live)["kernel"] == {"4.19": 1, "5.10": 1}

    restore_database(tmp_path / "old")
    with monkeypatch.context() as another_process:
        another_process.setattr(index, "cache", OrderedDict())
        for number in range(uploads):
            send(live, "6.1", 10 + number)
    # A writer is the first to use the catalogue.
    accepted(live.post("~/runs/edit/", {"filter": ["workload=read"], "labels": {"disk": "ssd"}}))

    expected = [("4.19", {"qps": 1}), *(("6.1", {"qps": 10 + n}) for n in range(uploads))]
    kernels = {"4.19": 1, "6.1": uploads} if uploads else {"4.19": 1}
    for _ in ("as this process has them", "as they are stored"):
        assert listed(live) == expected
        assert counted(live) == {
            "kernel": kernels,
            "experiment": {f"on-{kernel}": count for kernel, count in kernels.items()},
        }
        assert catalog_of(Project.objects.get()).metrics == {"qps"}
        monkeypatch.setattr(index, "cache", OrderedDict())


def test_what_was_read_in_a_transaction_that_rolled_back_is_forgotten(api):
    send(api, "4.19", 1)
    with transaction.atomic():
        send(api, "5.10", 2)
        assert counted(api)["experiment"] == {"on-4.19": 1, "on-5.10": 1}
        transaction.set_rollback(True)
    send(api, "6.1", 3)

    assert listed(api) == [("4.19", {"qps": 1}), ("6.1", {"qps": 3})]
    assert counted(api)["experiment"] == {"on-4.19": 1, "on-6.1": 1}


@pytest.mark.parametrize("unfilled", [[Run], [Run, Bucket]])
def test_nothing_is_kept_from_tables_that_a_restore_has_yet_to_fill(api, unfilled):
    send(api, "4.19", 1)
    with transaction.atomic(), connection.cursor() as cursor:
        for model in unfilled:
            cursor.execute(f"DELETE FROM {model._meta.db_table}")
        assert counted(api)["experiment"] == {}
        transaction.set_rollback(True)

    assert counted(api) == {"kernel": {"4.19": 1}, "experiment": {"on-4.19": 1}}


def test_catching_up_reads_only_what_changed(api):
    send(api, "4.19", 1)
    before = catalog_of(Project.objects.get())
    for number in range(3):
        send(api, "6.1", 2 + number)
    project = Project.objects.get()

    with CaptureQueriesContext(connection) as captured:
        assert select(project).count() == 4

    assert any(f'"revision" > {before.revision}' in query["sql"] for query in captured)
    assert before.buckets["count"].sum() == 1 and len(before.environments.sets) == 1


def test_a_comparison_of_runs_that_a_restore_took_away_is_computed_again(
    live, elsewhere, tmp_path, monkeypatch
):
    send(live, "4.19", 1)
    send(live, "5.10", 2)
    asked = Comparison.objects.create(
        project=live.project, request=Spec(("kernel",)).as_json(), queued_at=timezone.now()
    )
    save_database(tmp_path / "old")
    send(live, "6.1", 3)
    usual, restores = compute.has_reached, [tmp_path / "old"]

    def after_a_restore(revision):
        if restores:
            restore_database(restores.pop())
        return usual(revision)

    monkeypatch.setattr(compute, "has_reached", after_a_restore)
    compute.COMPARISONS.work_on(asked.pk)
    assert Comparison.objects.get().status == "pending"
    compute.COMPARISONS.work_on(asked.pk)

    answer = accepted(live.get(f"comparisons/{asked.public_id}/"))
    assert [one["variant"]["kernel"] for one in answer["variants"]] == ["4.19", "5.10"]
    assert not restores and not answer["outdated"]


def test_an_older_database_that_takes_the_place_of_ours_is_connected_to(live, elsewhere, tmp_path):
    send(live, "4.19", 1)
    save_database(tmp_path / "old")
    send(live, "5.10", 2)
    assert len(listed(live)) == 2

    if connection.vendor == "sqlite":
        name = connection.settings_dict["NAME"]
        for ending in ("", "-wal", "-shm"):
            Path(name + ending).unlink()
        shutil.copy(tmp_path / "old", name)
    else:  # As in a failover.
        restore_database(tmp_path / "old")
        ending = f"SELECT pg_terminate_backend({connection.connection.info.backend_pid}, 5000)"
        elsewhere(lambda: connection.cursor().execute(ending))
    close_old_connections()  # As at the start of a request, which the test client leaves out.
    send(live, "6.1", 3)

    assert listed(live) == [("4.19", {"qps": 1}), ("6.1", {"qps": 3})]
