"""What the builder computes has no permalink, is computed once, and is cleared away."""

from dataclasses import replace
from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone

from benchdash.maintenance import clear_expired
from runs.background import dispatch
from runs.compare import compute
from runs.models import Comparison, Project
from tests.support.experiments import PTI
from tests.support.people import signed_in

BUILDER = "/p/lab/compare/?by=pti"


@pytest.fixture
def viewer(api):
    api.upload(PTI)
    return signed_in("viewer", api.project)


def test_a_preview_has_no_permalink(api, viewer):
    viewer.get(BUILDER)
    preview = Comparison.objects.get()

    assert viewer.get(preview.get_absolute_url()).status_code == 404
    assert api.get(f"comparisons/{preview.public_id}/").status_code == 404
    assert api.patch(f"comparisons/{preview.public_id}/", {"shared": True}).status_code == 404


def test_a_question_is_computed_again_only_when_the_runs_have_changed(api, viewer):
    for view in ("", "&show=ratio", "&utm_source=chat"):
        assert viewer.get(BUILDER + view).status_code == 200
    assert Comparison.objects.count() == 1

    api.upload("pti,qps\non,1\n")
    viewer.get(BUILDER)
    assert Comparison.objects.count() == 2


def test_old_previews_are_cleared_away_and_saved_ones_stay(viewer):
    viewer.get(BUILDER)
    saved = viewer.post(f"{Comparison.objects.get().get_absolute_url()}/save/").url
    Comparison.objects.update(created_at=timezone.now() - timedelta(hours=25))
    viewer.get(f"{BUILDER}&alpha=0.01")

    clear_expired()

    assert sorted(Comparison.objects.values_list("saved", flat=True)) == [False, True]
    assert viewer.get(f"{saved}/cells/0/").status_code == 200


def test_a_question_that_fails_keeps_its_form_and_leaves_nothing(viewer, settings):
    settings.LIMITS = replace(settings.LIMITS, cells=2)
    response = viewer.get(BUILDER)

    assert response.status_code == 413
    assert b"BENCHDASH_MAX_CELLS" in response.content and b'id="question"' in response.content
    assert not Comparison.objects.exists()


def test_a_long_comparison_waits_for_its_turn_while_a_short_one_passes(api, viewer, monkeypatch):
    monkeypatch.setattr(compute, "LONG_FROM_RUNS", 30)
    with dispatch.slot_for_long_work(), dispatch.slot_for_long_work():
        assert b"Waiting for a worker" in viewer.get(BUILDER).content
        assert api.compare(by=["pti"], filter=["threads=1"])["status"] == "done"

    compute.COMPARISONS.work_on(compute.COMPARISONS.pending().get().pk)

    assert b"pti=on measured" in viewer.get(BUILDER).content


def test_anonymous_visitors_may_start_only_so_many(viewer, settings):
    settings.LIMITS = replace(settings.LIMITS, anonymous_comparisons_per_hour=2)
    Project.objects.update(is_public=True)
    stranger = Client(REMOTE_ADDR="127.0.0.9")

    pages = [stranger.get(f"{BUILDER}&alpha=0.0{n}") for n in (1, 2, 3, 1)]
    by_api = stranger.post("/api/v1/projects/lab/comparisons/", {"by": "pti"}, "application/json")

    assert [page.status_code for page in pages] == [200, 200, 429, 200]
    assert by_api.json()["limit"] == "BENCHDASH_MAX_ANONYMOUS_COMPARISONS_PER_HOUR"
    assert viewer.get(f"{BUILDER}&alpha=0.03").status_code == 200
