from datetime import timedelta
from itertools import count

import pytest
from django.utils import timezone

from runs.experiments.endings import ENDINGS
from runs.models import Comparison, Message, Project, Upload
from runs.notification import channels
from tests.support.api import Api, accepted, refused
from tests.support.people import signed_in

QUESTION = {"by": ["variant"], "baseline": {"variant": "b"}, "test": "auto"}
PLAN = [{"title": "load", "text": "sysbench --mysql-password=hunter2 <b>run</b>"}]
RUNS = "variant,repetition,qps\na,1,100\na,2,101\nb,1,90\nb,2,91\n"


@pytest.fixture
def report(api, monkeypatch):
    """Reports with an upload token. The project has a channel for experiments."""
    monkeypatch.setattr(ENDINGS, "queue", lambda pk: ENDINGS.work_on(pk) or True)
    channels.define("team", "json://127.0.0.1/never-called")
    channels.pick(api.project, ["team"])
    api.project.channels.update(for_experiments=True)
    uploader, sequence = Api(api.project, "upload"), count()

    def send(state="running", **fields):
        fixed = {"id": "one", "process": "p", "name": "night", "host": "db1", "total": 4}
        body = {**fixed, "sequence": next(sequence), "state": state, **fields}
        return accepted(uploader.post("~/experiments/", body))

    return send


@pytest.fixture
def wait(monkeypatch):
    def later(seconds):
        then = timezone.now() + timedelta(seconds=seconds)
        monkeypatch.setattr(timezone, "now", lambda: then)
        ENDINGS.recover()

    return later


def listed(api, **query):
    return accepted(api.get("~/experiments/", **query))["results"]


def titles():
    return list(Message.objects.order_by("pk").values_list("title", flat=True))


def test_three_missed_reports_are_silence_which_is_told_once(api, report, wait):
    report(done=1, current="read, a", seconds_left=600)
    wait(89)
    [one] = listed(api)
    assert (one["state"], one["done"], one["current"]) == ("running", 1, "read, a")
    assert one["expected_end_at"] and not titles()
    for _ in range(2):
        wait(30)
    assert (listed(api)[0]["state"], listed(api)[0]["expected_end_at"]) == ("silent", None)
    assert titles() == ["lab: night has gone silent"]
    report(process="resumed", sequence=0)
    assert [one["state"] for one in listed(api)] == ["running"]


def test_a_reboot_is_not_silence_until_its_timeout(api, report, wait):
    report("rebooting", reboot_timeout_s=1800)
    wait(1700)
    assert listed(api)[0]["state"] == "rebooting"
    wait(300)
    assert listed(api)[0]["state"] == "silent"


def test_a_report_that_is_served_late_undoes_nothing(api, report):
    report("stopped", sequence=5, reason="The setup failed.")
    report(sequence=4)
    assert listed(api)[0]["state"] == "stopped"
    assert "The setup failed." in Message.objects.get().text


def test_a_routine_report_is_one_update_and_the_plan_is_asked_for(
    report, django_assert_num_queries
):
    assert report()["needs_plan"]
    assert not report(plan=PLAN)["needs_plan"]
    with django_assert_num_queries(2):  # With the token's.
        report(done=2, of_a_later_agent=True)


def test_the_server_makes_one_permalink_once_the_runs_have_arrived(api, report, wait):
    report("finished", done=4, plan=PLAN, question=QUESTION, has_unsent_runs=True)
    assert listed(api)[0]["comparison"] is None
    api.upload(RUNS, "experiment=night")
    wait(60)
    report("finished", done=4)
    made = Comparison.objects.get()
    assert listed(api)[0]["comparison"].endswith(made.get_absolute_url())
    assert made.request["test"] == "auto" and made.request["filter"] == ["experiment=night"]
    assert titles() == ["lab: night has finished"]
    report("finished", done=5)
    assert not listed(api)[0]["comparison"].endswith(made.get_absolute_url())
    report(done=3)
    assert listed(api)[0]["comparison"] is None


def test_a_comparison_of_another_project_is_not_linked(api, report):
    other = Api("other")
    other.upload(RUNS)
    report("finished", comparison=other.compare(by=["variant"])["id"])
    assert listed(api)[0]["comparison"] is None


def test_experiments_of_old_agents_are_listed_from_their_runs_and_paged(api, report):
    api.upload(RUNS, "experiment=old, *", "host=db2")
    report()
    api.upload(RUNS.replace("10", "20").replace("9", "8"), "experiment=night")
    first = accepted(api.get("~/experiments/", limit=1))
    [old] = accepted(api.client.get(first["next"]))["results"]
    assert [one["name"] for one in listed(api)] == ["night", "old, *"]
    assert (old["state"], old["reported"], old["done"], old["host"]) == (
        "finished",
        False,
        4,
        "db2",
    )
    assert 'id="grid"' in signed_in("viewer", api.project).get(old["url"]).text


def test_running_ones_lead_the_overview_and_their_hosts_page(api, report):
    api.upload(RUNS, "host=renamed")
    api.upload(RUNS.replace("10", "20").replace("9", "8"), "host=db2")
    Project.objects.update(host_names={"db1": "renamed"})
    viewer, pages = signed_in("viewer", api.project), ("", "hosts/?host=renamed", "hosts/?host=db2")
    url = report(plan=PLAN, name="<i>night")["url"]
    assert ["&lt;i&gt;night" in viewer.get(f"/p/lab/{p}").text for p in pages] == [
        True,
        True,
        False,
    ]
    page = viewer.get(url).text
    assert "&lt;b&gt;run" in page and "hunter2" not in page
    report("finished", name="<i>night")
    assert "Running now" not in viewer.get("/p/lab/").text


@pytest.mark.parametrize("wrong", [{"done": -1}, {"state": "silent"}, {"question": {"by": 7}}])
def test_a_bad_report_is_refused_by_its_field(api, wrong):
    body = {"id": "a", "process": "p", "sequence": 1, "name": "n", "state": "running", **wrong}
    message = refused(api.post("~/experiments/", body))["message"]
    assert ("by" if "question" in wrong else next(iter(wrong))) in message
    assert not listed(api)


def test_an_upload_is_named_by_workload_variant_and_threads():
    labels = {"workload": "tprocc", "variant": "tcp"}
    meta = {"command": ["sh", "-c", 'hammerdbcli auto "$script"'], "labels": labels, "threads": 8}
    assert Upload(meta=meta).title == "tprocc tcp threads=8"
