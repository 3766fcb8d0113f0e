"""What cannot be computed is null with a reason: never NaN, a crash or a stray warning."""

import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runs.analysis import wording
from runs.compare.evidence import explain
from runs.reports import grid
from tests.support.api import Api, refused
from tests.support.tables_of_runs import codes, measured, only, table

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

TEST = {"p", "q", "ci_low", "ci_high", "within_margin"}
RATIO = {"ratio", "speedup", "ci_low", "ci_high", "within_margin"}


@pytest.mark.parametrize(
    ("off", "on", "verdict", "reasons", "nulls"),
    [
        ([100], [90], "untested", ["single-run"], TEST),
        ([100, 101], [90], "untested", ["single-run"], TEST),
        ([0.1] * 3, [0.7] * 3, "untested", ["no-spread"], TEST),
        ([100] * 3, [90, 91, 89], "worse", [], set()),
        ([0, 0], [0, 0], "untested", ["no-spread", "zero-baseline"], TEST | RATIO),
        ([0, 0, 0], [5, 5.1, 4.9], "better", ["zero-baseline"], RATIO),
        ([5, 5.1, 4.9], [0, 0, 0], "worse", ["zero-mean"], set()),
        ([1, 100], [50, 51], "inconclusive", ["unbounded"], {"ci_low", "ci_high"}),
        ([1.7e308, 1.71e308, 1.69e308], [1e308, 1.01e308, 0.99e308], "worse", [], set()),
        ([1e-300, 1.1e-300], [1e300, 1.01e300], "better", ["out-of-range"], RATIO),
        ([100, 100.1, 99.9], [100, 100.2, 99.9], "equivalent", [], set()),
    ],
)
def test_each_null_has_its_reason(api, off, on, verdict, reasons, nulls):
    api.upload(table(measured(off, pti="off") + measured(on, pti="on")))
    cell = only(api.compare(by=["pti"])["cells"])
    assert (cell["verdict"], cell["reasons"]) == (verdict, reasons)
    assert {key for key in TEST | RATIO if cell[key] is None} == nulls


def test_negative_means_get_a_verdict_but_no_ratio(api):
    runs = measured([-10, -10.1, -9.9], "gain", pti="off") + measured(
        [-5, -5.1, -4.9], "gain", pti="on"
    )
    api.upload(table(runs), metric="gain:higher")
    found = api.compare(by=["pti"])
    cell = only(found["cells"])
    assert (cell["verdict"], cell["ratio"], cell["reasons"]) == ("better", None, ["negative"])
    assert only(found["summaries"])["reasons"] == ["no-cells"]


def test_cells_with_one_side_are_listed_apart(api):
    off = measured([10], pti="off", threads=1) + measured([20], pti="off", threads=2)
    on = measured([18], pti="on", threads=2) + measured([30], pti="on", threads=4)
    api.upload(table(off + on))
    found = api.compare(by=["pti"])
    assert only(found["cells"])["column"] == {"threads": "2"}
    assert [
        (lone["column"]["threads"], lone["missing"], lone["mean"]) for lone in found["unmatched"]
    ] == [
        ("1", "variant", 10),
        ("4", "baseline", 30),
    ]
    assert only(found["summaries"])["geomean"] == pytest.approx(0.9)


def test_one_variant_alone_says_so(api):
    api.upload(table(measured([1, 2], pti="on")))
    found = api.compare(by=["pti"])
    assert (found["status"], found["cells"], codes(found)) == ("done", [], ["unmatched"])
    assert found["finding"] == "Only pti=on has runs, so there is nothing to compare."


def test_runs_without_the_dimension_can_be_the_baseline(api):
    api.upload(table(measured([100]) + measured([110], malloc="jemalloc")))
    found = api.compare(by=["malloc"], baseline={"malloc": ""})
    assert only(found["cells"])["ratio"] == 1.1
    assert [variant["name"] for variant in found["variants"]] == [
        "malloc=(none)",
        "malloc=jemalloc",
    ]


VALUES = st.sampled_from(["", 0, 1, 1, 2.5, -3, 1e-300, 1e300, 1.7e308])
RUNS = st.fixed_dictionaries(
    {
        "pti": st.sampled_from(["off", "on", "on", ""]),
        "malloc": st.sampled_from(["a", "b"]),
        "threads": st.sampled_from([1, 1, 8, ""]),
        "host": st.sampled_from(["x", "x", "y", ""]),
        "batch": st.sampled_from(["1", "2", "3", "4", ""]),
        "repetition": st.sampled_from([1, 2, ""]),
        "status": st.sampled_from(["ok"] * 6 + ["failed"]),
        "param.syscalls_per_event": st.just(10),
        "eps": st.sampled_from([0, 1, 2.5, 1e-300, 1.7e308]),
        "gain": VALUES,
        "cpu_user_us_per_op": st.sampled_from(["", 0, 2, 1e-300, 1.7e308]),
    }
)
SPECS = st.fixed_dictionaries(
    {"by": st.sampled_from([["pti"], ["pti", "malloc"], ["threads"]])},
    optional={
        "metric": st.just(["gain", "eps"]),
        "rows": st.just([]),
        "pair_by": st.sampled_from([["host"], ["repetition"]]),
        "margin": st.just(0),
        "syscalls_per_s": st.just(1e12),
    },
)
_projects = itertools.count()


@pytest.mark.slow
@pytest.mark.one_database
@settings(max_examples=60)
@given(st.lists(RUNS, min_size=1, max_size=24), SPECS)
def test_any_runs_give_a_document_that_renders_or_a_refusal(db, runs, spec):
    api = Api(f"odd-{next(_projects)}")
    api.upload(table(runs), metric="gain:lower", blanks="missing")
    response = api.post("~/comparisons/", spec)
    if response.status_code != 201:
        assert refused(response)["code"] in ("no-runs", "unknown-key", "unknown-metric")
        return
    found = response.json()
    assert found["status"] == "done"
    assert sum(found["counts"].values()) == len(runs)
    texts = [found["finding"], *(entry["message"] for entry in found["warnings"])]
    for cell in found["cells"]:
        assert cell["reasons"] or None not in (cell[key] for key in TEST | RATIO)
        assert set(cell["reasons"]) <= set(wording.REASONS)
        texts += explain(found, cell)
    for row in grid.lay_out(found, with_baseline=True).rows:
        texts += [
            entry.text(show) for entry in row.entries for show in ("change", "ratio", "value")
        ]
    words = " ".join(texts).lower().replace("-", " ").replace("+", " ").split()
    assert not [word for word in words if word.rstrip("%×.,)") in ("nan", "inf")]
