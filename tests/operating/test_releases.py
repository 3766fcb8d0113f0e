"""What each release stored opens whole in this one."""

import gzip
import json

import pytest
import requests
from packaging.version import Version

from benchdash import __version__
from tests.support.experiments import PTI, agent_runs
from tests.support.pages import Lab
from tests.support.releases import RELEASES, as_far_as, replies_of
from tests.support.site import Site, fetch

each_release = pytest.mark.parametrize("release", sorted(RELEASES.iterdir()), ids=lambda f: f.name)


def assert_whole(site, release):
    expected = json.loads(gzip.decompress((release / "expected.json.gz").read_bytes()))
    lab, replies = Lab(site, "lab", expected["token"]), expected["replies"]
    assert as_far_as(replies, replies_of(site, lab.token, replies)) == replies

    [comparison] = [reply for reply in replies.values() if "cells" in reply]
    for page in ("", "/cells/0/", "/charts/means.json"):
        assert fetch(site.url + comparison["url"] + page).status == 200
    assert lab.upload(PTI)["run_count"] == lab.upload_form(**next(agent_runs()))["run_count"] == 0
    assert lab.upload("threads,qps\n3,5\n")["run_count"] == 1

    browser = requests.Session()
    form = {"username": "owner", "password": "a long enough phrase", "next": "/p/lab/settings/"}
    form["csrfmiddlewaretoken"] = browser.get(f"{site.url}/sign-in/").cookies["csrftoken"]
    assert "Delete this project" in browser.post(f"{site.url}/sign-in/", form).text


def test_a_release_has_left_its_fixture_and_a_development_version_has_not():
    version = Version(__version__)

    assert (RELEASES / version.base_version / "backup.zip").exists() != version.is_devrelease


@each_release
def test_its_database_opens(release, tmp_path):
    (tmp_path / "data").mkdir()
    database = gzip.decompress((release / "benchdash.sqlite3.gz").read_bytes())
    (tmp_path / "data" / "benchdash.sqlite3").write_bytes(database)

    with Site(tmp_path) as site:
        assert_whole(site, release)


@each_release
def test_its_backup_moves_to_postgresql_and_back(release, postgresql, tmp_path):
    (tmp_path / "back").mkdir()
    moved, back = Site(tmp_path, DATABASE_URL=postgresql.new_database()), Site(tmp_path / "back")
    moved.run("restore", release / "backup.zip")
    moved.run("backup", tmp_path / "again.zip")
    back.run("restore", tmp_path / "again.zip")

    for site in (moved, back):
        with site:
            assert_whole(site, release)
