"""Beyond a limit, the refusal names the setting and nothing is stored."""

import gzip
import io
import json
import tracemalloc
import zipfile
from dataclasses import fields, replace

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from runs.ingest import Delivery, delivery, ingest
from runs.limits import MIB, Limits
from runs.models import Upload
from runs.problems import Busy, LimitExceeded
from runs.slots import Slots
from tests.support.api import refused
from tests.support.people import signed_in
from tests.support.samples import SYSBENCH, TABLE
from tests.support.shared import ROOT


def archive_of(count):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for number in range(count):
            archive.writestr(f"{number}.log", SYSBENCH)
    return packed.getvalue()


OVER = {
    "upload_bytes": (50, TABLE),
    "unpacked_bytes": (1000, gzip.compress(SYSBENCH.encode())),
    "upload_memory_bytes": (10_000, SYSBENCH),
    "archive_files": (2, archive_of(3)),
    "line_length": (40, SYSBENCH),
    "json_depth": (3, json.dumps([{"qps": 1, "a": {"b": {"c": {"d": 1}}}}])),
    "runs_per_upload": (2, TABLE),
    "dimensions_per_run": (2, TABLE),
    "metrics_per_run": (1, "qps,tps\n20,1\n"),
    "value_length": (5, "build,qps\na-long-name,1\n"),
}


@pytest.mark.parametrize("limit", OVER)
def test_an_upload_beyond_a_limit_is_refused_and_within_it_is_stored(api, settings, limit):
    usual, (most, content) = settings.LIMITS, OVER[limit]
    settings.LIMITS = replace(usual, **{limit: most})

    # A table's long cell is refused as a bad row, so that the message can give its place.
    error = refused(api.send(content), 400 if limit == "value_length" else 413)
    assert f"BENCHDASH_MAX_{limit.upper()}" in error["message"]
    assert not Upload.objects.exists()
    settings.LIMITS = usual
    assert api.upload(content)["run_count"]


def test_a_small_archive_of_a_huge_file_is_not_unpacked(api, settings):
    settings.LIMITS = replace(settings.LIMITS, unpacked_bytes=2 * MIB)
    huge = gzip.compress(b"0" * MIB) * 2000
    tracemalloc.start()
    response = api.send(huge)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()

    assert refused(response, 413)["limit"] == "BENCHDASH_MAX_UNPACKED_BYTES"
    assert peak < 50 * MIB


def test_a_form_over_the_limit_is_refused_before_it_is_read(api):
    editor = signed_in("editor", api.project)
    response = editor.post("/p/lab/import/", {"text": TABLE}, CONTENT_LENGTH=str(10**10))

    assert response.status_code == 413 and b"BENCHDASH_MAX_UPLOAD_BYTES" in response.content


def test_large_uploads_take_turns_while_small_ones_pass(api, monkeypatch):
    monkeypatch.setattr(delivery, "large_upload_slots", slots := Slots(1))
    large = SYSBENCH + "\n" * 3 * MIB
    with slots.take():
        assert refused(api.send(large), 503)["limit"] == "BENCHDASH_MAX_LARGE_UPLOADS_AT_ONCE"
        assert refused(api.send("qps\n" + "1\n" * 60_000), 503)
        assert api.upload(TABLE)["run_count"] == 5

    assert api.upload(large)["run_count"] == 1


def test_a_small_file_that_unpacks_to_a_large_one_takes_its_turn(api, monkeypatch):
    monkeypatch.setattr(delivery, "large_upload_slots", slots := Slots(1))
    packed = gzip.compress(SYSBENCH.encode() + b" \n" * 2 * MIB)
    editor = signed_in("editor", api.project)
    with slots.take():
        assert refused(api.send(packed), 503)["limit"] == "BENCHDASH_MAX_LARGE_UPLOADS_AT_ONCE"
        preview = editor.post("/p/lab/import/", {"file": SimpleUploadedFile("a.gz", packed)})
        assert b"BENCHDASH_MAX_LARGE_UPLOADS_AT_ONCE" in preview.content
        with pytest.raises(Busy):
            ingest(api.project, Delivery(SYSBENCH.encode(), parts={"log.a": packed}))
        assert api.upload(gzip.compress(SYSBENCH.encode()))["run_count"] == 1


@pytest.mark.parametrize(
    "beside",
    [
        {"labels": {f"key{number}": "x" for number in range(100)}},
        {"parts": {"samples": b'{"a": [' + b"[]," * 10_000 + b"[]]}"}},
    ],
    ids=["labels", "part"],
)
def test_what_comes_beside_a_file_counts_towards_its_memory(api, settings, beside):
    settings.LIMITS = replace(settings.LIMITS, upload_memory_bytes=MIB)
    table = b"workload,qps\n" + b"read,1\n" * 200
    with pytest.raises(LimitExceeded, match="BENCHDASH_MAX_UPLOAD_MEMORY_BYTES"):
        ingest(api.project, Delivery(table, **beside))

    assert ingest(api.project, Delivery(table)).run_count == 200


def test_one_address_is_held_to_the_request_rate(db, settings):
    settings.LIMITS = replace(settings.LIMITS, requests_per_minute=3)
    eager = Client(REMOTE_ADDR="127.0.0.7")
    replies = [eager.get("/api/v1/projects/", HTTP_X_FORWARDED_FOR=f"10.0.0.{n}") for n in range(4)]

    assert [reply.status_code for reply in replies] == [200, 200, 200, 429]
    assert replies[-1].json()["limit"] == "BENCHDASH_MAX_REQUESTS_PER_MINUTE"
    assert int(replies[-1]["Retry-After"]) > 0
    assert eager.get("/healthz").status_code == 200
    assert Client(REMOTE_ADDR="127.0.0.8").get("/api/v1/projects/").status_code == 200


@pytest.mark.parametrize("file", ["docs/operating.md", "docker-compose.yml"])
def test_every_limit_is_documented_and_reaches_the_containers(file):
    text = (ROOT / file).read_text()

    assert [one.name for one in fields(Limits) if f"MAX_{one.name.upper()}" not in text] == []
