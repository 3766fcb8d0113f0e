"""Whatever happened to a file, the reply is runs or a refusal, and no number is cut short."""

from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.api import Api, refused
from tests.support.packing import tarred
from tests.support.samples import HAMMERDB, SYSBENCH, TABLE, meta, snapshot
from tests.support.shared import FIXTURES

LOGS = {
    "sysbench": SYSBENCH.encode(),
    "hammerdb": (HAMMERDB / "stdout.log").read_bytes(),
    "job": (HAMMERDB / "job-result.json").read_bytes(),
    "pgbench": min((FIXTURES / "pgbench").iterdir()).read_bytes(),
}
FILES = {**LOGS, "table": TABLE.encode(), "archive": tarred({"a.log": LOGS["sysbench"]})}
NOISE = st.sampled_from([b"\0", b"\xff", b"9" * 400, b"1e999", b"nan", b"-", b"\n", b'"', b""])
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=4,
)
projects = count()


def runs_after(response, api):
    if response.status_code >= 400:
        assert response.status_code in (400, 413)
        refused(response, response.status_code)
        assert not api.project.uploads.exists()
    return api.runs()


@pytest.mark.one_database
@pytest.mark.parametrize("name", LOGS)
@settings(max_examples=25)
@given(missing=st.integers(1, 900))
def test_a_log_that_was_cut_off_never_gives_an_ok_run_a_wrong_number(api, name, missing):
    api.upload(LOGS[name])
    whole, other = api.runs(), Api(f"p{next(projects)}")

    for run, truth in zip(
        runs_after(other.send(LOGS[name][:-missing]), other), whole, strict=False
    ):
        assert run["status"] != "ok" or run["metrics"].items() <= truth["metrics"].items()


@pytest.mark.slow
@pytest.mark.parametrize("name", FILES)
@settings(max_examples=25)
@given(edits=st.lists(st.tuples(st.floats(0, 1), st.integers(0, 9), NOISE), max_size=4))
def test_a_mutated_file_gives_runs_or_a_refusal(db, name, edits):
    api, data = Api(f"p{next(projects)}"), FILES[name]
    for place, length, noise in edits:
        at = int(place * len(data))
        data = data[:at] + noise + data[at + length :]

    for run in runs_after(api.send(data), api):
        assert all(isinstance(value, float) for value in run["metrics"].values())


@settings(max_examples=80)
@given(
    key=st.sampled_from(
        [*meta(), "labels", "started_at", "repetition", "elapsed_s", "warnings", "threads"]
    ),
    value=JSON,
    part=st.sampled_from(["db", "samples"]),
)
def test_any_json_beside_a_log_gives_a_run_or_a_refusal(db, key, value, part):
    api = Api(f"p{next(projects)}")
    parts = {"meta": {**meta(), key: value}, part: {"format": 1, key: value}}

    response = api.send_form(SYSBENCH, snapshot=snapshot(), **parts)

    assert len(runs_after(response, api)) == (response.status_code == 201)
