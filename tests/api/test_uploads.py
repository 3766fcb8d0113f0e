import gzip
import json
import zlib
from dataclasses import replace

import pytest
from django.test.client import BOUNDARY, MULTIPART_CONTENT, encode_multipart

from runs.models import Blob, Bucket, Change, DimensionSet, Run, RunDetail, Token, Upload
from tests.support.api import Api, accepted, refused
from tests.support.packing import zipped
from tests.support.samples import HAMMERDB, SYSBENCH, TABLE, meta, snapshot


def everything_stored():
    stored = b""
    for model in (Blob, Bucket, Change, DimensionSet, Run, RunDetail, Token, Upload):
        for row in model.objects.values():
            stored += (
                zlib.decompress(row.pop("compressed", zlib.compress(b""))) + repr(row).encode()
            )
    return stored


def test_a_log_becomes_a_run_with_its_labels(api):
    response = api.send(SYSBENCH, "pti=on", "workload=oltp_read_only", "experiment=night")

    assert response.status_code == 201
    reply = response.json()
    assert (reply["run_count"], reply["duplicate_count"], reply["warnings"]) == (1, 0, [])
    (run,) = api.runs(upload=reply["id"])
    assert run["status"] == "ok"
    assert run["dimensions"].items() >= {"pti": "on", "tool": "sysbench"}.items()
    assert (run["experiment"], run["started_at"], run["interval_count"]) == ("night", None, 60)
    assert f"({run['metrics']['qps']:.2f} per sec.)" in SYSBENCH
    assert len(api.get(f"runs/{run['id']}/series/").json()["series"]["qps"]) == 60
    assert api.get(f"uploads/{reply['id']}/raw/").content == SYSBENCH.encode()


@pytest.mark.parametrize("content_type", ["application/json", "text/csv; charset=latin-1", ""])
def test_the_content_decides_the_format_whatever_its_type_claims(api, content_type):
    response = api.client.generic("POST", api.address("~/uploads/"), TABLE, content_type)

    assert accepted(response)["run_count"] == 5


def test_a_form_brings_the_hosts_facts_with_their_evidence(api):
    sent = meta(repetition=2, batch="b", started_at="2026-03-01T13:00:00+01:00", labels={"a": 1})
    reply = accepted(api.send_form(SYSBENCH, meta=sent, snapshot=snapshot(), future=b"\x00\x01"))

    run = api.get(f"runs/{api.runs()[0]['id']}/").json()
    expected = {"host": "db1", "pti": "on", "workload": "oltp_read_only", "a": "1"}
    assert run["dimensions"].items() >= {**expected, "param.table_size": "1000"}.items()
    assert (run["repetition"], run["batch"], run["started_at"]) == (2, "b", "2026-03-01T12:00:00Z")
    assert "pti" in run["evidence"]["pti"].lower()
    assert api.get(f"uploads/{reply['id']}/raw/", part="future").content == b"\x00\x01"


def test_parts_may_come_as_plain_fields(api):
    fields = {"file": SYSBENCH, "meta": json.dumps(meta()), "snapshot": json.dumps(snapshot())}

    accepted(api.client.post(api.address("~/uploads/"), fields))

    assert api.runs()[0]["dimensions"]["host"] == "db1"


def test_a_form_that_was_cut_off_is_refused(api):
    body = encode_multipart(BOUNDARY, {"file": TABLE})[:-40]

    response = api.client.generic("POST", api.address("~/uploads/"), body, MULTIPART_CONTENT)

    assert refused(response)["code"] == "bad-form"


def test_the_load_generators_facts_are_kept_apart(api):
    accepted(api.send_form(SYSBENCH, client_snapshot=snapshot("loader")))

    dimensions = api.runs()[0]["dimensions"]
    assert dimensions["client.host"] == "loader"
    assert not {"host", "pti"} & set(dimensions)


def test_a_captured_fact_stands_against_a_label_unless_it_is_replaceable_or_unknown(api):
    labels = {"pti": "off", "host": "primary", "hypervisor": "vmware"}
    reply = accepted(api.send_form(SYSBENCH, meta=meta(labels=labels), snapshot=snapshot()))

    (run,) = api.runs()
    assert run["dimensions"].items() >= {**labels, "pti": "on"}.items()
    for warnings in (run["warnings"], reply["warnings"]):
        assert [(one["code"], one["key"]) for one in warnings] == [("label-conflict", "pti")]


def test_a_snapshot_does_not_apply_to_a_run_from_before_its_boot(api):
    earlier = {"format": 1, "started_at": "2026-02-01T00:00:00Z"}

    reply = accepted(api.send_form(SYSBENCH, meta=earlier, snapshot=snapshot()))

    assert "kernel" not in api.runs()[0]["dimensions"]
    assert reply["warnings"][0]["code"] == "snapshot-from-later-boot"


@pytest.mark.parametrize(
    ("output", "ending", "status"),
    [
        ("", {"exit_status": None, "interrupted": True}, "incomplete"),
        ("sh: sysbench: not found", {"exit_status": 127}, "failed"),
        (SYSBENCH[:1500], {"exit_status": -9}, "incomplete"),
        (SYSBENCH[:1500], {"exit_status": 1}, "failed"),
        (SYSBENCH, {"exit_status": 2}, "ok"),
    ],
    ids=["silent", "not found", "killed", "gave up", "forced shutdown"],
)
def test_how_the_command_ended_decides_an_unfinished_runs_status(api, output, ending, status):
    accepted(api.send_form(output, meta=meta(**ending)))

    (run,) = api.runs()
    assert (run["status"], run["dimensions"]["workload"]) == (status, "oltp_read_only")


def test_a_timed_command_is_a_run_whatever_it_prints(api):
    sent = meta(command=["psql", "-c", "select 1"], elapsed_s=1.5, workload="one", threads=4)

    accepted(api.send_form("?column?\n1\n", meta=sent))

    (run,) = api.runs()
    assert run["metrics"] == {"elapsed_s": 1.5}
    assert run["dimensions"] == {"tool": "time", "workload": "one", "threads": "4"}


def test_output_with_no_run_in_it_is_kept_with_a_warning(api):
    prepare = "sysbench 1.0.20 (using system LuaJIT 2.1.0)\n\nCreating table 'sbtest1'...\n"

    first, again = api.send(prepare), api.send(prepare)

    assert (first.status_code, again.status_code) == (201, 200)
    assert first.json()["run_count"] == 0
    assert first.json()["warnings"]
    assert Upload.objects.count() == 1


@pytest.mark.parametrize(
    ("content", "query", "named"),
    [
        (b"", {}, "empty"),
        (b"\x89PNG\r\n\x1a\n\x00\x00", {}, "sysbench"),
        ("Dear team,\nthe results are attached.\n", {}, "sysbench"),
        (TABLE + "read,4,5.7,on,fast\n", {}, "fast"),
        (TABLE, {"label": "Bad Key=1"}, "bad_key"),
        (TABLE, {"label": "pti"}, "KEY=VALUE"),
        (TABLE, {"label": ["a=1", "a=2"]}, "twice"),
        (TABLE, {"label": "status=ok"}, "field"),
        (TABLE, {"lable": "a=1"}, "'label'"),
        (TABLE, {"metric": "score"}, "NAME:higher"),
        (TABLE, {"metric": "qps:lower"}, "built in"),
        (TABLE, {"replaces": "nothing"}, "no upload"),
    ],
)
def test_bad_input_is_refused_by_name_and_stores_nothing(api, content, query, named):
    response = api.client.generic("POST", api.address("~/uploads/", query), content)

    assert response.status_code == 400
    assert named in response.json()["message"]
    assert not any(model.objects.exists() for model in (Upload, Blob, Run, DimensionSet))


@pytest.mark.parametrize(
    "parts",
    [
        {"meta": b"{"},
        {"meta": b"[]"},
        {"meta": {"format": 2}},
        {"meta": {"started_at": "yesterday"}},
        {"meta": {"labels": {"a": []}}},
        {"meta": {"command": [1]}},
        {"snapshot": b"no"},
        {"snapshot": {"format": 1, "files": 3}},
    ],
    ids=repr,
)
def test_a_bad_part_is_refused_and_stores_nothing(api, parts):
    refused(api.send_form(SYSBENCH, **parts))

    assert not Upload.objects.exists()


def test_an_upload_over_the_limit_is_refused_by_the_limits_name(api, settings):
    settings.LIMITS = replace(settings.LIMITS, upload_bytes=100)

    assert "BENCHDASH_MAX_UPLOAD_BYTES" in refused(api.send(SYSBENCH), 413)["message"]


def test_no_password_and_no_token_is_stored(api):
    command = ["sysbench", "oltp_read_only", "--mysql-password", "hunter2x", "run"]
    pasted = "$ sysbench oltp_read_only --mysql-password=hunter2x run\n" + SYSBENCH
    labels = {"target": "mysql://root:hunter2x@db1/sbtest", "db_password": "hunter2x"}
    host = snapshot(**{"/proc/cmdline": "quiet rd.iscsi.password=hunter2x\n"})

    accepted(api.send_form(pasted, meta=meta(command=command, labels=labels), snapshot=host))
    api.upload(HAMMERDB / "stdout.log")
    packed = api.upload(gzip.compress(pasted.encode()))

    stored = everything_stored() + gzip.decompress(api.get(f"uploads/{packed['id']}/raw/").content)
    assert b"oltp_read_only" in stored
    for secret in (b"hunter2x", b"swordfish", api.token.encode()):
        assert secret not in stored


def test_an_archives_paths_become_labels_and_every_file_is_accounted_for(api):
    archive = zipped({"5.10/ro.t8.log": SYSBENCH.encode(), "notes.txt": b"to do"})

    reply = api.upload(archive, pattern="{kernel}/{workload}.t*.log")

    outcomes = {file["path"]: file["outcome"] for file in reply["files"]}
    assert outcomes == {"5.10/ro.t8.log": "read", "notes.txt": "skipped"}
    assert api.runs()[0]["labels"] == {"kernel": "5.10", "workload": "ro"}


def test_a_dry_run_shows_the_runs_and_stores_nothing(api):
    api.upload(TABLE.replace("write,16,5.10,,40\n", ""))
    before = everything_stored()

    response = api.send(TABLE, dry_run=1)

    reply = response.json()
    assert (response.status_code, reply["id"]) == (200, None)
    assert (reply["run_count"], reply["duplicate_count"]) == (1, 4)
    assert [run["metrics"]["qps"] for run in reply["runs"]] == [100, 700, 95, 650, 40]
    assert everything_stored() == before


def test_a_declared_metric_is_remembered_by_its_project_alone(api):
    api.upload("build,score\na,1.5\n", metric="score:lower")
    api.upload("build,score\nb,2.5\n")

    assert [run["metrics"] for run in api.runs()] == [{"score": 1.5}, {"score": 2.5}]
    assert api.get("~/").json()["metrics"] == {"score": "lower"}
    assert Api("other").get("~/").json()["metrics"] == {}


def test_a_route_without_its_closing_slash_keeps_its_method(api):
    response = api.client.post("/api/v1/projects/lab/uploads?label=a%3D1", TABLE, "text/csv")

    assert response.status_code == 308
    assert response["Location"] == "/api/v1/projects/lab/uploads/?label=a%3D1"


def form_of(*parts):
    """Each part is the parameters of its disposition, and its bytes."""
    start = b"--%s\r\nContent-Disposition: form-data; %s\r\n\r\n%s\r\n"
    body = b"".join(start % (BOUNDARY.encode(), words, content) for words, content in parts)
    return body + b"--%s--\r\n" % BOUNDARY.encode()


@pytest.mark.parametrize(
    "words", ['filename="größe.csv"'.encode(), b"filename*=UTF-8''gr%C3%B6%C3%9Fe.csv"]
)
def test_a_form_keeps_its_file_name_and_every_byte_of_a_part(api, words):
    content = (bytes(range(256)) + b"\r\n--" + BOUNDARY[:-1].encode()) * 1000 + b"\r\n"
    body = form_of((b'name="file"; ' + words, TABLE.encode()), (b'name="future"', content))

    reply = api.client.generic("POST", api.address("~/uploads/"), body, MULTIPART_CONTENT).json()

    assert api.get(f"uploads/{reply['id']}/").json()["name"] == "größe.csv"
    assert api.get(f"uploads/{reply['id']}/raw/", part="future").content == content


@pytest.mark.parametrize(
    ("body", "named"),
    [
        (form_of((b'name="file"', b"a"), (b'name="file"', b"b")), "two parts"),
        (form_of(*[(b"name=p%d" % n, b"a") for n in range(51)]), "more than 50"),
        (form_of((b'name="other"', b"a")), "only: other"),
        (form_of((b'name="file"; x=' + b"y" * 5000, b"a")), "header size"),
        (form_of((b'name="file"', b"a"))[:-4], "closing boundary"),
    ],
    ids=["twice", "many", "no-file", "long-header", "unclosed"],
)
def test_a_malformed_form_is_refused_with_its_cause(api, body, named):
    response = api.client.generic("POST", api.address("~/uploads/"), body, MULTIPART_CONTENT)

    assert (response.status_code, response.json()["code"]) == (400, "bad-form")
    assert named in response.json()["message"]
