"""The client against a live server."""

import io
import os
import tomllib

import nbformat
import pandas as pd
import pytest
from nbclient import NotebookClient

from benchdash_client import BenchdashError, BenchdashWarning, Client
from tests.support.agent import ScriptedServer
from tests.support.experiments import NIGHTLY, PTI
from tests.support.nightlies import build, nightlies
from tests.support.samples import SYSBENCH
from tests.support.shared import ROOT
from tests.support.venvs import call, install, names_in, with_their_own


@pytest.fixture
def client(lab):
    with Client(lab.site.url, token=lab.token, project=lab.slug) as client:
        yield client


def test_numbers_and_times_are_typed_and_versions_stay_text(client):
    table = pd.DataFrame(
        {
            "kernel": ["5.10", "5.7"],
            "build": ["1.10", "1.9"],
            "threads": [8, 16],
            "started_at": pd.to_datetime(["2026-01-01T12:00+02:00", None], utc=True),
            "qps": [1234.5, 0.125],
        }
    )
    assert client.upload(table).run_count == 2

    runs = client.runs()

    pd.testing.assert_frame_equal(runs[list(table)], table, check_dtype=False)
    assert [runs[name].dtype.kind for name in ("threads", "started_at", "qps")] == ["i", "M", "f"]
    assert list(client.runs("threads>=16")["kernel"]) == ["5.7"]
    assert list(client.runs(kernel="5.10")["threads"]) == [8]
    assert client.runs("threads>99").empty
    assert list(client.values("kernel").value) == ["5.7", "5.10"]
    assert list(client.values("kernel", search=".1").value) == ["5.10"]
    assert list(client.values("kernel", limit=1).value) == ["5.7"]


def test_labels_too_long_for_an_address_are_delivered_once(client):
    labels = {f"note{number}": f"x{number}" * 495 for number in range(9)}
    table = pd.DataFrame({"workload": ["read"], "qps": [1]})

    assert [client.upload(table, labels=labels).run_count for _ in range(2)] == [1, 0]
    assert client.runs()[list(labels)].to_dict("records") == [labels]
    assert list(client.uploads().name) == ["dataframe.csv"]


def test_a_long_list_is_followed_through_its_pages(client):
    client.upload(pd.DataFrame({"workload": "read", "qps": range(1, 10_502)}))

    assert list(client.runs()["qps"]) == list(range(1, 10_502))
    assert len(client.runs(limit=3)) == 3


def test_a_folder_is_uploaded_by_pattern_and_a_runs_series_comes_back(client, tmp_path):
    (tmp_path / "5.10").mkdir()
    (tmp_path / "5.10" / "read.log").write_text(SYSBENCH)

    assert list(client.upload(tmp_path, pattern="{kernel}/{workload}.log").files.outcome) == [
        "read"
    ]

    [(_, run)] = client.runs().iterrows()
    assert (run.kernel, run.workload) == ("5.10", "read")
    assert list(client.series(run).seconds) == list(range(1, 61))


def test_a_history_marks_its_change_point_and_hosts_their_periods(client):
    client.upload(NIGHTLY.encode())

    [step] = client.history().dropna(subset="ratio").itertuples()

    assert (str(step.started_at.date()), step.verdict) == ("2026-01-26", "worse")
    assert list(client.host_periods("db1").kernel) == ["6.1.0", "6.6.2"]
    assert list(client.hosts().run_count) == list(client.uploads().run_count) == [40]


def test_one_run_against_the_last_builds_is_provisional_and_its_host_has_a_noise(client):
    client.upload(pd.DataFrame(nightlies(range(12)) + build(12, "pr", 0.9)), labels={"host": "a"})

    cells = client.compare("branch", baseline="main", last=10, over="build").cells
    noise = client.host_noise("a")

    assert (set(cells.noise_from), list(cells.provisional)) == ({"history"}, [True] * 4)
    assert list(noise.threads) == [1, 2, 4, 8]
    assert list(noise.noise) == pytest.approx(list(cells.noise), rel=0.1)
    assert (noise.with_1 > noise.with_10).all()
    assert client.host_noise("a", over_time=True).builds.sum() == 12  # Not the pull request.


def test_a_comparison_shows_as_its_grid_and_draws_its_figure(client):
    client.upload(PTI.encode())
    comparison = client.compare(by="pti", baseline="off", filter="malloc=glibc")
    grid = comparison.grid()

    assert (list(grid.index), list(grid.columns)) == (["read", "write"], [1, 8])
    assert grid.loc["read", 8] == pytest.approx(0.82, abs=0.02)
    assert f"{grid.loc['read', 8] - 1:+.1%}" in comparison._repr_html_()
    assert {trace.name for trace in comparison.figure().data} >= {"pti=on"}
    assert len(comparison.runs()) == 24

    client.edit("repetition=1", excluded=True, reason="Cold.")
    again = client.comparison(comparison.url)
    assert again.outdated and again.cells.equals(comparison.cells)
    assert set(again.refresh().cells.n) == {2}


def test_a_comparison_is_pinned_and_unpinned(client):
    client.upload(PTI.encode())
    comparison = client.compare(by="pti", baseline="off", filter="malloc=glibc")

    for pinned in (True, False):
        comparison.edit(pinned=pinned)
        assert list(client.comparisons().pinned) == [pinned]


def test_an_upload_is_deleted_after_a_dry_run_has_counted_its_runs(client):
    receipt = client.upload(NIGHTLY.encode())

    assert client.delete_upload(receipt, dry_run=True)["deleted_count"] == 40
    assert len(client.runs()) == 40
    client.delete_upload(receipt.url)
    assert client.runs().empty


def test_an_edit_passes_on_the_servers_warnings(client):
    client.upload(PTI.encode())
    client.edit("repetition=1", excluded=True, reason="Cold.")

    with pytest.warns(BenchdashWarning, match="already-excluded"):
        assert client.edit("repetition=1", excluded=True, reason="Noisy.") == 0


def test_an_error_carries_the_servers_message(client):
    client.upload(PTI.encode())
    with pytest.raises(BenchdashError, match="Did you mean 'threads'") as raised:
        client.runs("thread=8")

    assert (raised.value.code, raised.value.status) == ("unknown-key", 400)


def test_a_busy_server_is_asked_again():
    busy = (503, {"Retry-After": 0}, {"code": "unavailable", "message": "Later."})
    with ScriptedServer(busy, (200, {}, {"results": [{"name": "lab", "public": True}]})) as server:
        assert list(Client(server.url).projects().name) == ["lab"]

    assert len(server.requests) == 2


def test_the_environments_token_goes_only_to_its_own_server(lab, monkeypatch):
    monkeypatch.setenv("BENCHDASH_TOKEN", lab.token)
    monkeypatch.setenv("BENCHDASH_PROJECT", lab.slug)
    monkeypatch.setenv("BENCHDASH_URL", lab.site.url)
    assert Client().runs().empty

    monkeypatch.setenv("BENCHDASH_URL", "http://127.0.0.1:1")
    with pytest.raises(BenchdashError, match="no such project"):
        Client(lab.site.url).runs()


def test_pandas_reads_a_public_projects_export_from_its_address(demo_site):
    address = f"{demo_site.url}/api/v1/projects/callaghan/runs/export"
    runs = Client(demo_site.url, project="callaghan").runs("pti=on")

    assert list(pd.read_csv(f"{address}.csv?filter=pti=on").qps) == list(runs.qps)
    lines = demo_site.api("projects/callaghan/runs/export.jsonl?filter=pti=on").body
    assert list(pd.read_json(io.BytesIO(lines), lines=True).id) == list(runs.id)


def test_the_example_notebook_reproduces_and_plots_the_study(demo_site, tmp_path):
    notebook = nbformat.read(ROOT / "examples" / "pti.ipynb", 4)
    variables = {"BENCHDASH_URL": demo_site.url, "IPYTHONDIR": str(tmp_path)}
    NotebookClient(notebook).execute(env=os.environ | variables)

    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert "geomean 0.983, lower in 44 of 48 cells\n" in [one.get("text") for one in outputs]
    assert any("-8.6%" in one.get("data", {}).get("text/html", "") for one in outputs)
    assert any("application/vnd.plotly.v1+json" in one.get("data", {}) for one in outputs)


def test_it_works_where_only_its_own_dependencies_are_installed(demo_site, tmp_path):
    declared = tomllib.loads((ROOT / "client" / "pyproject.toml").read_text())["project"]
    install(ROOT / "client", tmp_path, with_their_own(names_in(declared["dependencies"])))
    script = f"""
import importlib.util
from benchdash_client import Client
assert not importlib.util.find_spec("django")
comparison = Client({demo_site.url!r}, project="socket-vs-tcp").compare("socket", baseline="unix")
print(len(comparison.cells), type(comparison.figure()).__name__)
"""

    assert call(tmp_path / "bin/python", "-I", "-c", script) == "6 Figure\n"
