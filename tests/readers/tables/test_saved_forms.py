import csv

import pytest

from tests.support.shared import FIXTURES, SHARED, needs_shared

CLEAN = "workload,threads,kernel,qps\nread only,8,5.10,1234.5\nread only,1024,5.4,20000\n"

FORMS = {
    "semicolons and decimal commas": (
        "workload;threads;kernel;qps\nread only;8;5.10;1.234,5\nread only;1.024;5.4;20.000\n"
    ),
    "spaces between thousands": (
        "workload\tthreads\tkernel\tqps\nread only\t8\t5.10\t1\u00a0234,5\n"
        "read only\t1 024\t5.4\t20 000\n"
    ),
    "quoted thousands": (
        'workload,threads,kernel,qps\nread only,8.0,5.10,"1,234.5"\nread only,"1,024",5.4,2.0E+04'
    ),
    "usual names in another order": (
        "Queries/sec, Kernel, Clients, Test name\n1234.5, 5.10, 8, read only\n"
        "20000, 5.4, 1024, read only\n"
    ),
    "title, blank rows and a total": (
        "Lab report,,,\n,,,\n" + CLEAN.replace("1234.5\n", "1234.5\n\n") + "Total,,,21234.5\n,,,\n"
    ),
    "settings above and a source below": f"Host,db1\nTables,10\n\n{CLEAN}Source: lab, 2026\n",
    "a hint for Excel": "sep=;\n" + CLEAN.replace(",", ";"),
    "groups above and units below": "Case,,,Result\n" + CLEAN.replace("qps\n", "qps\n,-,,1/s\n"),
    "a code fence": f"```csv\n{CLEAN}```\n",
    "a repeated header": CLEAN.replace("1234.5\n", "1234.5\nworkload,threads,kernel,qps\n"),
    "UTF-16 from Windows": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "a pandas index": ",workload,threads,kernel,qps\n0,read only,8,5.10,1234.5\n"
    "1,read only,1024,5.4,20000.0\n",
    "a column of remarks": CLEAN.replace("\n", ",checked\n").replace("qps,checked", "qps,Remarks"),
    "a stray capital": CLEAN.replace("read only,1024", "Read only,1024"),
    "aligned, with a blank for the same": (
        "Workload    Threads  Kernel      QPS\nread only         8  5.10    1,234.5\n"
        "              1,024  5.4         20k\n"
    ),
    "single spaces": "workload threads kernel qps\n"
    '"read only" 8 5.10 1234.5\n"read only" 1024 5.4 20000\n',
    "as many tabs as it takes": (
        "workload\tthreads\tkernel\tqps\nread only\t8\t\t5.10\t1234.5\n"
        "read only\t1024\t5.4\t\t20000\n"
    ),
    "an SQL shell": (
        " workload  | threads | kernel | qps\n-----------+---------+--------+-----\n"
        " read only |       8 | 5.10   | 1234.5\n read only |    1024 | 5.4    | 20000\n(2 rows)\n"
    ),
    "JSON Lines": (
        '{"workload": "read only", "threads": 8.0, "kernel": 5.10, "qps": 1234.5}\n'
        '{"qps": "20,000.0", "workload": "read only", "threads": 1024, "kernel": "5.4"}\n'
    ),
    "wide": "workload,kernel,qps 8 threads,qps 1024 threads\nread only,5.10,1234.5,\n"
    "read only,5.4,,20000\n",
    "long": "workload,threads,kernel,metric,value\nread only,8,5.10,QPS,1234.5\n"
    "read only,1024,5.4,QPS,20000\n",
}


def test_a_tidy_table_gives_a_run_for_each_row(read):
    first, second = read(CLEAN).runs
    assert first.labels == {"workload": "read only", "threads": "8", "kernel": "5.10"}
    assert (first.metrics, first.status, first.from_table) == ({"qps": 1234.5}, "ok", True)
    assert (second.index_in_file, second.lines) == (1, (3, 3))


@pytest.mark.parametrize("form", FORMS)
def test_a_table_saved_another_way_gives_the_same_runs(read, form):
    def essence(content):
        return [(run.labels, run.metrics, run.identity) for run in read(content).runs]

    assert essence(FORMS[form]) == essence(CLEAN)


def test_identity_is_the_stored_text_and_numbers_identical_rows(read):
    assert [run.identity for run in read("threads,qps\n8,1.5\n8,1.50\n").runs] == [
        '{"threads": "8"}|qps=3ff8000000000000||1|ok|#1',
        '{"threads": "8"}|qps=3ff8000000000000||1|ok|#2',
    ]


def test_a_markdown_table_is_read_without_its_ratios_and_its_average(read, rows):
    content = (FIXTURES / "tables" / "readme.md").read_bytes()
    assert rows(content) == [
        {"workload": "read-only", "threads": "1", "tps": 1204.5, "latency_p95_ms": 0.95},
        {"workload": "read-only", "threads": "1024", "tps": 12500, "latency_p95_ms": 1200},
        {"workload": "read-write", "threads": "1", "tps": 611, "latency_p95_ms": 2.25},
        {"workload": "read-write", "threads": "1024", "tps": 5870, "latency_p95_ms": 480},
    ]
    assert [(w.code, *w.details.values()) for w in read(content).warnings] == [
        ("rows-left-out", [1, 3, 13]),
        ("rows-left-out", [11]),
        ("column-left-out", "Speedup"),
        ("asides-left-out", "TPS"),
        ("blanks-assumed", "Test"),
    ]


def test_the_blocks_of_a_blog_post_are_sections_of_one_table(rows):
    content = (FIXTURES / "tables" / "blog-post.txt").read_bytes()
    found = rows(content, "column=section:dimension:workload")
    assert len(found) == 12
    assert found[0] == {
        "workload": "point-select", "variant": "stock kernel", "threads": "1", "qps": 9104,
    }  # fmt: skip
    assert found[-1] == {
        "workload": "insert", "variant": "patched kernel, pti on", "threads": "8", "qps": 9122,
    }  # fmt: skip


def test_names_of_several_words_are_found_between_single_spaces(rows):
    assert rows("Threads TPS Avg latency (ms) 95th percentile (ms)\n8 900 1.5 2.5\n") == [
        {"threads": "8", "tps": 900, "latency_avg_ms": 1.5, "latency_p95_ms": 2.5}
    ]


@pytest.mark.parametrize(
    "content", ["test threads tps\n7 ro 8 10.5\n", "|test|threads|tps||\n|7|ro|8|10.5|\n"]
)
def test_row_numbers_with_no_name_above_them_do_not_shift_the_columns(rows, content):
    assert rows(content) == [{"workload": "ro", "threads": "8", "tps": 10.5}]


def test_a_blank_is_missing_where_values_are_otherwise_repeated(rows):
    content = "malloc,qps\njemalloc,1\njemalloc,2\n,3\n"
    assert rows(content)[2] == {"qps": 3}
    assert rows(content, "blanks=above")[2] == {"malloc": "jemalloc", "qps": 3}


def test_a_workload_named_sum_is_not_a_total(rows):
    assert len(rows("workload,threads,qps\nscan,1,10\nsum,1,20\n")) == 2


@needs_shared
def test_the_study_tables_are_read_cell_for_cell(read):
    paths = sorted((SHARED / "studies").glob("*.csv"))
    assert paths
    for path in paths:
        reading = read(path.read_bytes(), "metric=tpm_index:higher")
        assert not reading.warnings
        for run, row in zip(
            reading.runs, csv.DictReader(path.read_text().split("\n")), strict=True
        ):
            assert run.n == int(row.pop("n", 1))
            assert run.metrics == {name: float(row.pop(name)) for name in run.metrics}
            assert run.sd == {name: float(row.pop(f"{name}_sd")) for name in run.sd}
            assert run.labels == row


def test_identity_of_times_blanks_and_variants_is_that_of_release_0_1_0(read):
    table = (
        "workload,batch,started_at,qps pti=on,qps pti=off\n"
        "é,,2024-01-02T03:04:05.120+01:00,.5,05\n"
        "é,b,2024-01-02T03:04:05Z,1,\n"
    )

    assert [run.identity for run in read(table, "blanks=missing").runs] == [
        '{"pti": "on", "workload": "\\u00e9"}|qps=3fe0000000000000||1|ok|'
        "2024-01-02T02:04:05.120000+00:00#1",
        '{"pti": "off", "workload": "\\u00e9"}|qps=4014000000000000||1|ok|'
        "2024-01-02T02:04:05.120000+00:00#1",
        '{"batch": "b", "pti": "on", "workload": "\\u00e9"}|qps=3ff0000000000000||1|ok|'
        "2024-01-02T03:04:05+00:00#1",
    ]
