import gzip
import json

import pytest

from runs.analysis import wording
from runs.analysis.geomeans import parse_document
from runs.reports.grid import lay_out, shade_of
from tests.support.releases import RELEASES
from tests.support.tables_of_runs import STUDIES, only

SMALL = """workload,threads,pti,qps,latency_p95_ms
read,1,off,100,1
read,8,off,800,2
write,1,off,50,4
read,1,on,90,2
read,8,on,320,2
write,1,on,10,4
write,8,on,70,4
"""


def texts(grid, show="change"):
    return [[*row.labels, *(entry.text(show) for entry in row.entries)] for row in grid.rows]


def test_a_grid_has_cells_gaps_and_geometric_means(api):
    api.upload(SMALL)
    found = api.compare(by=["pti"])
    grid = lay_out(found)
    assert [one.text for one in grid.header[-1]] == ["1 thread", "8 threads", "geomean"]
    assert texts(grid) == [
        ["read", "-10.0%", "-60.0%", "-40.0%"],
        ["write", "-80.0%", "no baseline", "-80.0%"],
        ["geomean", "-57.6%", "-60.0%", "-58.4%"],
    ]
    assert found["cells"][grid.rows[1].entries[0].index]["row"] == {"workload": "write"}
    assert [row.labels for row in lay_out(found, worst_first=True).rows][:2] == [
        ("write",),
        ("read",),
    ]


def test_variants_can_be_the_columns_with_metrics_side_by_side(api):
    api.upload(SMALL)
    found = api.compare(by=["pti"], columns=[], filter=["threads=1"], metric="qps,latency_p95_ms")
    grid = lay_out(found, with_baseline=True, with_totals=False)
    assert [[(heading.text, heading.span) for heading in line] for line in grid.header] == [
        [("qps", 2), ("latency_p95_ms", 2)],
        [("pti=off", 1), ("pti=on", 1)] * 2,
    ]
    assert texts(grid, "value")[0] == ["read", "100.0", "90.00", "1.000", "2.000"]


def test_subtotals_and_totals_are_the_documents_own(api):
    api.upload(STUDIES / "mariadb-malloc.csv")
    found = api.compare(by=["pti"], subtotal="malloc")
    rows = [row for row in lay_out(found).rows if row.kind != "cells"]
    assert [row.labels for row in rows] == [("glibc", "all"), ("tcmalloc", "all"), ("geomean", "")]
    expected = [entry["geomean"] for entry in (*found["subtotals"], only(found["summaries"]))]
    assert [row.entries[-1].ratio for row in rows] == pytest.approx(expected)


def test_a_permalink_of_the_first_release_keeps_the_geometric_means_that_it_showed():
    expected = json.loads(gzip.decompress((RELEASES / "0.1.0" / "expected.json.gz").read_bytes()))
    stored = only([one for one in expected["replies"].values() if "cells" in one])
    assert "geomeans" not in stored

    rows = lay_out(parse_document(json.dumps(stored).encode())).rows

    # From the grid of release 0.1.0.
    shown = {
        ("read", "glibc"): [0.8543866603004926],
        ("read", "tcmalloc"): [0.861338789598695],
        ("read", "all"): [0.8961992830095744, 0.8211526005256083, 0.8578556824038048],
        ("write", "glibc"): [0.8525566915309171],
        ("write", "tcmalloc"): [0.8566526851735644],
        ("write", "all"): [0.8838051031454269, 0.8263642928326412, 0.8546022344123905],
        ("geomean", ""): [0.8899806176311563, 0.8237543250514857, 0.8562274131243741],
    }
    assert {
        row.labels: [entry.ratio for entry in row.entries if entry.kind == "geomean"]
        for row in rows
    } == {labels: pytest.approx(ratios, rel=1e-14) for labels, ratios in shown.items()}


def test_a_group_with_a_ratio_of_zero_has_no_geometric_mean(api):
    api.upload(SMALL.replace("read,8,on,320", "read,8,on,0"))
    assert texts(lay_out(api.compare(by=["pti"])))[::2] == [
        ["read", "-10.0%", "-100.0%", ""],
        ["geomean", "-57.6%", "", ""],
    ]


@pytest.mark.parametrize(
    ("speedup", "verdict", "classes"),
    [
        (0.7, "worse", "proven loss d5"),
        (1.001, "better", "proven gain d1"),
        (1.03, "untested", "hint gain d2"),
        (0.999, "untested", "hint"),
        (0.7, "inconclusive", "inconclusive"),
        (None, "untested", ""),
    ],
)
def test_only_a_proven_change_is_filled_and_a_larger_one_is_deeper(speedup, verdict, classes):
    assert str(shade_of(speedup, verdict)) == classes


@pytest.mark.parametrize(
    ("write", "value", "text"),
    [
        (wording.number, 21618.4, "21,618"),
        (wording.number, 0.07, "0.07"),
        (wording.number, 1.7e308, "1.7e+308"),
        (wording.number, None, "–"),
        (wording.change, 0.9138, "-8.6%"),
        (wording.change, 0.99999, "0.0%"),
        (wording.change, 51, "+5,000%"),
        (wording.percent, 0.0018, "0.18%"),
        (wording.probability, 4.1e-7, "4.1e-07"),
        (wording.listing, "abcdefg", "a, b, c, d and 3 more"),
    ],
)
def test_figures_are_written_at_a_sensible_precision(write, value, text):
    assert write(value) == text
