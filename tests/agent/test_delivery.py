"""One entry that cannot be delivered, and replies that are no acknowledgement."""

import json

import pytest

from benchdash_agent import cli
from benchdash_agent.config import Config
from benchdash_agent.delivery import Uploader
from benchdash_agent.gate.queries import GateQueries
from benchdash_agent.messages import AgentError
from benchdash_agent.server import Server, Unavailable
from benchdash_agent.spool import Spool
from tests.support.agent import ACCEPTED, BROKEN_REPLIES, ODD_RETRY_AFTERS, ScriptedServer

EMPTY = (400, {}, {"code": "empty", "message": "The file is empty."})
LONG_LABELS = {f"note{number}": str(number) * 990 for number in range(9)}


@pytest.fixture
def spool(tmp_path):
    return Spool(tmp_path / "spool")


def enqueue(spool, *contents, query=()):
    for content in contents:
        with spool.create("lab", {}, {"file": content}, finished=True, query=query):
            pass


def uploader(spool, server, timeout=30):
    return Uploader(spool, Server(Config(server.url, "lab", "token", spool.path, ""), timeout))


def held(spool, folder=None):
    return [entry.part("file").read_bytes() for entry in spool.entries(folder)]


def failing_on_poison(reply):
    return ScriptedServer(lambda _, body: reply if b"poison" in body else ACCEPTED, check=EMPTY)


@pytest.mark.parametrize("status", [400, 401, 403, 404, 413, 414, 431])
def test_what_a_proxy_refuses_is_set_aside_and_the_rest_is_sent(spool, status):
    enqueue(spool, *[b"poison"] * 5, b"good")
    with failing_on_poison((status, {}, b"<html>No</html>")) as server:
        sender = uploader(spool, server)
        assert sender.flush()

    assert (sender.sent, held(spool, spool.refused)) == (1, [b"poison"] * 5)
    assert f"HTTP {status}" in spool.entries(spool.refused)[0].reason()


@pytest.mark.parametrize(
    "reply",
    [
        *((status, {}, b"") for status in (302, 408, 500, 502, 503, 504)),
        (400, {}, {"code": "cut-off", "message": "Send it again."}),
        BROKEN_REPLIES["nothing"],
        BROKEN_REPLIES["a proxy's page"],
    ],
)
def test_what_fails_alone_waits_and_the_rest_is_sent(spool, reply):
    enqueue(spool, *[b"poison"] * 5, b"good")
    with failing_on_poison(reply) as server:
        assert not uploader(spool, server).flush()
    assert held(spool) == [b"poison"] * 5

    with ScriptedServer(ACCEPTED) as mended:
        assert uploader(spool, mended).flush()
    assert len(mended.requests) == 5


@pytest.mark.parametrize("status", [429, 503])
def test_an_entry_that_is_always_told_to_wait_is_passed_the_second_time(spool, status):
    enqueue(spool, b"poison", b"good")
    with failing_on_poison((status, {"Retry-After": 900}, b"")) as server:
        uploader(spool, server).flush(retries=4)
        assert (len(server.requests), server.checks) == (1, [])
        uploader(spool, server).flush(retries=4)

    assert held(spool) == [b"poison"]


def test_entries_that_failed_alone_go_last_take_turns_and_are_left_out_between_runs(spool):
    enqueue(spool, *(b"poison%d" % number for number in range(5)))
    with failing_on_poison((500, {}, b"")) as server:
        uploader(spool, server).flush()
        server.requests.clear()
        uploader(spool, server).send_unless_backing_off()
        enqueue(spool, b"good")
        uploader(spool, server).flush()
        uploader(spool, server).flush()

    sent = [body.split(b"\r\n")[-3] for _, body in server.requests]
    assert sent == [b"good", *(b"poison%d" % number for number in (0, 1, 2, 3, 4, 0))]


@pytest.mark.parametrize(
    ("reply", "checks"),
    [
        ((401, {}, {"code": "bad-token", "message": "No."}), 0),
        ((429, {}, b""), 0),
        ((403, {}, {"code": "forbidden", "message": "No."}), 1),
        ((400, {}, {"code": 400, "message": "A gateway's."}), 1),
        *(((status, {}, b""), 1) for status in (403, 500, 502, 503)),
    ],
)
def test_a_server_that_takes_nothing_gets_one_upload_and_the_order_is_kept(spool, reply, checks):
    contents = [b"result %d" % number for number in range(5)]
    enqueue(spool, *contents)
    with ScriptedServer(reply, ACCEPTED) as server:
        assert not uploader(spool, server).flush()
        assert (len(server.requests), len(server.checks), held(spool)) == (1, checks, contents)
        assert uploader(spool, server).flush()

    assert [body.split(b"\r\n")[-3] for _, body in server.requests[1:]] == contents


def test_a_correction_of_an_unknown_upload_does_not_hold_up_the_rest(agent, stored):
    agent.file("a.csv", "workload,qps\nread,1\n")
    agent("push", "a.csv", "--replaces", "0" * 26, status=1, BENCHDASH_TOKEN="")
    agent("push", "a.csv", "--experiment", stored.experiment, status=1)

    assert (len(stored.runs()), agent.queued()) == (1, [])
    assert len(json.loads(agent("status", "--json").stdout)["refused"]) == 1


def test_labels_too_long_for_an_address_are_delivered_once(agent, stored):
    agent.file("a.csv", "workload,qps\nread,1\n")
    labels = [f"--label={key}={value}" for key, value in LONG_LABELS.items()]
    push = ["push", "a.csv", "--experiment", stored.experiment, *labels]

    agent(*push)
    assert "1 already there" in agent(*push).stderr

    [run] = stored.runs()
    assert LONG_LABELS.items() <= run["dimensions"].items()


def test_labels_go_in_the_body_when_a_proxy_finds_the_address_too_long(spool):
    enqueue(spool, b"result", query=[("label", "disk=a=b"), ("tables", "1")])
    with ScriptedServer((414, {}, b""), ACCEPTED) as server:
        assert uploader(spool, server).flush()

    path, body = server.requests[1]
    assert path.endswith("/uploads/?tables=1") and b'"labels": {"disk": "a=b"}' in body


NO_RECEIPTS = {
    **BROKEN_REPLIES,
    "a dry run's receipt": (200, {}, {**ACCEPTED[2], "id": None}),
    "a mangled receipt": (200, {}, {**ACCEPTED[2], "files": 5}),
}


@pytest.mark.parametrize("name", NO_RECEIPTS)
def test_only_a_whole_receipt_removes_an_entry(spool, name):
    enqueue(spool, b"result")
    with ScriptedServer(NO_RECEIPTS[name], check=EMPTY) as server:
        assert not uploader(spool, server, timeout=0.1).flush()

    assert held(spool) == [b"result"]


def test_a_reply_that_drips_is_given_up_long_before_the_timeout(spool, monkeypatch):
    monkeypatch.setattr("benchdash_agent.server.BEGUN_REPLY_S", 0.05)
    enqueue(spool, b"result")
    with ScriptedServer(BROKEN_REPLIES["dripping body"]) as server:
        uploader(spool, server, timeout=600).flush()

    assert "took too long" in spool.entries()[0].reason()


@pytest.mark.parametrize("name", BROKEN_REPLIES)
def test_the_gate_takes_a_broken_reply_for_no_comparison_grid_or_list(spool, name):
    with ScriptedServer(BROKEN_REPLIES[name]) as server:
        queries = GateQueries(Config(server.url, "lab", "token", spool.path, ""), 0.05)
        for ask, argument in [
            (queries.compare, {}),
            (queries.grid, {"id": "u"}),
            (queries.has_runs, []),
        ]:
            with pytest.raises(AgentError):
                ask(argument)


def test_an_odd_retry_after_is_a_pause_of_at_most_an_hour(spool):
    with ScriptedServer(*((503, {"Retry-After": v}, b"") for v in ODD_RETRY_AFTERS)) as server:
        pauses = []
        for _ in ODD_RETRY_AFTERS:
            with pytest.raises(Unavailable) as raised:
                uploader(spool, server).server.get("projects/", dict)
            pauses.append(raised.value.retry_after)

    assert pauses == [0, 3600, 0, 0, 0, 0, 3600, 0, 0, 0, 0]


def test_status_shows_why_an_entry_waits_as_plain_text(spool, capsys, tmp_path):
    enqueue(spool, b"result")
    with ScriptedServer((500, {}, {"code": "broken", "message": "\x1b[2J\ud800!"})) as server:
        uploader(spool, server).flush()
    (tmp_path / "conf").touch()

    assert cli.main(["status", f"--spool={spool.path}", f"--config={tmp_path}/conf"]) == 0
    assert "    ?[2J?!\n" in capsys.readouterr().out
