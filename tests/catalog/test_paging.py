import random

import pytest

from runs.catalog import page_of, paging, select
from tests.support.samples import TABLE


@pytest.mark.parametrize("few", [0, 5000])
@pytest.mark.parametrize("newest_first", [False, True])
@pytest.mark.parametrize("filters", [[], ["threads<=20"], ["threads<=20", "repetition=1"]])
def test_pages_give_every_run_once_in_order(api, monkeypatch, few, newest_first, filters):
    monkeypatch.setattr(paging, "MOST_SORTED", few)
    seeded = random.Random(1)
    rows = [(seeded.randint(1, 30), seeded.randint(1, 2), qps) for qps in range(1, 150)]
    api.upload("threads,repetition,qps\n" + "".join(f"{a},{b},{c}\n" for a, b, c in rows))
    api.post("~/runs/delete/", {"filter": ["threads=3,4", "repetition=2"]})
    api.project.refresh_from_db()
    selection = select(api.project, filters)

    pages = [page_of(selection, limit=7, newest_first=newest_first)]
    while after := pages[-1].next:
        pages.append(page_of(selection, limit=7, after=after, newest_first=newest_first))

    expected = [
        qps
        for threads, repetition, qps in rows
        if (threads not in (3, 4) or repetition == 1)
        and (len(filters) < 1 or threads <= 20)
        and (len(filters) < 2 or repetition == 1)
    ]
    found = [record.metrics["qps"] for page in pages for record in page.records]
    assert found == sorted(expected, reverse=newest_first)
    assert selection.count() == len(expected)


def test_next_leads_through_an_uploads_runs_in_file_order(api):
    upload = api.upload(TABLE)["id"]
    page, found = api.get("~/runs/", upload=upload, limit=1).json(), []

    while page["next"]:
        found += page["results"]
        page = api.client.get(page["next"]).json()

    assert [run["metrics"]["qps"] for run in found + page["results"]] == [100, 700, 95, 650, 40]


def test_facets_count_the_selected_runs_in_natural_order_and_follow_changes(api):
    def facets(**query):
        found = api.get("~/dimensions/", **query).json()["dimensions"]
        return {
            one["key"]: ([(v["value"], v["run_count"]) for v in one["values"]], one["missing"])
            for one in found
        }

    api.upload(TABLE)
    assert facets()["kernel"] == ([("5.7", 2), ("5.10", 3)], 0)
    assert facets(filter="threads>1")["pti"] == ([("off", 1), ("on", 1)], 1)

    api.upload("kernel,threads,qps\n5.8,2,1\n")
    api.post("~/runs/delete/", {"filter": ["workload=write"]})
    assert facets()["kernel"] == ([("5.7", 2), ("5.8", 1), ("5.10", 2)], 0)
    assert facets()["threads"] == ([("1", 2), ("2", 1), ("8", 2)], 0)
