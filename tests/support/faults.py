"""Inputs that release 0.1.0 misread, each with its right answer in `expected.json`.

`python -m tests.support.faults PATH/TO/benchdash` makes `STORED` with that release's command.
"""

import gzip
import json
import sqlite3
import sys
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path
from urllib.parse import urlencode

import pytest

from tests.support.shared import FIXTURES
from tests.support.site import Site

FAULTS = FIXTURES / "faults"
ENTRIES = json.loads((FAULTS / "expected.json").read_text())
#: The entries that concern a reader, stored in the project `lab` with their name as `fault`.
STORED = FAULTS / "stored-by-0.1.0.sqlite3.gz"
STORED_ENTRIES = [entry for entry in ENTRIES if entry.keys().isdisjoint(("not_stored", "compare"))]


def uploads_of(entry):
    """(content, query) of each upload. Pushed files go one by one, as 0.1.0's agent sent them."""
    path, label = FAULTS / entry["file"], {"label": f"fault={entry['file']}"}
    if "push" not in entry:
        return [(path.read_bytes(), label | entry.get("query", {}))]
    pattern = {"pattern": entry["push"][1]} if "--pattern" in entry["push"] else {}
    with tarfile.open(path) as archive:
        files = sorted((one for one in archive if one.isfile()), key=lambda one: one.name)
        return [
            (archive.extractfile(one).read(), label | pattern | {"name": one.name}) for one in files
        ]


def send_all(site, token):
    return [
        site.api(f"projects/lab/uploads/?{urlencode(query)}", token, content)
        for entry in STORED_ENTRIES
        for content, query in uploads_of(entry)
    ]


def are_exactly(runs, expected):
    counts = [sum(_fits(run, one) for run in runs) for one in expected]
    return len(runs) == len(expected) and counts == [1] * len(expected)


def _fits(run, expected):
    metrics = {name: run["metrics"].get(name) for name in expected["metrics"]}
    return (
        run["status"] == expected["status"]
        and expected["dimensions"].items() <= run["dimensions"].items()
        and metrics == pytest.approx(expected["metrics"], rel=0.002)
    )


def assert_runs(entry, runs):
    if entry.get("refused"):
        assert runs == [], entry
    if "runs" in entry and not entry.get("or_a_warning"):
        assert are_exactly(runs, entry["runs"]), (entry, runs)
    if entry.get("no_ok_run"):
        assert [run["status"] for run in runs] in (["incomplete"], ["failed"]), entry
    if count := entry.get("distinct_runs"):
        distinct = {frozenset(run["dimensions"].items()) for run in runs}
        assert len(runs) == len(distinct) == count, entry


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        with Site(folder, command=sys.argv[1:]) as site:
            send_all(site, site.token("lab"))
        with closing(sqlite3.connect(Path(folder, "data", "benchdash.sqlite3"))) as database:
            database.execute("VACUUM")
            STORED.write_bytes(gzip.compress(database.serialize(), mtime=0))
