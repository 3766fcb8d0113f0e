"""--db-host, against a throw-away sshd on loopback."""

import json
import os
import shlex
import socket
import subprocess
from pathlib import Path

import pytest

from benchdash_agent.capture import snapshot
from benchdash_agent.capture.machines import LocalMachine, MachineError, RemoteMachine
from tests.support.processes import Process, free_port, program


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture(scope="module")
def ssh(tmp_path_factory):
    """The command that reaches the test's sshd, using nothing from ~/.ssh."""
    sshd, client = program("sshd", "openssh-server"), program("ssh", "openssh-client")
    folder, port = tmp_path_factory.mktemp("sshd"), free_port()
    for key in ("host", "user"):
        subprocess.run(
            ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key], check=True
        )
    (folder / "known").write_text(f"[127.0.0.1]:{port} {(folder / 'host.pub').read_text()}")
    (folder / "sshd_config").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {folder}/host\nPidFile none\nStrictModes no\n"
        f"AuthorizedKeysFile {folder}/user.pub\nPasswordAuthentication no\nUsePAM no\n"
        f"PermitUserRC no\nSetEnv HOME={folder}\nForceCommand echo Welcome; exec sh\n"
    )
    if os.geteuid() == 0:
        # Debian's service makes this directory, without which sshd refuses to run as root.
        Path("/run/sshd").mkdir(mode=0o755, exist_ok=True)
    options = [
        f"UserKnownHostsFile={folder}/known",
        "IdentitiesOnly=yes",
        "IdentityAgent=none",
        "KexAlgorithms=curve25519-sha256",
    ]
    with Process(
        [sshd, "-D", "-e", "-f", folder / "sshd_config"], folder / "log", lambda: listens(port)
    ):
        yield [
            client,
            "-F",
            "/dev/null",
            "-p",
            str(port),
            "-i",
            f"{folder}/user",
            *(f"-o{o}" for o in options),
        ]


def test_a_machine_reads_the_same_over_ssh_as_from_within(ssh):
    remote = RemoteMachine("127.0.0.1", ssh)
    try:
        far, near = snapshot.take(remote), snapshot.take(LocalMachine())
        with pytest.raises(MachineError, match="it's gone"):
            remote.run('echo "it\'s gone" >&2; exit 3')
        with pytest.raises(MachineError, match="Cannot reach"):
            remote.run("kill $$")
        assert remote.run("printf 'no newline'") == "no newline"
    finally:
        remote.close()

    for restless in ("/proc/meminfo", "/proc/cpuinfo", "/proc/stat"):
        assert len(far["files"].pop(restless)) > 0 < len(near["files"].pop(restless))
    assert (far["files"], far["uname"]) == (near["files"], near["uname"])


@pytest.mark.slow
def test_a_database_is_profiled_over_ssh(agent, ssh, mariadb):
    program("perf", "linux-perf")
    agent.program("perf", "echo 'perf must run on the far side'; exit 1")
    client = [mariadb.client, "--no-defaults", "-S", mariadb.socket, "-uroot", "-e"]
    options = ["--db-host", "127.0.0.1", "--ssh", shlex.join(ssh), "--time", "--profile"]

    agent("run", *options, "--", *client, "DO BENCHMARK(200000, MD5('a'))")

    stacks = agent.queued()[1].parts["profile"].decode()
    assert "mariadbd;" in stacks and "Item_func_benchmark::val_int" in stacks


def test_the_database_and_its_machine_are_captured_over_ssh(agent, ssh, mariadb, quick_sysbench):
    url = f"mysql://sbtest:{mariadb.password}@/?socket={mariadb.socket}"
    options = ["--db-host", "127.0.0.1", "--ssh", shlex.join(ssh), "--db", url]
    agent.program("mariadb", "echo 'the client must run on the far side'; exit 1")

    agent("run", *options, "--", "sysbench", "cpu", "run")

    [entry] = agent.queued()
    assert entry.parts.keys() == {"file", "snapshot", "client_snapshot", "db", "samples"}
    database = json.loads(entry.parts["db"])
    assert "libc.so.6" in database["process"]["libraries"]
    assert database["storage"]["filesystem"]
    assert len(json.loads(entry.parts["samples"])["samples"]) >= 2
    assert mariadb.password.encode() not in agent.spooled_bytes()


def test_a_host_that_cannot_be_reached_stops_the_sweep_before_it_starts(agent, ssh):
    closed = shlex.join([*ssh[:3], "-p", str(free_port()), *ssh[5:]])

    done = agent("run", "--db-host", "127.0.0.1", "--ssh", closed, "--", "true", status=2)

    assert "Connection refused" in done.stderr
    assert not agent.queued()
