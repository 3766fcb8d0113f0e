import json

import pytest

from runs.problems import NotFound, Refusal
from runs.reports.charts import runs, theme
from runs.reports.charts.comparison import charts_of, figure_of
from tests.support.tables_of_runs import design, matching, table

QPS = {"name": "qps", "unit": "queries/s", "direction": "higher"}


def named(figure, name):
    return [trace for trace in figure["data"] if trace.get("name") == name]


def test_curves_have_the_cells_means_on_a_logarithmic_axis_of_the_threads_measured(document):
    figure = figure_of(document, "means")

    assert [trace["y"] for trace in named(figure, "pti=on, malloc=glibc")] == [
        [one["mean"] for one in matching(document["cells"], pti="on", malloc="glibc", workload=row)]
        for row in ("read", "write")
    ]
    axis = figure["layout"]["xaxis"]
    assert (axis["type"], axis["tickvals"]) == ("log", [1, 8])


def test_the_change_is_drawn_against_concurrency(document):
    [trace] = named(figure_of(document, "change"), "pti=on, malloc=glibc")
    assert (trace["x"], trace["y"]) == ([1, 8], pytest.approx([-0.1, -0.3], abs=0.005))


def test_every_chart_has_its_stated_height_the_same_colours_and_no_markup(document):
    charts, colours = charts_of(document), set()

    assert [chart.name for chart in charts] == ["means", "change", "forest", "latency"]
    for chart in charts:
        figure = figure_of(document, chart.name)
        assert figure["layout"]["height"] == chart.height
        assert "<i>" not in json.dumps(figure) and "&#60;i&#62;|*&#36;x" in json.dumps(figure)
        colours |= {(one["name"], one["line"]["color"]) for one in figure["data"] if "name" in one}
    assert len(colours) == len({colour for _, colour in colours}) == 4


def test_the_forest_plot_fills_only_proven_changes_and_links_to_their_cells(document):
    traces = figure_of(document, "forest", link=str)["data"]

    is_filled = {
        int(index): not symbol.endswith("-open")
        for trace in traces
        for index, symbol in zip(trace["customdata"], trace["marker"]["symbol"], strict=True)
    }
    proven = [cell["verdict"] in ("better", "worse") for cell in document["cells"]]
    assert is_filled == dict(enumerate(proven)) and set(proven) == {True, False}


def test_charts_of_many_rows_are_cut_short_and_say_so(api):
    api.upload(table(design(lambda run: 100, pti=["off", "on"], workload=map(str, range(50)))))
    document = api.compare(by=["pti"])

    means, forest = charts_of(document)
    assert "The first 48 of 50 panels" in means.caption
    assert "The worst and the best 24 of 50" in forest.caption
    assert len(figure_of(document, "means")["layout"]["annotations"]) == theme.MOST_PANELS
    with pytest.raises(NotFound):
        figure_of(document, "change")
    with pytest.raises(Refusal, match="no metric 'qsp'"):
        charts_of(document, "qsp")


def test_a_run_has_only_the_charts_that_it_has_data_for():
    series = {"seconds": [1, 2], "qps": [10, 30], "errors_per_s": [0, 0]}

    charts = runs.charts_of({"series": series, "histogram": [[2, 3], [1, 1]]}, {"qps": 20})

    assert list(charts) == ["throughput", "histogram"] and not charts["throughput"].caption
    assert [trace["y"] for trace in charts["throughput"].figure["data"]] == [[10, 30], [20, 20]]
    assert charts["histogram"].figure["data"][0]["customdata"] == [0.25, 1]


def test_a_long_series_is_thinned_without_losing_a_stall():
    values = [100.0] * 10_000
    values[4321] = 0.0
    side = runs.CellSide(0, "pti=off", 100, [{"id": "a"}])

    figure = runs.series_figure([side], {"a": {"seconds": range(10_000), "qps": values}}, QPS, 30)

    [trace], [warmup] = figure["data"], figure["layout"]["shapes"]
    assert len(trace["x"]) <= 800 and trace["x"][trace["y"].index(0)] == 4321
    assert (warmup["x0"], warmup["x1"]) == (0, 30)


def test_a_long_run_keeps_each_lines_extremes_and_gaps_and_says_that_it_is_thinned():
    user, steal = [50.0] * 10_000, [1.0] * 10_000
    user[4321], user[7000], steal[4330] = 0.0, None, 40.0
    series = {"seconds": range(10_000), "cpu_user_percent": user, "steal_percent": steal}

    chart = runs.charts_of({"host_series": series}, {})["cpu"]

    first, second = chart.figure["data"]
    assert first["x"] == second["x"] and len(first["x"]) <= 800
    assert (first["x"][0], first["x"][-1]) == (0, 9999)
    assert [first["x"][first["y"].index(value)] for value in (0, None)] == [4321, 7000]
    assert second["x"][second["y"].index(40)] == 4330
    assert chart.caption.startswith("Thinned from 10,000 intervals")
