"""What the benchmarks gained: the number of queries is small, and does not grow with the data."""

import re
from functools import partial

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from runs.catalog import select
from runs.models import Project, Run
from tests.support.api import accepted
from tests.support.people import signed_in
from tests.support.samples import SYSBENCH, meta, snapshot


def queries(action):
    with CaptureQueriesContext(connection) as captured:
        action()
    return [query["sql"] for query in captured if "SAVEPOINT" not in query["sql"]]


def table(workloads, name):
    rows = [
        f"{name}{workload},{threads},{pti},{1000 * threads + repetition}\n"
        for workload in range(workloads)
        for threads in (1, 2, 4, 8)
        for pti in ("off", "on")
        for repetition in range(3)
    ]
    return "workload,threads,pti,qps\n" + "".join(rows)


def test_an_agents_upload_takes_few_queries(api):
    def send(execution):
        log = SYSBENCH.replace("lat (ms,95%): ", f"lat (ms,95%): {execution}", 1)
        reply = accepted(api.send_form(log, meta=meta(str(execution)), snapshot=snapshot()))
        assert reply["run_count"] == 1

    send(1)
    assert len(queries(lambda: send(2))) <= (8 if connection.vendor == "postgresql" else 13)


def test_sixty_results_in_a_group_take_few_more_queries_than_one(api):
    def send(numbers):
        uploads = [
            {"file": SYSBENCH, "meta": meta(str(n)), "snapshot": snapshot()} for n in numbers
        ]
        assert [answer["status"] for answer in api.send_group(*uploads)] == [201] * len(numbers)

    send([0])
    assert len(queries(lambda: send(range(1, 61)))) <= 15


def test_a_table_ten_times_as_long_takes_no_more_queries(api):
    api.upload(table(3, "first"))
    short = queries(lambda: api.upload(table(3, "short")))
    long = queries(lambda: api.upload(table(30, "long")))
    # SQLite takes whole batches of rows in one statement, and the rest in another.
    assert len(long) <= min(len(short) + 1, 22)


@pytest.mark.parametrize(
    ("path", "filters", "most"),
    [
        ("~/runs/", [], 3),
        ("~/runs/", ["pti=on", "threads>=2"], 3),
        ("~/dimensions/", ["pti=on"], 1),
        ("~/uploads/", None, 2),
    ],
)
def test_a_list_takes_a_few_queries_however_long_it_is(api, path, filters, most):
    for name in "abcde":
        api.upload(table(4, name))
    query = {} if filters is None else {"filter": filters}
    accepted(api.get(path, **query))
    assert len(queries(lambda: accepted(api.get(path, **query)))) <= most


def test_a_comparison_counts_and_reads_its_runs_once(api):
    api.upload(table(3, "first"), "experiment=night")
    compare = partial(api.compare, by=["pti"], filter=["experiment=night"])
    compare()

    assert len([query for query in queries(compare) if '"runs_run"' in query]) == 1


@pytest.mark.parametrize("key", ["experiment", "batch"])
def test_a_filter_on_an_experiment_or_batch_looks_its_value_up_in_the_index(api, key):
    rows = "".join(f"{number // 4},{number + 1}\n" for number in range(2000))
    api.upload(f"{key},qps\n{rows}")
    project = Project.objects.get()
    if connection.vendor == "postgresql":
        connection.cursor().execute("ANALYZE runs_run")

    plan = Run.objects.filter(
        select(project, [f"{key}=7"]).row_condition, project=project
    ).explain()

    assert f"run_by_{key}" in plan and re.search(rf"{key} ?=", plan)


def test_a_permalink_is_rendered_once_for_each_kind_of_reader(api, client):
    api.upload(table(3, "first"))
    url = api.compare(by=["pti"])["url"]
    api.patch(f"comparisons/{url.rpartition('/')[2]}/", {"shared": True})
    owner = signed_in("owner", api.project)

    views = [reader.get(url) for reader in (owner, owner, client, client)]

    rendered = ["comparison/answer.html" in [one.name for one in v.templates] for v in views]
    assert rendered == [True, False, True, False]
    assert [b"/p/lab/" in view.content for view in views] == [True, True, False, False]
