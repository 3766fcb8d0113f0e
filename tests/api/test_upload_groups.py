"""Several uploads in one request."""

import gzip
from dataclasses import replace

import pytest

from runs.models import Upload
from tests.support.api import Api, accepted, refused
from tests.support.samples import HAMMERDB, SYSBENCH, TABLE, meta, snapshot, sysbench_until


def execution(number, log=SYSBENCH, **more):
    log = log.replace("lat (ms,95%): ", f"lat (ms,95%): {number}", 1)
    return {"file": log, "meta": meta(str(number), **more), "snapshot": snapshot(f"db{number % 2}")}


def comparable(value):
    if isinstance(value, dict):
        own = ("id", "url", "upload", "received_at", "sender", "run")
        return {key: comparable(item) for key, item in value.items() if key not in own}
    return list(map(comparable, value)) if isinstance(value, list) else value


def test_a_group_stores_and_answers_what_single_uploads_do(api):
    uploads = [
        *map(execution, range(22)),
        {"file": TABLE},
        execution(30, sysbench_until("[ 5s ]"), interrupted=True),
        {"file": "No tool prints this."},
        execution(31, labels={"note": "50% 'sure' \\ é"}),
        execution(31, labels={"note": "50% 'sure' \\ é"}),
        execution(30),
        {"file": HAMMERDB / "stdout.log", "meta": meta("hammer", command=["hammerdbcli"])},
        {"file": gzip.compress(SYSBENCH.encode() + b"\n" * 60_000, mtime=0)},
        execution(32, command=["sysbench", "--mysql-password=hunter2", "run"]),
    ]
    single = Api("single")
    replies = [single.send_form(one["file"], **one) for one in uploads]

    answers = api.send_group(*uploads)

    assert [one["status"] for one in answers] == [reply.status_code for reply in replies]
    assert [one["status"] for one in answers[21:28]] == [201, 201, 201, 400, 201, 200, 201]
    bodies = [one.get("receipt") or one["error"] for one in answers]
    assert comparable(bodies) == comparable([reply.json() for reply in replies])
    assert comparable(api.runs()) == comparable(single.runs())
    listed = [accepted(one.get("~/uploads/"))["results"] for one in (api, single)]
    assert comparable(listed[0]) == comparable(listed[1])
    assert "hunter2" not in str(listed[0])
    assert api.get(f"uploads/{bodies[3]['id']}/raw/").content == uploads[3]["file"].encode()


def test_what_came_in_a_group_is_known_when_it_comes_again_either_way(api):
    first = api.send_group(execution(1), execution(2))

    again = api.send_group(execution(2), execution(3), execution(1))
    alone = api.send_form(execution(1)["file"], **execution(1))

    assert [answer["status"] for answer in again] == [200, 201, 200]
    assert again[2]["receipt"]["id"] == alone.json()["id"] == first[0]["receipt"]["id"]
    assert len(api.runs()) == Upload.objects.count() == 3


@pytest.mark.parametrize(
    ("bad", "status", "code"),
    [
        ({"file": TABLE, "query": "dry_run=1"}, 400, "unknown-parameter"),
        ({"file": TABLE, "query": "label=pti"}, 400, "bad-label"),
        ({"file": TABLE, "query": "replaces=nothing"}, 400, "unknown-upload"),
        ({"file": TABLE, "meta": "{"}, 400, "bad-json"),
        ({"snapshot": snapshot()}, 400, "invalid"),
        ({"file": SYSBENCH * 20}, 413, "limit-exceeded"),
    ],
)
def test_one_that_is_refused_stops_no_other(api, settings, bad, status, code):
    settings.LIMITS = replace(settings.LIMITS, upload_bytes=10 * len(SYSBENCH))

    before, answer, after = api.send_group(execution(1), bad, execution(2))

    assert (before["status"], after["status"], len(api.runs())) == (201, 201, 2)
    assert (answer["status"], answer["error"]["code"]) == (status, code)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"uploads": [], "contents": ["é!"]}, "base64"),
        ({"uploads": [], "contents": [None]}, "base64"),
        ({"uploads": [{"parts": {"file": -1}}], "contents": []}, "parts"),
        ({"uploads": [{"parts": {"file": 0}}] * 101, "contents": [""]}, "100"),
        ({"uploads": []}, "contents"),
    ],
)
def test_a_malformed_group_is_refused_with_its_cause(api, body, cause):
    assert cause in refused(api.post("~/uploads/several/", body))["message"]


def test_a_place_beyond_the_contents_is_refused(api):
    body = {"uploads": [{"parts": {"file": 1}}], "contents": [""]}

    (answer,) = accepted(api.post("~/uploads/several/", body))["results"]

    assert "beyond the end" in answer["error"]["message"]
