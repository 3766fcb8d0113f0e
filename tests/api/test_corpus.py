"""Every real file and host gives its known answer through the HTTP API."""

import json

import pytest

from benchdash_agent import cli
from tests.support.api import accepted
from tests.support.figures import as_printed
from tests.support.samples import SYSBENCH
from tests.support.shared import CORPUS, needs_shared

pytestmark = needs_shared


def entries(folder):
    expected = CORPUS / folder / "expected.json"
    found = json.loads(expected.read_text()) if expected.exists() else []
    return [
        pytest.param(CORPUS / folder / name, entry, id=name)
        for entry in found
        for name in [entry.get("file") or entry["host"]]
    ]


@pytest.mark.parametrize(("path", "entry"), entries("sysbench") + entries("hammerdb"))
def test_a_real_file_gives_its_runs_once(api, path, entry):
    reply = api.upload(path)
    again = api.upload(path)

    runs = api.runs(upload=reply["id"])
    assert reply["run_count"] == again["duplicate_count"] == len(runs) == len(entry["runs"])
    assert runs or reply["warnings"]
    assert len(api.runs()) == len(runs)
    for run, expected in zip(runs, entry["runs"], strict=True):
        known = {key: value for key, value in expected.items() if value is not None}
        stated = {"tool", "tool_version", "workload", "db", "threads"} & set(known)
        assert {key: run["dimensions"][key] for key in stated} == {k: str(known[k]) for k in stated}
        assert run["status"] == known.get("status", run["status"])
        assert run["interval_count"] == known.get("intervals", run["interval_count"])
        assert as_printed(run["metrics"], known["metrics"]) == known["metrics"]
        about = known.get("about", {})
        assert {name: run["metrics"][name] for name in about} == pytest.approx(about, rel=0.01)
        assert run["metrics"].keys().isdisjoint(known.get("absent", ()))


@pytest.mark.parametrize(("root", "entry"), entries("hosts"))
def test_a_real_host_gives_its_facts_with_evidence(api, capsys, root, entry):
    assert cli.main(["snapshot", "--root", str(root)]) == 0

    accepted(api.send_form(SYSBENCH, snapshot=capsys.readouterr().out))

    run = api.get(f"runs/{api.runs()[0]['id']}/").json()
    expected = {
        key: ("yes" if value else "no") if isinstance(value, bool) else str(value)
        for key, value in entry["facts"].items()
    }
    assert {key: run["dimensions"].get(key) for key in expected} == expected
    assert all(run["evidence"][key] for key in expected)
