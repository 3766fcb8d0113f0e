"""Several results of the spool in one request."""

import json
from base64 import b64decode
from threading import Barrier

import pytest

from benchdash_agent.config import Config
from benchdash_agent.delivery import Uploader
from benchdash_agent.server import Server
from benchdash_agent.spool import Spool
from tests.support.agent import ACCEPTED, BROKEN_REPLIES, NO_ROUTE, ScriptedServer
from tests.support.samples import SYSBENCH, meta, snapshot


def enqueue(spool, contents, project="lab", **sent):
    for content in contents:
        with spool.create(project, sent, {"file": content}, finished=True):
            pass


def flushed(spool, server):
    return Uploader(spool, Server(Config(server.url, "lab", "token", spool.path, ""))).flush()


def takes_all(path, body):
    receipt = {"status": 201, "receipt": {"files": [], **ACCEPTED[2]}}
    return 200, {}, {"results": [receipt] * len(json.loads(body)["uploads"])}


def test_a_real_server_stores_a_spool_in_order_and_the_bad_one_is_set_aside(agent, stored, site):
    spool, host = Spool(agent.spool), json.dumps(snapshot()).encode()
    for number in range(12):
        sent = meta(
            f"{stored.experiment}-{number}", experiment=stored.experiment, repetition=number
        )
        parts = {"file": b"No tool prints this." if number == 5 else SYSBENCH.encode()}
        query = [("label", "disk=a&b é")]
        with spool.create("agents", sent, {**parts, "snapshot": host}, finished=True, query=query):
            pass
    before = site.server.log.read_text().count("/uploads/")

    assert Uploader(spool, Server(Config(site.url, "agents", stored.token, spool.path, ""))).flush()

    runs = stored.runs()
    assert [run["repetition"] for run in runs] == [0, 1, 2, 3, 4, 6, 7, 8, 9, 10, 11]
    assert {(run["dimensions"]["disk"], run["dimensions"]["host"]) for run in runs} == {
        ("a&b é", "db1")
    }
    (refused,) = spool.entries(spool.refused)
    assert refused.read()["meta"]["repetition"] == 5
    assert site.server.log.read_text().count("/uploads/") - before == 3


def test_a_group_has_one_project_and_is_bounded_in_count_and_bytes(tmp_path):
    spool = Spool(tmp_path)
    enqueue(spool, [b"small %d" % number for number in range(104)])
    enqueue(spool, [bytes([number]) * 250_000 for number in range(4)], "other")
    enqueue(spool, [b"large" * 200_000], "other")

    with ScriptedServer(ACCEPTED, group=takes_all) as server:
        assert flushed(spool, server)

    assert [len(json.loads(body)["uploads"]) for body in server.groups] == [100, 3, 2, 2]
    assert max(map(len, server.groups)) < 1_000_000
    assert len(server.requests) == 2 and not spool.entries()


@pytest.mark.parametrize(
    "reply",
    [
        NO_ROUTE,
        ACCEPTED,
        (413, {}, b"<html>"),
        (500, {}, b""),
        (200, {}, {"results": []}),
        (200, {}, {"results": [{"status": 201}, {"receipt": {"id": None}}, {}]}),
        BROKEN_REPLIES["cut before its length"],
    ],
)
def test_what_a_group_does_not_deliver_is_sent_alone_in_order(tmp_path, reply):
    spool, contents = Spool(tmp_path), [b"result %d" % number for number in range(4)]
    enqueue(spool, contents)

    with ScriptedServer(ACCEPTED, group=reply) as server:
        assert flushed(spool, server)

    assert [body.split(b"\r\n")[-3] for _, body in server.requests] == contents
    assert len(server.groups) == 1


def test_a_pause_that_a_group_is_asked_for_holds_for_all(tmp_path):
    spool = Spool(tmp_path)
    enqueue(spool, [b"result %d" % number for number in range(4)])

    with ScriptedServer(ACCEPTED, group=(429, {"Retry-After": "60"}, b"")) as server:
        assert not flushed(spool, server)

    assert (len(server.requests), len(server.groups), len(spool.entries())) == (1, 1, 3)


def test_groups_of_timed_runs_overlap_and_one_that_fails_loses_none(tmp_path):
    spool, contents = Spool(tmp_path), [b"%d" % number * 250_000 for number in range(7)]
    enqueue(spool, contents, started_at="2026-01-01T00:00:00Z")
    all_under_way, taken = Barrier(3), []

    def fails_the_second(path, body):
        all_under_way.wait(30)
        files = [one for one in map(b64decode, json.loads(body)["contents"]) if one in contents]
        if contents[3] in files:
            return 500, {}, b""
        taken.extend(files)
        return takes_all(path, body)

    with ScriptedServer(ACCEPTED, group=fails_the_second) as server:
        assert flushed(spool, server)

    alone = [body.split(b"\r\n")[-3] for _, body in server.requests]
    assert [contents.index(one) for one in alone] == [0, 3, 4]
    assert sorted(map(contents.index, taken)) == [1, 2, 5, 6]
    assert not spool.entries()
