"""Profiles from upload to cell, through the API and the pages."""

import random

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from playwright.sync_api import expect

from benchdash_client import Client as PythonClient
from runs.ingest.reread import reread
from runs.models import Comparison, Part, Profile, Upload
from runs.projects import delete_project
from tests.support.api import accepted, refused
from tests.support.pages import assert_accessible
from tests.support.people import signed_in
from tests.support.samples import SYSBENCH, meta

TABLE = "engine,qps\naria,1000\naria,1010\nmyisam,500\nmyisam,505\n"
MARKUP = "<img src=x onerror=alert(1)></script>"
STACKS = {
    "aria": "db;main;scan 1000\n",
    "myisam": f"db;main;scan 500\ndb;main;pread;vfs_read_[k] 400\ndb;main;{MARKUP} 100\n",
}


def attach(api, run, text, **query):
    return api.client.post(api.address(f"runs/{run}/profiles/", query), text, "text/plain")


def profile_of(api, comparison):
    return api.get(f"comparisons/{comparison['id']}/cells/0/profile/")


@pytest.fixture
def runs(api):
    api.upload(TABLE)
    ids = {engine: api.runs(f"engine={engine}")[0]["id"] for engine in STACKS}
    for engine, run in ids.items():
        accepted(attach(api, run, STACKS[engine], frequency_hz=100, duration_s=10))
    return ids


def send_run(api, engine, number, stacks=None, **more):
    started_at = f"2026-01-0{list(STACKS).index(engine) + 1}T0{number}:00:00Z"
    described = meta(f"{engine}{number}", labels={"engine": engine}, started_at=started_at, **more)
    parts = {"profile": stacks} if stacks else {}
    return accepted(api.send_form(SYSBENCH, meta=described, **parts))


def test_functions_are_ranked_by_cpu_time_per_operation(api, runs):
    found = accepted(profile_of(api, api.compare(by="engine")))
    figures = [(f["name"], f["baseline_us_per_op"], f["us_per_op"]) for f in found["functions"]]
    assert figures == [("vfs_read", 0, 800), (MARKUP, 0, 200), ("scan", 1000, 1000)]
    assert [(one["name"], one["share"]) for one in found["split"]] == [
        ("kernel", 0.4), ("user", 0.6),
    ]  # fmt: skip


def test_a_profiled_run_is_no_sample_and_still_serves_its_cell(api):
    for engine in STACKS:
        for number in (1, 2):
            send_run(api, engine, number)
    before = api.compare(by="engine")
    history = accepted(api.get("~/history/", over="engine"))
    for _ in range(2):
        for engine, stacks in STACKS.items():
            send_run(api, engine, 3, stacks, profile={"frequency_hz": 100, "duration_s": 10})
    failed = send_run(api, "aria", 4, profile={})
    assert "profile-unused" in [warning["code"] for warning in failed["warnings"]]
    send_run(api, "aria", 5, "a;b 1", profile={}, interrupted=True)
    assert not any(reread(upload) for upload in Upload.objects.all())
    assert accepted(api.get("~/history/", over="engine")) == history
    for _ in range(2):
        after = api.compare(by="engine")
        for key in ("cells", "warnings", "counts", "variants", "finding"):
            assert after[key] == before[key]
        found = {f["name"]: f["us_per_op"] for f in accepted(profile_of(api, after))["functions"]}
        rate = api.runs()[0]["metrics"]["qps"]
        assert found == pytest.approx(
            {"scan": 5e5 / rate, "vfs_read": 4e5 / rate, MARKUP: 1e5 / rate}
        )
        accepted(api.post("~/runs/edit/", {"filter": ["engine!="], "excluded": False}))


def test_password_removal_alters_neither_a_profile_nor_a_binary_part(api):
    stacks, core = b"db;set_password=(int);b 3\n", random.Random(1).randbytes(999) + b" token=a b"
    accepted(api.send_form(SYSBENCH, profile=b"# mysql -psecret\n" + stacks, core=core))
    stored = {part.name: part.blob.content for part in Part.objects.all()}
    assert (stored["profile"], stored["core"]) == (stacks, core)


def test_attaching_twice_adds_nothing_and_a_permalink_outlasts_removal(api, runs):
    again = attach(api, runs["aria"], STACKS["aria"].replace("\n", "\r\n"))
    assert (again.status_code, again.json()["cpu_s"], Profile.objects.count()) == (200, 10, 2)
    assert attach(api, runs["aria"], STACKS["aria"], frequency_hz=50).json()["cpu_s"] == 20
    assert "frequency_hz" in refused(attach(api, runs["aria"], "a 1", frequency_hz="x"))["message"]
    saved = api.compare(by="engine")
    shown = accepted(profile_of(api, saved))
    for _ in range(2):
        assert api.delete(f"runs/{runs['aria']}/profiles/{again.json()['id']}/").status_code == 204
    assert accepted(profile_of(api, saved)) == shown
    refused(profile_of(api, api.compare(by="engine")), 404)
    api.delete(f"comparisons/{saved['id']}/")
    assert not Comparison.objects.filter(frozen_profiles__isnull=False).exists()


def test_profiles_go_with_their_run_and_their_project(api, runs):
    api.delete(f"runs/{runs['aria']}/")
    assert Profile.objects.count() == 1
    delete_project(api.project)
    assert not Profile.objects.exists()


def test_a_shared_link_shows_profiles_only_while_the_sharer_chooses_that(api, runs):
    id = api.compare(by="engine")["id"]
    root = f"/api/v1/comparisons/{id}/"
    showing = [f"/c/{id}/cells/0/", f"{root}export.html", f"{root}cells/0/profile/"]

    def seen_after(**change):
        accepted(api.patch(f"comparisons/{id}/", change))
        asked = [*showing, root, f"/c/{id}", f"{root}cells/0/"]
        return [path for path in asked if b"vfs_read" in Client().get(path).content]

    assert seen_after(shared=True) == []
    assert seen_after(shares_profiles=True) == showing
    assert seen_after(shared=False) == []
    editor = signed_in("editor", api.project)
    # From a page that was opened while it was still shared.
    assert editor.post(f"/c/{id}/share/profiles/", {"profiles": "yes"}).status_code == 400
    refusal = refused(api.patch(f"comparisons/{id}/", {"shares_profiles": True}))
    assert "is not shared" in refusal["message"]
    assert seen_after(shared=True) == []
    assert b"flame graph" not in Client().get(f"/c/{id}").content
    assert f'href="/c/{id}/cells/0/#profile"' in editor.get(f"/c/{id}").text
    assert b"Share the profiles too" in editor.get(f"/c/{id}").content
    editor.post(f"/c/{id}/share/profiles/", {"profiles": "yes"})
    assert seen_after() == showing


def test_the_switched_document_has_other_cells_and_so_no_profiles(api):
    api.upload("version,qps\n1,10\n2,20\n3,30\n")
    for run in api.runs():
        accepted(attach(api, run["id"], STACKS["myisam"]))
    export = f"comparisons/{api.compare(by='version')['id']}/export.html"
    assert b"vfs_read" in api.get(export).content
    switched = api.get(f"{export}?against=previous")
    assert switched.status_code == 200 and b"vfs_read" not in switched.content


def test_the_run_page_attaches_and_removes_and_previews_follow(api, runs):
    editor, page = signed_in("editor", api.project), f"/r/{runs['aria']}"

    def preview_has_profile():
        editor.get(f"/p/{api.project.slug}/compare/?by=engine")
        editor.post(f"/c/{Comparison.objects.latest('id').public_id}/save/")
        return bool(Comparison.objects.filter(saved=True).latest("id").frozen_profiles)

    editor.post(f"{page}/profiles/", {"remove": Profile.objects.earliest("id").public_id})
    assert not preview_has_profile()
    editor.post(f"{page}/profiles/", {"file": SimpleUploadedFile("x", b"a;b 1\na;c 2")})
    assert b"2 stacks" in editor.get(page).content
    assert preview_has_profile()


@pytest.mark.slow
def test_the_flame_graph_zooms_and_searches_in_the_drawer_and_offline(lab, open_page, tmp_path):
    page = open_page("editor")
    with PythonClient(lab.site.url, token=lab.token, project=lab.slug) as client:
        client.upload(TABLE.encode())
        aria, myisam = (client.runs(engine=engine)["id"][0] for engine in STACKS)
        client.attach_profile(aria, STACKS["aria"].encode(), frequency_hz=100, duration_s=10)
        page.goto(f"/r/{myisam}")
        page.get_by_text("Attach a profile").click()
        (tmp_path / "stacks").write_text(STACKS["myisam"])
        page.get_by_label("Folded stacks").set_input_files(tmp_path / "stacks")
        page.get_by_label("Samples a second").fill("100")
        page.get_by_label("Seconds recorded").fill("10")
        page.get_by_role("button", name="Attach the profile").click()
        expect(page.get_by_text("Attached the profile.")).to_be_visible()
        comparison = client.compare("engine")
        assert comparison.profile(0)["name"][0] == "vfs_read"
        export = comparison.save(tmp_path / "export.html")
        client.remove_profile(aria, client.profiles(aria)["id"][0])
        assert client.profiles(aria).empty
    for address in (comparison.url, export.as_uri()):
        page.goto(address)
        if address == comparison.url:
            page.locator(".heatmap td.cell > a").click()
        frames, status = page.locator(".flame-frames button"), page.locator(".flame-status")
        expect(frames).to_have_count(7)
        expect(frames.filter(has_text=MARKUP)).to_have_count(1)
        page.get_by_label("Search the functions").fill("READ")
        expect(status).to_contain_text("0 µs per operation in engine=aria, 800 µs")
        frames.first.focus()
        for key in ("ArrowDown", "ArrowDown", "ArrowDown", "ArrowLeft", "Enter"):
            page.keyboard.press(key)
        expect(frames).to_have_text(["▲ all", "▲ db", "▲ main", "▲ pread", "▲ vfs_read"])
        page.get_by_label("Search the functions").fill("")
        page.get_by_role("button", name="Zoom out").click()
        expect(frames).to_have_count(7)
        if address == comparison.url:
            assert_accessible(page)
