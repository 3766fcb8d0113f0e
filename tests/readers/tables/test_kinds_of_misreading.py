import io

import openpyxl
import pytest

KERNELS = """\
| Threads | 4.14.0 | 4.14.11 | 5.10 |
|---|---|---|---|
| 1 | 413 | 391 | 377 |
| 8 | 2913 | 2851 | 2707 |
"""


@pytest.mark.parametrize("header", ["4.14.0", "4.14.11", "5.10"])
@pytest.mark.parametrize(
    "role", ["wide", "ignore", "dimension:other", "wide:qps variant=x", "metric:tps"]
)
def test_giving_one_column_its_role_leaves_the_others_as_they_were(read, header, role):
    def others(query):
        return [column for column in read(KERNELS, query).columns if column.header != header]

    assert {column.role for column in others("wide_metric=qps")[1:]} == {"wide"}
    assert others(f"wide_metric=qps&column={header}:{role}") == others("wide_metric=qps")


@pytest.mark.parametrize(
    "table",
    ["threads=8,52000,51000\nthreads=16,310,305\n", "read qps;52000;51000\nwrite qps;310;305\n"],
)
def test_a_first_row_of_results_is_no_header(refusal, table):
    assert refusal(table, "wide_metric=qps&wide_dimension=build").code == "no-header"


@pytest.mark.parametrize(
    ("first", "option", "codes"),
    [("ro", "", ["header-assumed"]), ("ro", "&header_row=1", []), ("workload", "", [])],
)
def test_a_header_that_could_be_results_is_not_taken_silently(read, first, option, codes):
    table = f"{first},52000,51000\nrw,310,305\nwo,810,805\n"

    reading = read(table, f"wide_metric=qps&wide_dimension=build{option}")

    assert [warning.code for warning in reading.warnings] == codes


@pytest.mark.parametrize("name", ["build", "Build number", "revision", "PR"])
@pytest.mark.parametrize("attempt", ["", ".1"])
def test_build_numbers_are_a_dimension_without_a_doubt(read, name, attempt):
    reading = read(f"{name},qps\n" + "".join(f"{1009 + n}{attempt},{500 + n}\n" for n in range(20)))

    assert (reading.columns[0].role, reading.warnings) == ("dimension", [])


def test_times_under_a_metrics_name_show_samples(refusal):
    table = "qps,tps\n" + "".join(f"{1700000000 + 60 * n},{500 + n % 7}\n" for n in range(9))

    assert refusal(table).code == "per-second-table"


def test_connections_beside_threads_are_the_concurrency(rows):
    assert rows("Threads,Connections,qps\n4,64,900\n") == [
        {"param.jobs": "4", "threads": "64", "qps": 900}
    ]


def test_prose_with_bars_around_markdown_tables_is_no_row(rows):
    table = "| threads | qps |\n|---|---|\n| 8 | {} |\n"
    text = f"a | b\n\n# a\n\n{table.format(900)}\nRun | 600 s\n\n# b\n\n{table.format(700)}"

    assert [(row["section"], row["qps"]) for row in rows(text)] == [("a", 900), ("b", 700)]


def test_underlined_headings_tell_sections_of_one_name_apart(rows):
    part = "{}\n===\nsocket\n---\n\nthreads | qps\n---|---\n8 | 900\n\n"
    text = part.format("8G") + part.format("2G") + "Tool 4 | 100 warehouses | 600 s runs\n"

    assert [row["section"] for row in rows(text)] == ["8G / socket", "2G / socket"]


def test_a_shells_table_keeps_its_backticks(rows):
    rule = "+---+---+\n"
    text = f"{rule}| query | qps |\n{rule}| select `a` | 900 |\n{rule}"

    assert rows(text) == [{"query": "select `a`", "qps": 900}]


@pytest.fixture(scope="module")
def side_by_side():
    book, saved = openpyxl.Workbook(), io.BytesIO()
    sheet = book.create_sheet("Results")
    for row in (
        ["threads", "qps", None, "threads", "tps"],
        [1, 90, None, 2, 7],
        [8, 600, None, 4, 9],
    ):
        sheet.append(row)
    book.save(saved)
    return saved.getvalue()


def test_a_range_picks_one_of_a_sheets_tables(rows, side_by_side):
    assert rows(side_by_side, "sheet=Results&range=d1:E2") == [{"threads": "2", "tps": 7}]
    assert [row["qps"] for row in rows(side_by_side, "range=$A:$B")] == [90, 600]


@pytest.mark.parametrize("cells", ["B2", "E3:A1", "Results!A1:B2", ":"])
def test_a_range_that_is_none_is_refused(refusal, side_by_side, cells):
    assert refusal(side_by_side, f"range={cells}").details == {"option": "range"}
