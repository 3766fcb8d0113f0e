import re

import numpy as np
import pytest
from django.test import Client

from runs.analysis.series import shape_of
from runs.analysis.series_text import largest_steps
from tests.support.api import accepted, refused
from tests.support.shared import CORPUS, FIXTURES, needs_shared
from tests.support.tables_of_runs import codes, design, matching, measured, only, table

VERSIONS = ["5.9", "5.10", "5.11", "6.0", "6.1"]


def upload_cliff(api, without=lambda run: False):
    """Writes lose 30% at 5.11, for good."""

    def level(run):
        return 700 if run["workload"] == "write" and run["kernel"] in VERSIONS[2:] else 1000

    runs = design(level, 0.002, kernel=VERSIONS, workload=["read", "write"], repetition=[1, 2, 3])
    api.upload(table([run for run in runs if not without(run)]))


@pytest.mark.parametrize(
    ("levels", "shape"),
    [
        ([100, 100, 70, 70, 70], "cliff"),
        ([100, 101, 100, 130, 131], "jump"),
        ([100, 100, 70, 100, 100], "spike"),
        ([100, 93, 86, 80, 74], "gradual-decline"),
        ([100, 101, 102, 103, 104], "gradual-rise"),
        ([100, 101, 99, 100, 101], "flat"),
        ([100, 104, 99, 103, 100], "uneven"),
    ],
)
def test_a_series_has_the_shape_that_a_reader_would_name(levels, shape):
    assert shape_of(np.diff(np.log(levels)), 0.02) == shape


def test_a_cliff_is_found_in_its_group_whichever_variant_is_the_baseline(api):
    upload_cliff(api)
    for baseline in ("5.9", "6.0"):
        document = api.compare(by=["kernel"], baseline={"kernel": baseline})
        names = [document["variants"][place]["variant"]["kernel"] for place in document["order"]]
        [step] = largest_steps(document)
        assert names == VERSIONS
        assert (step["previous"], step["variant"]) == ({"kernel": "5.10"}, {"kernel": "5.11"})
        assert (step["shape"], step["row"], step["worse"]) == ("cliff", {"workload": "write"}, 1)
        assert step["ratio"] == pytest.approx(0.7, abs=0.005)
        shapes = {trend["name"]: trend["shape"] for trend in document["trends"]}
        assert shapes == {"all cells": "cliff", "read": "flat", "write": "cliff"}
        assert "changes most at kernel 5.11" in document["headline"]
        assert "from 5.10 to 5.11, a cliff of" in document["finding"]


def test_against_the_previous_each_cell_has_its_neighbour_as_the_baseline(api):
    upload_cliff(api)
    document = api.compare(by=["kernel"], against="previous", baseline={"kernel": "6.0"})
    writes = matching(document["cells"], workload="write")
    assert [round(cell["ratio"], 1) for cell in writes] == [1, 0.7, 1, 1]
    assert document["compared_with"] == [None, 0, 1, 2, 3]
    assert document["steps"] == api.compare(by=["kernel"])["steps"]
    assert "than kernel=5.10" in only(document["summaries"], kernel="5.11")["finding"]


def test_a_shared_link_has_both_answers_after_its_runs_are_deleted(api):
    upload_cliff(api)
    made = {one: api.compare(by=["kernel"], against=one) for one in ("baseline", "previous")}
    [upload] = accepted(api.get("~/uploads/"))["results"]
    assert api.delete(f"uploads/{upload['id']}/").status_code < 300

    for asked, other in (made, reversed(made)):
        path = f"comparisons/{made[asked]['id']}/"
        accepted(api.patch(path, {"shared": True}))
        expected = api.get(f"comparisons/{made[other]['id']}/export.csv").text
        assert api.get(f"{path}export.csv", against=other).text == expected
        assert api.get(f"{path}export.csv", against=asked).text != expected

        link = re.search(
            f'href="([^"]+)"[^>]*>Against the {other}', Client().get(made[asked]["url"]).text
        )
        page = Client().get(link[1]).text
        worse = re.findall('data-verdict="worse"><a href="([^"]+)"', page)
        assert len(worse) == {"baseline": 3, "previous": 1}[other]
        evidence = Client().get(worse[0]).text
        assert f"against kernel={'5.10' if other == 'previous' else '5.9'}:" in evidence
        assert f"Verdict: worse than the {other}," in evidence
        charts = re.findall('data-chart="([^"]+)"', page + evidence)
        assert charts and all(f"against={other}" in address for address in charts)


def test_two_variants_are_not_kept_against_the_previous(api):
    api.upload(table(measured([100], kernel="5.4") + measured([90], kernel="6.1")))
    path = f"comparisons/{api.compare(by=['kernel'])['id']}/export.md"
    assert "three or more ordered" in str(refused(api.get(path, against="previous")))


def test_four_variants_are_a_series_if_one_step_stands_out(api):
    upload_cliff(api, lambda run: run["kernel"] == "6.1")
    document = api.compare(by=["kernel"])
    assert "changes most at kernel 5.11" in document["headline"]
    assert document["headline"].endswith("; 1 of 2 cells ends worse.")
    assert "Of 2 cells, 6.0 ends with 1 worse than 5.9." in document["finding"]


def test_a_cliff_does_not_hide_the_gradual_decline_around_it(api):
    def level(run):
        return 1000 * 0.99 ** run["build"] * (0.7 if run["build"] > 4 else 1)

    api.upload(table(design(level, 0, build=range(1, 10), workload=["read"])))
    document = api.compare(by=["build"])
    assert document["headline"] == (
        "Measured throughput moves -35.4% from 1 to 9 with a gradual decline; "
        "read has a cliff of -30.7% at 5 (untested)."
    )
    assert "with a gradual decline and a cliff" in document["finding"]


def test_a_missing_cell_unmatches_both_neighbours_and_makes_no_step(api):
    upload_cliff(api, lambda run: (run["kernel"], run["workload"]) == ("6.0", "read"))
    document = api.compare(by=["kernel"], against="previous")
    lone = [(one["variant"]["kernel"], one["missing"]) for one in document["unmatched"]]
    assert lone == [("6.0", "variant"), ("6.1", "baseline")]
    assert only(document["trends"], name="all cells")["shape"] == "cliff"


def test_commits_are_ordered_by_when_they_first_ran(api):
    commits = ["f00dfac", "0ddba11", "c0ffee1"]
    days = [
        measured([level], commit=commit, started_at=f"2026-01-0{day}T00:00:00Z")[0]
        for day, (commit, level) in enumerate(zip(commits, [100, 50, 25], strict=True), 1)
    ]
    api.upload(table(days))
    document = api.compare(by=["commit"], against="previous")
    assert document["spec"]["baseline"] == {"commit": "f00dfac"}
    assert [cell["ratio"] for cell in document["cells"]] == [0.5, 0.5]


def test_variants_without_an_order_have_no_steps_and_no_previous(api):
    api.upload(table(design(lambda run: 100, malloc=["glibc", "jemalloc", "tcmalloc"])))
    assert api.compare(by=["malloc"])["steps"] == []
    reply = api.post("~/comparisons/", {"by": ["malloc"], "against": "previous"})
    assert (reply.status_code, reply.json()["code"]) == (400, "no-order")


@pytest.mark.parametrize(
    ("spread", "spec", "headline"),
    [
        ([-1, 0, 1], {}, "{}, beyond the noise."),
        ([-20, 0, 20], {}, "{}; that could be noise."),
        ([0], {}, "{} (untested)."),
        ([0], {"noise": 0.01}, "Provisional: {}, beyond the noise."),
    ],
)
def test_the_headline_says_no_more_than_the_tests_do(api, spread, spec, headline):
    before, after = ([mean + one for one in spread] for mean in (100, 90))
    api.upload(table(measured(before, pti="off") + measured(after, pti="on")))
    claim = "pti=on measured 10.0% lower throughput than pti=off"
    assert api.compare(by=["pti"], **spec)["headline"] == headline.format(claim)


def test_long_names_leave_the_headline_and_its_doubts_stay(api):
    runs = measured([100], side="a" * 150, kernel="5.4") + measured(
        [90], side="b" * 150, kernel="6.1"
    )
    api.upload(table(runs))
    document = api.compare(by=["side"])
    assert "confounded" in codes(document)
    assert document["headline"] == (
        "The variant measured 10.0% lower throughput than the baseline "
        "(untested; other things differ too)."
    )


@needs_shared
@pytest.mark.slow
def test_the_steps_of_28_real_kernels_are_those_that_their_curves_show(api):
    api.upload((CORPUS / "series" / "postgresql-28-kernels.csv").read_bytes())
    steps = largest_steps(document := api.compare(by=["kernel"], test="auto"))
    assert "11 of 18 cells end worse" in document["headline"]
    assert [(step["variant"]["kernel"], step["shape"]) for step in steps] == [
        ("3.12.58", "jump"), ("3.8.13", "cliff"), ("3.11.10", "jump"), ("4.3.6", "cliff"),
    ]  # fmt: skip


def test_one_workloads_cliff_is_told_from_the_gradual_decline_of_all(api):
    api.upload((FIXTURES / "faults" / "eleven-versions.csv").read_bytes())
    document = api.compare(by=["db_version"])
    assert document["headline"] == (
        "Measured throughput falls gradually, -20.9% from 5.6.51 to 9.4.0; "
        "range-query.warm_range3.pk1 has a cliff of -31.5% at 8.0.30 (untested)."
    )
    groups = ["all cells", "group=point", "group=range", "group=write"]
    shapes = {trend["name"]: trend["shape"] for trend in document["trends"]}
    assert shapes == dict.fromkeys(groups, "gradual-decline")


def test_a_decline_that_no_cell_proves_is_said_to_be_possible_noise(api):
    runs = [
        run
        for index, kernel in enumerate(VERSIONS)
        for run in measured([80 - index, 120 - index], kernel=kernel)
    ]
    api.upload(table(runs))
    assert api.compare(by=["kernel"])["headline"] == (
        "Measured throughput falls gradually, -4.0% from 5.9 to 6.1, which could be noise."
    )
