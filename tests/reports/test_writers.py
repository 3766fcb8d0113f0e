import csv
import html
import io
import re

import pytest
from markdown_it import MarkdownIt

from runs.reports import fragment, markdown, page, spreadsheet, text
from runs.reports.blocks import MOST_COLUMNS, MOST_ROWS, Figure, Pivot
from runs.reports.charts.comparison import figure_of
from runs.reports.notes import render_markdown
from runs.reports.outline import OUTDATED, Report
from runs.reports.view import Links, View
from tests.reports.conftest import ODD

URL = "https://example.test/c/1"
rendered = MarkdownIt("commonmark").enable("table").render


def body_of(document):
    return page.body_of(document, View(), Links(), lambda metric, chart: "")


def tables_in(markup):
    """Each table as lines of text. Markdown has in brackets what the page has in small print."""
    markup = re.sub(r"<small>(.*?)</small>", r"(\1)", markup)
    return [
        [
            [html.unescape(cell) for cell in re.findall(r"<t[dh]\b[^>]*>(.*?)</t[dh]>", line)]
            for line in table.split("</tr>")[:-1]
        ]
        for table in re.findall(r"<table.*?</table>", markup, re.S)
    ]


def test_markdown_and_text_have_the_sections_and_the_tables_of_the_page(document):
    evidence, report = body_of(document).evidence, Report(document, URL)
    written, plain = markdown.write(report), text.write(report)

    headings = [one for one in re.findall("<h2>(.*?)</h2>", evidence) if one != "Charts"]
    assert headings[:4] == ["Overall", "Two factors", "Concurrency", "What else differs"]
    for form in (written, plain):
        assert re.findall(f"(?m)(?:^|# |>)({'|'.join(headings)})(?:$|<)", form) == headings
    tables = [one for one in tables_in(evidence) if one[0][0] != "dimension"]
    assert len(tables) >= 6
    for table in tables:
        assert table in tables_in(rendered(written))
        assert all(cell in plain for line in table for cell in line)


@pytest.mark.parametrize("writer", [markdown, text])
def test_a_brief_report_ends_after_the_grid_and_still_says_that_it_is_outdated(document, writer):
    report = Report(document, URL, notes="A remark.", is_outdated=True, is_brief=True)
    brief = " ".join(writer.write(report).split())

    assert OUTDATED in brief and "geomean" in brief and URL in brief
    assert "A remark." not in brief and "Method" not in brief


def test_writers_show_the_stored_geometric_means_and_compute_none(document):
    for one in document["geomeans"]:
        one["ratio"] = 1.777
    report = Report(document, URL, is_brief=True)
    written = [writer.write(report) for writer in (markdown, text, fragment)]

    # Three variants, each with two rows, two columns and a total.
    assert [form.count("+77.7%") for form in (*written, body_of(document).answer)] == [15] * 4
    traces = figure_of(document, "change")["data"]
    assert [one["y"] for one in traces if "name" in one] == [pytest.approx([0.777] * 2)] * 3


def test_the_notebook_fills_the_cells_that_the_page_fills_and_as_deeply(document):
    answer, notebook = body_of(document).answer, fragment.write(Report(document, URL))

    depths = re.findall(r'<td class="cell proven loss d(\d)', answer)
    opacities = re.findall(r"background-color:rgba\(230,120,20,([\d.]+)\)", notebook)

    assert len(depths) >= 8 and len(set(depths)) > 1
    assert [round(10 * float(one)) - 1 for one in opacities] == list(map(int, depths))


def test_a_users_text_stays_text_in_every_format(document):
    report = Report(document, URL, given_title=ODD, notes="<i>no</i> @team")
    body = body_of(document)

    forms = (body.answer, body.evidence, fragment.write(report), rendered(markdown.write(report)))
    for markup in forms:
        assert html.escape(ODD) in markup and ODD not in markup
    assert "@team" not in markdown.write(report) and "<i>" not in render_markdown(report.notes)
    assert text.write(report).startswith(f"{ODD}\n========\n")
    lines = csv.DictReader(io.StringIO(spreadsheet.write(report)))
    assert {line["malloc"] for line in lines} == {"glibc", f"'{ODD}"}


def test_the_page_as_a_file_holds_its_notes_and_its_charts(document):
    written = page.write(Report(document, URL, notes="*mine*", is_outdated=True))

    assert "<em>mine</em>" in written and OUTDATED in written
    assert written.count('data-chart="data:application/json;base64,') == 4


def test_a_table_that_is_cut_short_says_how_much_is_left_out():
    pivot = Pivot(["row"])
    for index in range(MOST_ROWS + 1):
        pivot.put([str(index)], str(index % (MOST_COLUMNS + 2)), Figure("1"))

    table, note = pivot.table()

    assert (len(table.rows), len(table.header)) == (MOST_ROWS, 1 + MOST_COLUMNS)
    assert note.text == "The JSON has 1 more row and 2 more columns."
