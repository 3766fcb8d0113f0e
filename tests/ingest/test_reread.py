"""An earlier release's faulty reader is played by today's, with its result spoiled."""

from contextlib import contextmanager
from dataclasses import replace
from io import StringIO

import pytest
from django.core.management import call_command

from runs.ingest import parsing
from tests.support.api import accepted
from tests.support.samples import HAMMERDB, SYSBENCH, TABLE, meta, snapshot, sysbench_until


@contextmanager
def faulty_reader(spoil):
    read = parsing.read_upload

    def spoiled(*arguments, **options):
        reading = read(*arguments, **options)
        return replace(reading, runs=spoil(list(reading.runs)))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(parsing, "read_upload", spoiled)
        yield


def halved_with_other_identities(runs):
    return [
        replace(run, identity=f"old {run.identity}", metrics={"qps": run.metrics["qps"] / 2})
        for run in runs
    ]


def reread(*options):
    printed = StringIO()
    call_command("reread", *options, stdout=printed)
    return printed.getvalue()


def test_with_the_same_readers_nothing_changes(api):
    api.upload(TABLE, "host=a")
    accepted(api.send_form(sysbench_until("[ 9s ]"), snapshot=snapshot()))
    api.upload(SYSBENCH, "a=1")
    accepted(api.send_form(SYSBENCH, meta=meta(), snapshot=snapshot()))
    for name in ("job-result.json", "stdout.log", "hammerdb.log"):
        api.upload(HAMMERDB / name)
    api.post("~/runs/edit/", {"filter": [], "labels": {"a": None, "pti": None, "b": "2"}})
    before = api.runs()

    assert reread("--apply") == "Read 7 uploads: 0 runs changed, 0 added.\n"
    assert api.runs() == before


def test_a_fix_reaches_old_runs_on_request_and_their_curation_survives(api):
    with faulty_reader(halved_with_other_identities):
        api.upload(TABLE)
        api.upload(SYSBENCH, "a=1")
    before = api.runs()
    api.patch(f"runs/{before[0]['id']}/", {"excluded": True, "reason": "hot"})
    api.patch(f"runs/{before[5]['id']}/", {"labels": {"b": "2"}})
    api.delete(f"runs/{before.pop(1)['id']}/")

    assert "qps: 50.0 -> 100.0" in reread()
    assert api.runs()[0]["metrics"]["qps"] == 50
    assert "5 runs changed, 0 added" in reread("lab", "--apply")

    after = api.runs()
    assert [run["id"] for run in after] == [run["id"] for run in before]
    assert [run["metrics"]["qps"] for run in after[:4]] == [100, 95, 650, 40]
    assert (after[0]["reason"], after[4]["labels"]) == ("hot", {"a": "1", "b": "2"})
    assert "0 runs would change, 0 would be added" in reread()
    assert api.upload(SYSBENCH, "a=1")["run_count"] == 0


def test_a_run_that_was_overlooked_is_added_and_a_deleted_one_stays_deleted(api):
    with faulty_reader(lambda runs: runs[1:]):
        api.upload(TABLE)
    api.post("~/runs/delete/", {"filter": ["threads=8"]})

    assert "1 added" in reread("--apply")

    assert sorted(run["metrics"]["qps"] for run in api.runs()) == [40, 95, 100]


def test_a_run_that_is_no_longer_found_is_excluded_until_someone_includes_it(api):
    api.upload(TABLE)

    with faulty_reader(lambda runs: runs[:-1]):
        assert "1 would be excluded" in reread()
        assert not any(run["excluded"] for run in api.runs())
        assert "1 were excluded" in reread("--apply")
        assert [run["excluded"] for run in api.runs()] == [False] * 4 + [True]
        api.patch(f"runs/{api.runs()[4]['id']}/", {"excluded": False})
        assert "no longer found" in reread("--apply")

    assert [run["excluded"] for run in api.runs()] == [False] * 5


def test_rows_whose_labels_are_now_read_differently_are_duplicates_before_and_after(api):
    def mislabelled(runs):
        return [replace(run, identity=f"old {run.identity}", labels={"a": "1"}) for run in runs]

    with faulty_reader(mislabelled):
        api.upload(TABLE)
        api.upload(TABLE + "\n")

    assert api.upload(TABLE)["run_count"] == 0
    assert "5 runs would change, 0 would be added" in reread()
    assert "5 runs changed, 0 added" in reread("--apply")
    assert api.upload(TABLE + "\n\n")["run_count"] == 0
    assert ["a" in run["dimensions"] for run in api.runs()] == [False] * 5
