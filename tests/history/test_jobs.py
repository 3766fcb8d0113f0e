import re
from html import unescape

import pytest

from runs.history import jobs
from runs.models.history import HistoryJob
from runs.web import history as history_page
from tests.support.api import accepted
from tests.support.experiments import NIGHTLY
from tests.support.people import signed_in


@pytest.fixture
def queued(api, settings, monkeypatch):
    """The jobs that a worker has been told of, and has not begun."""
    api.upload(NIGHTLY)
    told = []
    settings.COMPARE_INLINE = False
    monkeypatch.setattr(jobs.HISTORIES, "queue", lambda pk: told.append(pk) or True)
    monkeypatch.setattr(jobs, "WORKER_WAIT_S", 0)
    monkeypatch.setattr(history_page, "PAGE_WAIT_S", 0)
    return told


def test_the_page_waits_for_the_worker_even_while_more_runs_arrive(api, queued):
    viewer = signed_in("viewer", api.project)
    waiting = viewer.get("/p/lab/history/").text
    poll = unescape(re.search(r'role="status" hx-get="([^"]+)"', waiting)[1])
    api.upload("workload,qps\nother,1\n")
    assert "Computing the history" in viewer.get(poll).text

    [job] = queued
    jobs.HISTORIES.work_on(job)

    assert "1 of 1 cell fell" in viewer.get(poll).text
    assert "Computing the history" in viewer.get(f"{poll}&over=kernel").text


def test_the_api_answers_with_the_finished_history_though_no_worker_comes(api, queued):
    assert len(accepted(api.get("~/history/"))["series"][0]["change_points"]) == 1
    assert len(queued) == 1


def test_a_history_is_computed_again_only_for_other_runs_and_is_not_kept_long(api, queued):
    for limit in (1, 2):
        accepted(api.get("~/history/", limit=limit))
    assert len(queued) == 1
    HistoryJob.objects.update(created_at=HistoryJob.objects.get().created_at - jobs.KEPT_FOR)
    accepted(api.post("~/runs/edit/", {"filter": ["kernel=6.6.2"], "excluded": True}))
    assert accepted(api.get("~/history/"))["changes"] == []
    assert (len(queued), HistoryJob.objects.count()) == (2, 1)
