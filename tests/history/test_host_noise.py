"""A host's noise, in the API and on its page."""

import numpy as np
import pytest

from runs.history.host_noise import noise_of_host
from tests.support.api import refused
from tests.support.people import signed_in
from tests.support.samples import SYSBENCH, meta, snapshot
from tests.support.tables_of_runs import design, table


def nightlies(noise_of):
    chance = np.random.default_rng(0)
    return [
        {"host": "db1", "build": build, "workload": workload, "threads": threads,
         "qps": (800 if build > 40 else 1000) * (1 + noise_of(build, threads) * chance.normal())}
        for build in range(60) for workload in ("read", "<write>") for threads in (1, 8)
    ]  # fmt: skip


def test_noise_is_given_by_case_without_steps_and_more_runs_show_less(api):
    api.upload(table(nightlies(lambda build, threads: 0.005 if threads == 1 else 0.02)))

    cases = noise_of_host(api.project, "db1")["results"]

    assert [case["noise"] for case in cases] == pytest.approx([0.005, 0.02] * 2, rel=0.35)
    assert {case["noise_from"] for case in cases} == {"history"}
    one, three, five, ten = cases[1]["smallest_change"]
    # Among four cells, known noise takes (2.50 + 0.84) standard errors; estimated noise, more.
    assert 1 < one / (3.34 * 2**0.5 * cases[1]["noise"]) < 1.15
    assert one > three > five > ten > one / 4


def test_a_host_that_became_noisy_shows_when(api):
    api.upload(table(nightlies(lambda build, threads: 0.005 if build < 30 else 0.03)))

    stretches = api.get("~/hosts/noise/", host="db1").json()["over_time"]

    assert [one["first"] for one in stretches if one["noise"] > 0.012] == [
        "30",
        "36",
        "42",
        "48",
        "54",
    ]
    refused(api.get("~/hosts/noise/", host="db2"), 404)
    assert refused(api.get("~/hosts/noise/", host="db1", metric="qsp"))["code"] == "unknown-metric"


@pytest.mark.parametrize("pulls", [range(1, 40, 2), range(34, 40)], ids=["by turns", "at the end"])
def test_what_pull_requests_change_is_not_noise(api, pulls):
    runs = [
        {"branch": f"pr-{n}" if (n := run["build"]) in pulls else "main", **run}
        | ({"qps": run["qps"] * (0.7 + n % 3 / 10)} if run["build"] in pulls else {})
        for run in nightlies(lambda build, threads: 0.01)[:160]
    ]
    api.upload(table(runs))

    found = noise_of_host(api.project, "db1")

    assert [case["noise"] for case in found["results"]] == pytest.approx([0.01] * 4, rel=0.35)
    assert len(found["over_time"]) >= 3
    assert max(stretch["noise"] for stretch in found["over_time"]) < 0.016


def test_without_builds_noise_is_that_of_repetitions_and_not_of_variants(api):
    runs = design(
        lambda run: 1000 if run["pti"] == "off" else 700,
        host=["db1"], pti=["off", "on"], threads=[1, 8], repetition=range(10),
    )  # fmt: skip
    api.upload(table(runs))

    cases = noise_of_host(api.project, "db1")["results"]

    assert [(case["case"], case["noise_from"]) for case in cases] == [
        ({"threads": "1"}, "runs"),
        ({"threads": "8"}, "runs"),
    ]
    assert [case["noise"] for case in cases] == pytest.approx([0.01, 0.01], rel=0.35)


def test_its_page_has_the_noise_and_the_evidence_for_its_facts(api):
    api.send_form(SYSBENCH, meta=meta(), snapshot=snapshot())
    address, browser = f"/p/{api.project.slug}/hosts/?host=db1", signed_in("viewer", api.project)
    assert "No case has been repeated" in browser.get(address).text
    evidence = api.get(f"runs/{api.runs()[0]['id']}/").json()["evidence"]["pti"]
    api.upload(table(nightlies(lambda build, threads: 0.01)))

    page = browser.get(address)

    assert ("pti", "on", evidence) in page.context["facts"]
    assert "Its noise over time" in page.text
    assert "&lt;write&gt;" in page.text
