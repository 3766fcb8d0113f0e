"""Runs, hosts and curation in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.experiments import NIGHTLY, PTI, agent_runs
from tests.support.pages import assert_accessible, draw_charts, expect_status
from tests.support.samples import HAMMERDB

ROWS = "table.runs tbody tr"


@pytest.fixture
def editor(open_page):
    page = open_page("editor")
    page.on("dialog", lambda dialog: dialog.accept())
    return page


def heading(page):
    return expect(page.get_by_role("heading", level=1))


def test_the_list_is_narrowed_by_facets_paged_and_sorted(editor, lab):
    lab.upload(PTI)
    lab.upload(NIGHTLY)
    editor.goto(f"{lab.url}runs/")
    expect(editor.locator(ROWS)).to_have_count(50)
    editor.get_by_role("link", name="Next page").click()
    expect(editor.locator(ROWS)).to_have_count(38)

    editor.locator("#facet-pti").get_by_role("link", name="on 24").click()
    heading(editor).to_have_text("24 runs")
    editor.get_by_label("Add a filter").fill("threads>=8")
    editor.keyboard.press("Enter")
    heading(editor).to_have_text("12 runs")
    expect(editor.locator("#facet-pti").get_by_role("link")).to_have_text(["off 12", "on 12"])

    editor.get_by_role("link", name="qps").click()
    expect(editor.locator("th[aria-sort=ascending]")).to_contain_text("qps")
    slowest = min(lab.runs("pti=on", "threads=8"), key=lambda run: run["metrics"]["qps"])
    expect(editor.locator(f"{ROWS} a").first).to_have_text(slowest["id"][:7])


def test_a_run_shows_its_series_facts_evidence_and_output(editor, lab):
    lab.upload_form(**list(agent_runs())[-1])
    editor.goto(lab.runs()[0]["url"])

    expect(editor.locator("dt:text-is('pti') + dd")).to_have_text(
        re.compile("on.*cpuinfo include pti")
    )
    expect(editor.locator(".output")).to_contain_text("SQL statistics:")
    expect(editor.locator("figcaption").first).to_have_text("Throughput over time")
    assert draw_charts(editor) >= 2


def test_a_hammerdb_run_shows_latency_by_procedure(editor, lab):
    logs = {"log.hdbxtprofile.log": (HAMMERDB / "hdbxtprofile.log").read_text()}
    lab.upload_form(file=(HAMMERDB / "stdout.log").read_text(), **logs)
    editor.goto(lab.runs()[0]["url"])

    expect(editor.get_by_role("group", name="Latency by procedure")).to_contain_text("neword")
    assert draw_charts(editor) >= 1


def test_a_run_is_excluded_with_a_reason_and_included_again(editor, lab):
    lab.upload(PTI)
    comparison = lab.api("~/comparisons/", {"by": ["pti"]})
    run = lab.runs()[0]
    editor.goto(run["url"])

    editor.get_by_text("Exclude", exact=True).click()
    editor.get_by_label("Reason").fill("a backup was running")
    editor.get_by_role("button", name="Exclude the run").click()
    heading(editor).to_contain_text("excluded")
    assert [one["id"] for one in lab.runs("excluded=true")] == [run["id"]]
    assert lab.api(f"comparisons/{comparison['id']}/")["cells"] == comparison["cells"]

    editor.get_by_role("button", name="Include again").click()
    heading(editor).not_to_contain_text("excluded")
    editor.goto(f"{lab.url}changes/")
    expect(editor.locator("tbody tr")).to_have_text(
        [re.compile("editor"), re.compile("editor.*a backup was running")]
    )


def test_a_run_takes_notes_and_loses_a_wrong_snapshot(editor, lab):
    lab.upload_form(**next(agent_runs()))
    editor.goto(lab.runs()[0]["url"])

    editor.locator("summary:text-is('Notes')").click()
    editor.get_by_label("Notes, in Markdown").fill("The *client's* snapshot.")
    editor.get_by_role("button", name="Save the notes").click()
    expect(editor.locator(".prose em")).to_have_text("client's")
    editor.get_by_text("More", exact=True).click()
    editor.get_by_role("button", name="Detach the snapshot").click()

    expect(editor.get_by_role("status")).to_contain_text("Detached")
    assert "kernel" not in lab.runs()[0]["dimensions"]


def test_a_change_to_many_runs_holds_only_for_the_count_that_was_shown(editor, lab):
    lab.upload(PTI)
    editor.goto(f"{lab.url}runs/?filter=malloc=glibc")
    editor.get_by_role("link", name="Edit these runs").click()
    editor.get_by_label("Labels, one on each line").fill("build=old")
    lab.upload("malloc,qps\nglibc,1\n")

    editor.get_by_role("button", name="Relabel 24 runs").click()
    expect(editor.locator("#page-alert")).to_contain_text("25")
    expect_status(editor, 409)

    editor.reload()
    editor.get_by_label("Labels, one on each line").fill("build=old")
    editor.get_by_role("button", name="Relabel 25 runs").click()
    expect(editor.get_by_role("status")).to_have_text("Relabelled 25 runs.")
    editor.goto(f"{lab.url}runs/edit/?filter=build=old")
    editor.get_by_role("button", name="Delete 25 runs").click()
    heading(editor).to_have_text("24 runs")


def test_a_host_shows_how_it_changed_and_can_be_renamed(editor, lab):
    lab.upload(NIGHTLY)
    editor.goto(lab.url)
    editor.get_by_role("link", name="db1").click()
    expect(editor.locator(".timeline tbody tr")).to_have_text(re.compile("kernel6.1.06.6.2"))

    editor.get_by_text("Rename", exact=True).click()
    editor.get_by_label("New name").fill("rack 4/db & co")
    editor.get_by_role("button", name="Rename the host").click()
    heading(editor).to_have_text("rack 4/db & co")
    editor.get_by_role("link", name="Compare by kernel").click()
    expect(editor.locator("#finding")).to_contain_text(
        re.compile(r"kernel=6.6.2 measured [78]\.\d% lower")
    )


@pytest.mark.both_databases
def test_two_hosts_are_merged_only_after_a_warning_and_can_be_separated(editor, lab):
    lab.upload("host,kernel,qps\nleft,5.10,1\nleft,5.10,2\nright,6.1,3\n")
    editor.goto(f"{lab.url}hosts/?host=left")
    editor.get_by_text("Rename", exact=True).click()
    editor.get_by_label("New name").fill("right")
    editor.get_by_role("button", name="Rename the host").click()

    expect(editor.get_by_role("row", name="kernel")).to_have_text("kernel5.106.1")
    assert_accessible(editor)
    assert len(lab.runs("host=left")) == 2
    editor.get_by_role("button", name="Merge them").dblclick()
    heading(editor).to_have_text("right")
    assert len(lab.runs("host=right")) == 3

    editor.get_by_role("button", name="Undo").click()
    heading(editor).to_have_text("left")
    assert [run["dimensions"]["host"] for run in lab.runs()] == ["left", "left", "right"]
    assert len(lab.api("~/changes/")["results"]) == 2
    lab.api("~/hosts/rename/", {"host": "left", "name": "x"})
    lab.api("~/runs/delete/", {"filter": ["host=x"]})
    editor.goto(f"{lab.url}changes/")
    editor.get_by_text("2 deleted runs").click()
