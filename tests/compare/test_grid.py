import pytest

from runs.analysis import wording
from runs.reports.grid import lay_out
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
    assert grid.titles() == ["pti=on / 1 thread", "pti=on / 8 threads", "pti=on / geomean"]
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
