"""Real sysbench and pgbench logs of every version, against their known answers."""

import json

import pytest

from tests.support.figures import as_printed
from tests.support.logs import read_log
from tests.support.shared import CORPUS, needs_shared

FOLDER = CORPUS / "sysbench"
CASES = json.loads((FOLDER / "expected.json").read_text()) if FOLDER.is_dir() else []


@needs_shared
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["file"])
def test_a_real_log_gives_its_known_runs(case):
    reading = read_log((FOLDER / case["file"]).read_bytes())

    assert [run.status for run in reading.runs] == [run["status"] for run in case["runs"]]
    assert [notice.code for notice in reading.warnings] == ([] if case["runs"] else ["no-runs"])
    for run, expected in zip(reading.runs, case["runs"], strict=True):
        for key in ("tool", "tool_version", "threads"):
            if expected[key] is not None:
                assert run.facts[key] == str(expected[key])
        assert len(run.series.seconds if run.series else ()) == expected["intervals"]
        assert as_printed(run.metrics, expected["metrics"]) == expected["metrics"]
        for name, value in expected.get("about", {}).items():
            assert run.metrics[name] == pytest.approx(value, rel=0.01)
        assert run.metrics.keys().isdisjoint(expected.get("absent", ()))
        assert bool(run.error) == (run.status == "failed")
