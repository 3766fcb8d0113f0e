import os
import signal
import socket

import pytest
from playwright.sync_api import expect

from tests.support.pages import assert_accessible
from tests.support.processes import wait_until

#: A run waits for as long as the file `hold-REPETITION` is there.
PLAN = """
[plan]
repeat = 3
time = yes
db = none
[workload query]
command = work --password=hunter2
[variant a]
[variant b]
"""
WORK = """
while [ -e hold-$BENCHDASH_REPETITION ]; do sleep 0.05; done
[ $BENCHDASH_REPETITION$BENCHDASH_VARIANT != 3b ] || { echo 'FATAL: table is gone'; exit 3; }
"""


@pytest.mark.both_databases
def test_a_page_follows_a_plan_that_is_killed_and_resumed(agent, lab, open_page):
    agent.program("work", WORK)
    plan, holds = agent.file("plan.ini", PLAN), [agent.file(f"hold-{n}", "") for n in (1, 2)]
    agent.aim_at(lab.site.url, lab.slug, lab.site.token(lab.slug, "upload"))
    agent.env["BENCHDASH_REPORT_SECONDS"] = "0.4"
    page = open_page("viewer")
    running = agent.start("plan", plan)
    try:
        wait_until(lambda: lab.api("~/experiments/")["results"], "the first report")
        page.goto(lab.url)
        page.locator(".active-experiments tbody a").click()
        expect(page.locator("#experiment")).to_contain_text("0 of 6 runs")
        page.evaluate("window.isSamePage = true")
        expect(page.locator("#grid")).to_have_count(0)
        holds[0].unlink()
        expect(page.locator("#grid")).to_be_visible()
        expect(page.locator("#unfinished")).to_be_visible()
    finally:
        os.killpg(running.pid, signal.SIGKILL)
        running.wait()
    expect(page.locator("h1 .badge")).to_have_text("silent")
    holds[1].unlink()
    agent("plan", plan, status=1)
    permalink = page.get_by_role("link", name="Its permalink")
    expect(permalink).to_be_visible()
    expect(page.locator("h1 .badge")).to_have_text("finished")
    expect(page.locator("#unfinished")).to_have_count(0)
    expect(page.get_by_role("group", name="Failures")).to_contain_text("table is gone")
    assert page.evaluate("window.isSamePage")
    assert "--password=***" in page.content() and "hunter2" not in page.content()
    [one] = lab.api("~/experiments/")["results"]
    assert (one["done"], one["failed"], one["total"]) == (6, 1, 6)
    assert one["comparison"].endswith(permalink.get_attribute("href"))
    assert_accessible(page)


def newest(stored):
    return stored.get("projects/agents/experiments/")["results"][0]


def test_a_sweep_without_a_name_goes_by_its_command(agent, stored, quick_sysbench):
    agent("run", "--threads", "1,2", "--label", "host=db9", "--", "sysbench", "cpu", "run")
    one = newest(stored)
    assert (one["name"], one["host"]) == ("sysbench cpu host=db9", "db9")
    assert (one["state"], one["done"], one["total"]) == ("finished", 2, 2)


def test_a_plan_says_why_it_stopped_and_that_it_reboots(agent, stored):
    agent.program("work", "true")
    named = ["--experiment", stored.experiment]
    agent("plan", agent.file("plan.ini", f"{PLAN}setup = false"), *named, status=2)
    results = stored.get("projects/agents/experiments/")["results"]
    [one] = [one for one in results if one["name"] == stored.experiment]
    assert (one["state"], one["done"]) == ("stopped", 1) and "setup" in one["reason"]
    agent("plan", agent.file("boot.ini", f"{PLAN}reboot = true"), "--experiment", "boots")
    results = stored.get("projects/agents/experiments/")["results"]
    assert [one["state"] for one in results if one["name"] == "boots"] == ["rebooting"]


def test_runs_go_on_while_a_report_gets_no_answer(agent):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        agent.aim_at(f"http://127.0.0.1:{mute.getsockname()[1]}")
        agent.program("work", "touch ran; sleep 30")
        running = agent.start("run", "--time", "--", "work")
        try:
            mute.settimeout(30)
            with mute.accept()[0] as report:
                assert b"/experiments/" in report.recv(200)
                wait_until((agent.folder / "ran").exists, "the run")
                report.setblocking(False)
                with pytest.raises(BlockingIOError):  # The agent has not given up on it.
                    while report.recv(65536):
                        pass
        finally:
            os.killpg(running.pid, signal.SIGKILL)
            running.wait()
