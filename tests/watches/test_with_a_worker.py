"""A regression on its way to people, through a real worker, mail server and webhook."""

import json
import sqlite3
from contextlib import closing

import psycopg
import pytest
from redis import Redis

from benchdash_client import Client
from tests.notification.receivers import mail_server, webhook
from tests.support import services
from tests.support.nightlies import build, nightlies
from tests.support.processes import wait_until
from tests.support.site import Site, fetch


@pytest.mark.slow
def test_one_regression_is_one_message_though_redis_is_wiped_and_a_channel_is_down(
    tmp_path, postgresql
):
    def send(runs):
        assert site.api("projects/lab/uploads/", secret, json.dumps(runs).encode()).status == 201

    def has_failed():
        with psycopg.connect(variables["DATABASE_URL"]) as database:
            return database.execute("SELECT 1 FROM runs_message WHERE failures > 0").fetchone()

    def history_shows_it():
        """The page leaves the work to a worker, however long that takes."""
        page = fetch(f"{site.url}/p/lab/history/?over=build")
        assert page.status == 200
        return b"build 14: 4 of 4 cells fell, by about 10%" in page.body

    with services.Redis() as redis, webhook() as hook, mail_server() as mail:
        variables = {"DATABASE_URL": postgresql.new_database(), "REDIS_URL": redis.url}
        with Site(tmp_path, BENCHDASH_RECOVER_SECONDS="2", **variables) as site:
            client = Client(site.url, secret := site.token("lab"), "lab")
            site.run("channel", "add", "hook", hook.url)
            site.run("channel", "add", "mail", mail.url)
            send(nightlies(range(14)))
            assert client.create_watch("nightly", over="build", channels=["hook", "mail"])[
                "pending"
            ]
            send(nightlies([14, 15], level=0.9))
            Redis.from_url(redis.url).flushall()
            hook.status = 500
            worker = site.worker()
            try:
                worker.start()
                wait_until(lambda: mail.received, "the mail")
                wait_until(has_failed, "the webhook to fail")
                hook.status = 200
                wait_until(lambda: hook.received, "the webhook")
                send(build(16, level=0.9))
                wait_until(lambda: not client.watch("nightly")["pending"], "the judging")
                [url] = client.alerts()["url"]
                assert client.triage(url, "expected", note="ours")["state"] == "confirmed"
                assert list(client.watches()["last_build"]) == ["16"]
                site.api("projects/lab/", secret, {"public": True}, "PATCH")
                wait_until(history_shows_it, "the history")
                site.run("backup", tmp_path / "backup.zip")
                client.delete_watch("nightly")
                assert client.alerts().empty
            finally:
                worker.stop()
                client.close()

    [posted], [mailed] = hook.received, mail.received
    assert "build 14: qps fell in 4 of 4 cells" in posted["title"] and url in posted["message"]
    assert url in mailed.get_content()

    (tmp_path / "copy").mkdir()
    Site(tmp_path / "copy").run("restore", tmp_path / "backup.zip")
    with closing(sqlite3.connect(tmp_path / "copy" / "data" / "benchdash.sqlite3")) as copy:
        joined = "runs_alert JOIN runs_watch ON watch_id = runs_watch.id"
        rows = copy.execute(f"SELECT name, triage, note FROM {joined}").fetchall()
        assert rows == [("nightly", "expected", "ours")]
        assert copy.execute("SELECT state FROM runs_message").fetchall() == [("sent",)] * 2
