"""The client against servers and proxies that answer badly."""

import gzip

import pytest

from benchdash_client import BenchdashError, Client, Comparison, connection
from benchdash_client.server import Server
from tests.support.agent import BROKEN_REPLIES, ODD_RETRY_AFTERS, Raw, ScriptedServer

FILE = b'HTTP/1.1 200 OK\r\nContent-Disposition: attachment; filename="a.csv"\r\n'
DOCUMENT = {
    "id": "c", "url": "", "finding": "", "spec": {}, "variants": [{"variant": {}}], "warnings": [],
    "outdated": False,
}  # fmt: skip


@pytest.fixture(autouse=True)
def small_limit(monkeypatch):
    monkeypatch.setattr("benchdash_client.connection.LONGEST_REPLY", 1 << 20)


def client_of(server, timeout=0.05, retries=0):
    return Client(server.url, "token", "lab", timeout=timeout, retries=retries, progress=False)


def comparison_of(server, timeout=0.05):
    config = connection.load(server.url, "token", "lab", None)
    return Comparison(Server(config, timeout=timeout, retries=0, progress=False), DOCUMENT)


@pytest.mark.parametrize("name", BROKEN_REPLIES)
def test_a_broken_reply_is_an_error_of_the_clients_own(name):
    with ScriptedServer(BROKEN_REPLIES[name]) as server, client_of(server) as client:
        comparison = comparison_of(server)
        for ask in (
            client.runs,
            lambda: client.upload(b"result"),
            lambda: client.compare("build"),
            lambda: comparison.export("html"),
        ):
            with pytest.raises(BenchdashError) as raised:
                ask()
            assert raised.value.code in ("unreachable", "bad-reply")


@pytest.mark.parametrize(
    "rest",
    [
        b"Content-Length: 99\r\n\r\na,b\n",
        b"Transfer-Encoding: chunked\r\n\r\n4\r\na,b\n\r\n",
        b"\r\na,b\n",
    ],
)
def test_an_export_that_is_cut_short_leaves_the_saved_file_as_it_was(tmp_path, rest):
    file = tmp_path / "grid.csv"
    whole = Raw(FILE + b"Content-Length: 8\r\n\r\na,b\n1,2\n")
    with ScriptedServer(whole, Raw(FILE + rest)) as server:
        comparison_of(server, 30).save(file)
        with pytest.raises(BenchdashError):
            comparison_of(server, 30).save(file)

    assert file.read_text() == "a,b\n1,2\n"


def test_a_reply_is_limited_by_its_unpacked_size():
    packed = (200, {"Content-Encoding": "gzip"}, gzip.compress(b" " * (2 << 20) + b"{}"))
    with ScriptedServer(packed) as server, pytest.raises(BenchdashError, match="longer than 1 MiB"):
        client_of(server, 30).projects()


def test_a_reply_that_drips_is_not_asked_for_again():
    with ScriptedServer(BROKEN_REPLIES["dripping body"]) as server:
        with pytest.raises(BenchdashError, match="greater timeout="):
            client_of(server, 0.3, retries=5).projects()
        assert len(server.requests) == 1


def test_an_odd_retry_after_leaves_the_servers_own_error():
    busy = {"code": "busy", "message": "Later."}
    with ScriptedServer(*((503, {"Retry-After": v}, busy) for v in ODD_RETRY_AFTERS)) as server:
        for _ in ODD_RETRY_AFTERS:
            with pytest.raises(BenchdashError, match="Later"):
                client_of(server, 30).projects()


def test_pages_that_repeat_end_in_an_error():
    page = (200, {}, {"results": [], "next": "http://site/?cursor=1"})
    with ScriptedServer(page) as server, pytest.raises(BenchdashError, match="do not advance"):
        client_of(server, 30).uploads()


@pytest.mark.parametrize("first", [BROKEN_REPLIES["cut before its length"], (502, {}, b"")])
def test_after_an_uncertain_outcome_only_a_repeatable_request_is_sent_again(first):
    empty = (200, {}, {"results": []})
    with ScriptedServer(first, empty) as server:
        assert client_of(server, 30, retries=1).projects().empty
        assert len(server.requests) == 2
    with ScriptedServer(first, empty) as server:
        with pytest.raises(BenchdashError):
            client_of(server, 30, retries=1).compare("build")
        assert len(server.requests) == 1


def test_a_retry_after_of_more_than_a_minute_is_not_waited_for():
    with ScriptedServer(
        (503, {"Retry-After": 61}, {"code": "busy", "message": "Later."})
    ) as server:
        with pytest.raises(BenchdashError, match="Later"):
            client_of(server, 30, retries=5).projects()
        assert len(server.requests) == 1
