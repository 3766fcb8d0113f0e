import json
import shutil
import ssl
import subprocess

import pytest

from benchdash_agent import delivery
from benchdash_agent.config import Config
from benchdash_agent.server import Server
from benchdash_agent.spool import Spool
from tests.support.agent import ACCEPTED, ScriptedServer
from tests.support.processes import program
from tests.support.shared import FIXTURES

NO_TOKEN = (401, {}, {"code": "bad-token", "message": "That token is not known."})


def enqueue(agent, count=1, project="lab", content=b"result"):
    spool = Spool(agent.spool)
    for number in range(count):
        with spool.create(project, {}, {"file": content + b" %d." % number}, finished=True):
            pass
    return spool


def test_a_spool_written_by_the_first_release_on_another_machine_is_sent(agent, stored):
    shutil.copytree(FIXTURES / "agent" / "spool-1", agent.spool)
    stored.experiment = "first-release"

    agent("flush")

    found = {(run["status"], run["dimensions"].get("disk")) for run in stored.runs()}
    assert found == {("ok", "nvme"), ("incomplete", "nvme"), ("ok", "sata")}
    assert not agent.queued()


def test_pauses_double_and_are_never_shorter_than_the_server_asks(agent, monkeypatch):
    now, pauses = [1000.0], []

    class Clock:
        monotonic = staticmethod(lambda: now[0])

        @staticmethod
        def sleep(seconds):
            pauses.append(seconds)
            now[0] += seconds

    monkeypatch.setattr(delivery, "time", Clock)
    busy = (429, {"Retry-After": "45"}, {"code": "throttled", "message": "Later."})
    with ScriptedServer((503, {}, b""), (502, {}, b"<html>"), busy, ACCEPTED) as server:
        config = Config(server.url, "lab", "token", agent.spool, "")
        assert delivery.Uploader(enqueue(agent, 2), Server(config)).flush(retries=4)

    assert pauses == [0.5, 1.0, 45.0]
    assert len(server.requests) == 5


def test_agents_that_flush_together_send_each_result_once(agent):
    enqueue(agent, 40)
    with ScriptedServer(ACCEPTED) as server:
        agent.aim_at(server.url)
        flushes = [agent.start("flush") for _ in range(3)]
        assert [flush.wait() for flush in flushes] == [0, 0, 0]

    sent = [body for _, body in server.requests]
    assert [sum(b"result %d." % number in body for body in sent) for number in range(40)] == [
        1
    ] * 40


def test_what_is_refused_is_kept_with_its_reason_and_can_be_sent_again(agent):
    enqueue(agent, 2)
    refusal = (400, {}, {"code": "unrecognised", "message": "No tool prints this."})
    with ScriptedServer(refusal, ACCEPTED) as server:
        agent.aim_at(server.url)
        agent("flush", status=1)
        status = json.loads(agent("status", "--json").stdout)
        assert [item["reason"] for item in status["refused"]] == ["No tool prints this."]
        assert status["waiting"] == []

        agent("flush", "--refused")

    assert b"result 0." in server.requests[-1][1]
    assert not list(agent.spool.glob("refused/*"))


@pytest.mark.parametrize(
    ("reply", "explanation"),
    [
        (NO_TOKEN, "That token is not known."),
        ((200, {}, b"<html>Sign in to the network</html>"), "check BENCHDASH_URL"),
        ((200, {}, {"status": "ok"}), "did not answer as benchdash does"),
        ((400, {}, b"Bad Request"), "check BENCHDASH_URL"),
        ((302, {"Location": "/elsewhere"}, b""), "redirects to /elsewhere"),
    ],
)
def test_a_wrong_token_or_address_keeps_everything_queued(agent, reply, explanation):
    enqueue(agent, 2)
    with ScriptedServer(reply) as server:
        agent.aim_at(server.url)
        assert explanation in agent("flush", status=1).stderr

    assert len(agent.queued()) == 2
    assert len(server.requests) == 1


def test_a_token_that_is_turned_down_before_a_large_body_is_read_is_still_named(agent):
    enqueue(agent, content=b"x" * 20_000_000)
    with ScriptedServer(NO_TOKEN, reads_body=False) as server:
        agent.aim_at(server.url)
        assert "That token is not known." in agent("flush", status=1).stderr


def test_one_result_that_breaks_the_server_does_not_hold_up_the_rest(agent):
    enqueue(agent, 3)
    with ScriptedServer((500, {}, b""), ACCEPTED, check=ACCEPTED) as server:
        agent.aim_at(server.url)
        agent("flush", "--retries", "0", status=1)

    assert [entry.parts["file"] for entry in agent.queued()] == [b"result 0."]


def test_entries_that_cannot_be_read_are_left_alone(agent):
    damaged, later, _ = (entry.path / "entry.json" for entry in enqueue(agent, 3).entries())
    damaged.write_text("{")
    later.write_text('{"format": 2}')
    with ScriptedServer(ACCEPTED) as server:
        agent.aim_at(server.url)
        done = agent("flush", status=1)

    assert "is damaged" in done.stderr and "a later agent" in done.stderr
    assert len(server.requests) == 1
    waiting = json.loads(agent("status", "--json").stdout)["waiting"]
    assert [item["state"] for item in waiting] == ["unreadable"] * 2


def test_a_result_goes_to_the_project_it_was_made_for_unless_retargeted(agent):
    enqueue(agent, project="labb")
    with ScriptedServer((404, {}, {"code": "not-found", "message": "No."}), ACCEPTED) as server:
        agent.aim_at(server.url, "lab")
        assert "flush --retarget" in agent("flush", status=1).stderr
        agent("flush", "--retarget")

    assert [path.split("/")[4] for path, _ in server.requests] == ["labb", "lab"]


def test_https_is_verified_and_a_private_ca_can_be_trusted(agent):
    key, certificate = agent.folder / "key.pem", agent.folder / "ca.pem"
    subprocess.run(
        [
            program("openssl", "openssl"), "req", "-x509", "-nodes", "-newkey", "ec", "-pkeyopt",
            "ec_paramgen_curve:prime256v1", "-subj", "/CN=lab", "-addext",
            "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate,
        ],
        check=True,
        capture_output=True,
    )  # fmt: skip
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    enqueue(agent)
    with ScriptedServer(ACCEPTED, tls=tls) as server:
        agent.aim_at(server.url)
        assert "--ca-file" in agent("flush", status=1).stderr
        assert server.requests == []
        agent("flush", "--ca-file", certificate)

    assert not agent.queued()


def test_a_config_file_may_be_saved_by_windows_or_written_for_a_shell(agent):
    enqueue(agent, project="")
    with ScriptedServer(ACCEPTED) as server:
        text = f'[agent]\nurl = {server.url}/api/v1/ # lab\nexport BENCHDASH_TOKEN="t"\nproject: x'
        (agent.folder / "agent.conf").write_text(text, "utf-8-sig", newline="\r\n")
        agent("flush", BENCHDASH_PROJECT="lab")

    assert server.requests[0][0] == "/api/v1/projects/lab/uploads/"
