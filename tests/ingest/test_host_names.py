from itertools import count

import pytest

from runs.ingest.reread import reread
from tests.support.api import Api, accepted, refused
from tests.support.samples import SYSBENCH, meta, snapshot

SERIAL = count()


def by_agent(api, host):
    accepted(api.send_form(SYSBENCH, meta=meta(str(next(SERIAL))), snapshot=snapshot(host)))


def in_table(api, host):
    api.upload(f"host,qps\n{host},{next(SERIAL) + 1}\n")


@pytest.fixture(params=[by_agent, in_table])
def send(request, api):
    return lambda *hosts: [request.param(api, host) for host in hosts]


def hosts(api):
    return " ".join(run["dimensions"]["host"] for run in api.runs())


def rename(api, host, name, **more):
    return accepted(api.post("~/hosts/rename/", {"host": host, "name": name, **more}))


def undo(api, renamed):
    return api.post("~/hosts/rename/undo/", {"change": renamed["change"]})


def test_a_renamed_host_keeps_its_name_in_later_uploads(api, send):
    send("db1")
    assert rename(api, "db1", "left, top")["warnings"] == []
    rename(api, "left, top", "primary")
    send("db1")
    assert hosts(api) == "primary primary"


def test_a_merge_warns_and_can_be_forbidden(api, send):
    send("a", "b")
    error = refused(api.post("~/hosts/rename/", {"host": "a", "name": "b", "merge": False}), 409)
    send("a")
    assert (error["code"], hosts(api)) == ("host-exists", "a b a")

    merged = rename(api, "a", "b")

    assert (merged["run_count"], merged["warnings"][0]["code"]) == (2, "hosts-merged")
    assert hosts(api) == "b b b"


def test_undoing_a_merge_separates_runs_from_before_and_after_it(api, send):
    send("a", "b")
    before = api.runs()
    merged = rename(api, "a", "b")
    send("a", "b")

    assert accepted(undo(api, merged))["run_count"] == 2

    send("a", "b")
    assert hosts(api) == "a b a b a b"
    assert api.runs()[:2] == before
    assert not any(reread(upload, apply=True).added for upload in api.project.uploads.all())
    assert hosts(api) == "a b a b a b"


def test_renames_are_undone_from_the_last_to_the_first(api, send):
    send("a", "b")
    first = rename(api, "a", "x")
    send("a")
    second = rename(api, "x", "b")
    send("a")

    assert "Merged the host x into b" in refused(undo(api, first), 409)["message"]
    accepted(undo(api, second))
    assert hosts(api) == "x b x x"
    accepted(undo(api, first))
    assert hosts(api) == "a b a a"


def test_a_host_that_took_anothers_old_name_is_renamed_alone(api, send):
    send("a", "b")
    rename(api, "a", "x")
    rename(api, "b", "a")
    rename(api, "a", "y")
    send("a", "b")
    assert hosts(api) == "x y x y"


def test_a_rename_and_its_undoing_are_logged_once_however_often_they_are_sent(api):
    in_table(api, "a")
    renamed = rename(api, "a", "b")
    assert rename(api, "a", "b")["change"] is rename(api, "b", "b")["change"] is None
    assert [accepted(undo(api, renamed))["run_count"] for _ in range(2)] == [1, 0]

    log = api.get("~/changes/").json()["results"]
    assert [one["can_be_undone"] for one in log] == [False, False]
    assert refused(undo(api, {"change": log[0]["id"]}))["code"] == "unknown-change"
    assert refused(undo(Api("elsewhere"), renamed))["code"] == "unknown-change"


def test_undoing_a_merge_leaves_a_run_that_has_since_proved_to_be_the_other_hosts(api):
    wrong = api.upload(SYSBENCH, "host=a")["id"]
    api.upload(SYSBENCH, "host=b")
    merged = rename(api, "a", "b")
    api.delete(f"uploads/{wrong}/")

    accepted(undo(api, merged))

    assert hosts(api) == "b"


def test_a_rename_gives_a_reread_nothing_to_report(api, send):
    send("a", "b")
    rename(api, "a", "b")
    assert not any(map(reread, api.project.uploads.all()))


def test_renaming_a_host_without_runs_warns_and_applies_to_later_ones(api, send):
    send("a")

    renamed = rename(api, "b", "c")
    send("b")

    assert (renamed["run_count"], renamed["warnings"][0]["code"]) == (0, "unknown-host")
    assert hosts(api) == "a c"
