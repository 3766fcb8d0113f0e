"""Real programs, started on loopback for a test and stopped after it."""

import os
import pwd
import shutil
import signal
import socket
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import pytest

_ALSO_SEARCH = ["/usr/sbin", *sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")))[::-1]]


def program(name, package):
    """The path of a program; skips the test, naming the Debian package, where it is missing."""
    found = shutil.which(name, path=os.pathsep.join([os.environ["PATH"], *_ALSO_SEARCH]))
    if not found:
        pytest.skip(f"{name} is missing: install the package {package}")
    return found


def chromium():
    """The headless shell, where there is one, opens a page with a quarter of the CPU time."""
    return shutil.which("chromium-headless-shell") or program("chromium", "chromium")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, what, seconds=90):
    """The first true value of `condition`. The deadline only ends a hang; it measures nothing."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"gave up waiting for {what}")
        time.sleep(0.05)
    return value


def children_of(parent):
    found = []
    for status in Path("/proc").glob("[0-9]*/status"):
        with suppress(OSError):
            if f"\nPPid:\t{parent}\n" in status.read_text():
                found.append(int(status.parent.name))
    return found


def unprivileged(folder):
    """Popen arguments for a server that refuses to run as root, and ownership of its folder."""
    if os.geteuid() != 0:
        return {}
    nobody = pwd.getpwnam("nobody")
    os.chown(folder, nobody.pw_uid, nobody.pw_gid)
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "cwd": folder}


class Process:
    """A program in its own process group, which can be stopped, killed and started again."""

    def __init__(self, command, log, ready=lambda: True, stop_signal=signal.SIGTERM, **popen):
        self.command, self.log, self.ready = list(map(str, command)), Path(log), ready
        self.stop_signal, self.popen, self.child = stop_signal, popen, None

    def start(self):
        with self.log.open("ab") as log:
            self.child = subprocess.Popen(
                self.command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                **self.popen,
            )
        try:
            wait_until(self._is_up, f"{self.command[0]} to start")
        except BaseException:
            self.kill()
            raise
        return self

    def _is_up(self):
        assert self.child.poll() is None, f"{self.command} ended:\n{self.output()}"
        return self.ready()

    def output(self):
        return self.log.read_text(errors="replace")

    def stop(self):
        if self.child.poll() is None:
            self.child.send_signal(self.stop_signal)
            with suppress(subprocess.TimeoutExpired):
                self.child.wait(20)
        self.kill()

    def kill(self):
        """kill -9 for the whole process group."""
        with suppress(ProcessLookupError):
            os.killpg(self.child.pid, signal.SIGKILL)
        self.child.wait()

    def __enter__(self):
        return self.start()

    def __exit__(self, *failure):
        self.stop()
