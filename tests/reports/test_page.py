import re

import orjson
import pytest

from runs.analysis.geomeans import parse_document
from runs.analysis.thumbnail import MOST_LINES, thumbnail_of
from runs.reports import page
from runs.reports.charts import theme
from runs.reports.charts.comparison import figure_of
from runs.reports.view import Links, View
from tests.reports.conftest import ODD
from tests.support.tables_of_runs import design, table

KERNELS = [f"5.{minor}" for minor in range(6, 12)]


def answer_of(document, **view):
    return page.body_of(document, View(**view), Links(), lambda metric, chart: chart.name).answer


def text_of(markup):
    return " ".join(re.sub("<[^>]*>", " ", markup).split())


@pytest.fixture
def kernels(api):
    """From 5.9 on, one of two workloads has lost 30%."""

    def level(run):
        return 700 if run["workload"] == ODD and run["kernel"] in KERNELS[3:] else 1000

    runs = design(level, 0.001, kernel=KERNELS, workload=["read", ODD], repetition=[1, 2, 3])
    api.upload(table(runs))
    return lambda **spec: api.compare(by=["kernel"], **spec)


def test_several_variants_open_on_a_table_with_the_worst_first(document):
    ranking = re.search(r'<table class="ranking".*?</table>', answer_of(document), re.S)[0]
    changes = [float(one) for one in re.findall(r">([-+]?[\d.]+)%</b>", ranking)]
    assert changes == pytest.approx([-20.6, -20.6, 0], abs=0.3) and changes == sorted(changes)


@pytest.mark.parametrize("repetitions, layout", [([1], "across"), ([1, 2], "stacked")])
def test_variants_are_stacked_sooner_where_cells_show_intervals(api, repetitions, layout):
    runs = design(lambda run: 100, db=list("abcd"), threads=[1, 4, 16], repetition=repetitions)
    api.upload(table(runs))
    assert f'<table class="heatmap {layout}"' in answer_of(api.compare(by=["db"]))


def test_the_heat_map_keeps_the_order_of_versions_around_any_baseline(kernels):
    answer = answer_of(kernels(baseline={"kernel": "5.10"}))
    heat_map = re.search(r'<table class="heatmap map.*?</table>', answer, re.S)[0]
    heading, odd, *_ = heat_map.split("</tr>")

    assert text_of(heading) == " ".join(["kernel →", *KERNELS])
    kinds = re.findall(r'<td class="(?:cell )?(\w+)', odd)
    assert kinds == ["proven"] * 3 + ["equivalent", "reference", "equivalent"]
    assert 'data-chart="trend"' in answer and ODD not in answer


def test_the_chart_of_trends_draws_the_stored_points_and_marks_the_step(kernels):
    document = kernels()
    figure = figure_of(document, "trend")
    lines = [trace["y"] for trace in figure["data"] if "name" in trace]

    assert lines == [[one["ratio"] for one in trend["points"]] for trend in document["trends"][1:]]
    assert lines[0] == pytest.approx([1, 1, 1, 0.7, 0.7, 0.7], abs=0.005)
    assert [shape["x0"] for shape in figure["layout"]["shapes"]] == [3]


def test_many_ordered_variants_get_darker_from_oldest_to_newest(kernels):
    weights = (0.21, 0.72, 0.07)
    lightness = [
        sum(
            weight * channel
            for weight, channel in zip(weights, bytes.fromhex(one[1:]), strict=True)
        )
        for one in theme.variant_colours(kernels())[1:]
    ]
    assert lightness == sorted(set(lightness), reverse=True)


def test_against_the_previous_the_means_are_still_each_variants_own(kernels):
    drawn = [figure_of(kernels(against=one), "means")["data"] for one in ("baseline", "previous")]
    assert drawn[0] == drawn[1]
    assert "Change from the previous kernel" in answer_of(kernels(against="previous"))


def test_a_document_stored_without_a_headline_opens_with_its_figures(kernels):
    document = kernels()
    added = ("headline", "steps", "trends", "order", "compared_with")
    older = parse_document(orjson.dumps({k: v for k, v in document.items() if k not in added}))

    assert older["cells"] == document["cells"]
    assert older["headline"].endswith("3 of 10 cells are worse.")
    assert "heatmap map" in answer_of(older)


def test_a_thumbnail_of_many_rows_keeps_the_one_that_changed(api):
    def level(run):
        return 500 if (run["pti"], run["workload"]) == ("on", 37) else 1000

    api.upload(table(design(level, 0, pti=["off", "on"], workload=range(60))))
    lines = thumbnail_of(api.compare(by=["pti"]))
    assert sorted(speedup for [(speedup, _)] in lines) == [0.5] + [1] * (MOST_LINES - 1)
