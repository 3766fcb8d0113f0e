"""Inputs that release 0.1.0 misread give the right answer, sent today or stored by it."""

import gzip
import json
import tarfile

import pytest

from runs.ingest.reread import reread
from runs.models import Blob, Upload
from tests.support.api import accepted, refused
from tests.support.faults import (
    ENTRIES,
    FAULTS,
    STORED,
    STORED_ENTRIES,
    are_exactly,
    assert_runs,
    send_all,
    uploads_of,
)
from tests.support.site import Site


@pytest.mark.parametrize("entry", ENTRIES, ids=lambda entry: entry["file"])
def test_an_input_that_was_misread_gives_the_right_answer(api, entry):
    responses = [api.send(content, **query) for content, query in uploads_of(entry)]
    runs = api.runs()

    assert_runs(entry, runs)
    if entry.get("refused"):
        assert refused(responses[0])["code"] in ("per-second-table", "no-header")
        return
    codes = {warning["code"] for reply in responses for warning in accepted(reply)["warnings"]}
    if entry.get("or_a_warning"):
        assert codes & {"unread-run", "no-result"} or are_exactly(runs, entry["runs"])
    if secret := entry.get("not_stored"):
        assert secret not in json.dumps(runs)
        assert not any(secret.encode() in part for part in stored_files())
    if spec := entry.get("compare"):
        cells = api.compare(**spec)["cells"]
        assert {cell["ratio"] for cell in cells} == {entry["every_ratio"]}


@pytest.mark.slow
def test_reread_corrects_what_release_0_1_stored_and_nothing_is_doubled(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "benchdash.sqlite3").write_bytes(gzip.decompress(STORED.read_bytes()))

    def runs():
        return site.api("projects/lab/runs/?limit=1000", token).json()["results"]

    with Site(tmp_path) as site:
        token = site.token("lab")
        old = {run["id"] for run in runs()}
        send_all(site, token)
        before = runs()
        site.run("reread", "--apply")
        send_all(site, token)
        after = runs()
        assert site.run("reread").endswith(": 0 runs would change, 0 would be added.\n")

    refused_then = {"mixed-pipes-a.md", "report-refused-a.md", "fileio-summary-alone-a.log"}
    assert {run["labels"]["fault"] for run in before if run["id"] not in old} == refused_then
    assert [run["id"] for run in after] == [run["id"] for run in before]
    for entry in STORED_ENTRIES:
        own = [run for run in after if run["labels"]["fault"] == entry["file"]]
        assert_runs(entry, [run for run in own if not run["excluded"]])


def stored_files():
    contents = [blob.content for blob in Blob.objects.all()]
    assert contents
    return [gzip.decompress(one) if one.startswith(b"\x1f\x8b") else one for one in contents]


@pytest.mark.parametrize("step", [1, -1], ids=["report first", "output first"])
@pytest.mark.parametrize(
    ("name", "threads", "metrics"),
    [("tproch", "2", {"elapsed_s": 150, "geomean_query_s": 4}), ("async", "40", {"nopm": 5000})],
)
def test_a_jobs_output_corrects_its_report_in_either_order(api, name, threads, metrics, step):
    with tarfile.open(FAULTS / f"{name}-report-and-output-a.tar.gz") as archive:
        for member in sorted(archive.getnames())[::step]:
            api.upload(archive.extractfile(member).read())

    expected = {"status": "ok", "dimensions": {"threads": threads}, "metrics": metrics}
    assert are_exactly(api.runs(), [expected])
    assert not any(map(reread, Upload.objects.all()))


def test_trouble_within_a_run_reaches_the_comparisons_warnings(api):
    log = (FAULTS / "pgbench-died-early-a.log").read_text().replace(": 412", ": 2400000")
    late = log.replace("latency av", "number of transactions skipped: 90 (0.004%)\nlatency av")
    api.upload(log, "build=a")
    api.upload(late, "build=b")

    warnings = {one["code"]: one for one in api.compare(by=["build"])["warnings"]}

    assert "1 run skipped transactions" in warnings["run-trouble"]["message"]
    assert warnings["run-trouble"]["runs"] == [run["id"] for run in api.runs("build=b")]
