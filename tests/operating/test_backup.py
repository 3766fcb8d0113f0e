"""`benchdash backup` and `restore`, as commands."""

import json
import subprocess
import zipfile

import pytest
from django.core.management import CommandError, call_command

from tests.support.installations import ROWS, Uploaders, stored
from tests.support.releases import RELEASES
from tests.support.site import Site

BACKUP = RELEASES / "0.1.0" / "backup.zip"


def refusal(site, *arguments):
    done = subprocess.run([*site.command, *arguments], env=site.env, capture_output=True, text=True)
    assert done.returncode == 1 and "Traceback" not in done.stderr, done.stderr
    return done.stderr


def altered(path, member, change):
    with zipfile.ZipFile(BACKUP) as whole, zipfile.ZipFile(path, "w") as copy:
        for name in whole.namelist():
            copy.writestr(name, change(whole.read(name)) if name == member else whole.read(name))
    return path


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_a_backup_made_during_uploads_holds_one_moment(database, request, tmp_path):
    variables = {}
    if database == "postgresql":
        variables["DATABASE_URL"] = request.getfixturevalue("postgresql").new_database()
    (tmp_path / "copy").mkdir()
    copy, archive = Site(tmp_path / "copy"), tmp_path / "backup.zip"
    with Site(tmp_path, **variables) as site:
        site.secret = copy.secret = site.token("lab")
        with Uploaders(site) as clients:
            clients.wait_for_more()
            before = clients.acknowledged
            site.run("backup", archive)

    copy.run("restore", archive)

    with copy:
        runs = stored(copy)
        uploads = copy.api("projects/lab/uploads/?limit=1000", copy.secret).json()["results"]
    assert before <= runs.keys() and set(runs.values()) == {ROWS}
    assert len(uploads) == min(len(runs), 1000)
    assert archive.stat().st_mode & 0o077 == 0


def test_nothing_is_overwritten(tmp_path):
    site = Site(tmp_path)
    site.token("mine")
    (existing := tmp_path / "old.zip").write_text("an earlier backup")

    assert "is not empty" in refusal(site, "restore", BACKUP)
    assert "--force" in refusal(site, "backup", existing)
    assert existing.read_text() == "an earlier backup"


def test_an_archive_that_cannot_be_restored_says_why_and_leaves_room_for_one_that_can(tmp_path):
    def later(content):
        return json.dumps({**json.loads(content), "format": 2, "version": "9.0"})

    (cut := tmp_path / "cut.zip").write_bytes(BACKUP.read_bytes()[:-100])
    uploads = "tables/runs_upload.jsonl"
    unreadable = {
        cut: "cut short",
        altered(
            tmp_path / "short.zip", uploads, lambda rows: rows.partition(b"\n")[2]
        ): "rows and not",
        altered(tmp_path / "later.zip", "manifest.json", later): "a later benchdash, 9.0",
    }
    site = Site(tmp_path)

    # In this process the database is blocked, so these are refused before it is touched.
    for archive, cause in unreadable.items():
        with pytest.raises(CommandError, match=cause):
            call_command("restore", str(archive))
    orphans = altered(tmp_path / "ids.zip", uploads, lambda rows: rows.replace(b"[1,", b"[99,", 1))
    assert "refuses" in refusal(site, "restore", orphans)
    assert site.run("restore", BACKUP).startswith("Restored 1 project, 1 account, 6 uploads")
