"""The machines that facts are read from: this one, a copy of one's files, or one over ssh."""

from __future__ import annotations

import glob
import os
import select
import shlex
import signal
import subprocess
import tempfile
import threading
import time
from abc import ABC, abstractmethod
from contextlib import suppress
from pathlib import Path
from typing import IO, Dict, Iterator, Optional, Sequence

from benchdash_agent.messages import AgentError

BOOT_ID = "/proc/sys/kernel/random/boot_id"
_TIMEOUT_S = 30
_CLOSING_S = 2
_LONGEST_LINK_CHAIN = 40

#: Text by path. None stands for a file that exists and cannot be read, or a directory.
Files = Dict[str, Optional[str]]


class MachineError(AgentError):
    """A machine did not answer, or a command on it failed."""


class Machine(ABC):
    name = "this machine"
    #: The command that starts a shell there.
    shell: Sequence[str] = ("/bin/sh",)

    @abstractmethod
    def read(self, patterns: Sequence[str]) -> Files:
        """The files that match absolute paths, in which only `*` is special."""

    @abstractmethod
    def _execute(self, script: str) -> tuple[int, str]: ...

    def run(self, script: str) -> str:
        """The output of a POSIX shell script, which is never put on a command line."""
        status, output = self._execute(f"( {script}\n) </dev/null 2>&1")
        if status:
            raise MachineError(" ".join(output.split())[-300:] or f"exit status {status}")
        return output

    def boot_id(self) -> str:
        return (self.read([BOOT_ID]).get(BOOT_ID) or "").strip()

    def close(self) -> None:  # noqa: B027
        """Release whatever reaching the machine took."""


class LocalMachine(Machine):
    def read(self, patterns: Sequence[str]) -> Files:
        paths = (path for pattern in patterns for path in sorted(glob.glob(_stars_only(pattern))))
        return {path: _text_of(Path(path)) for path in paths}

    def _execute(self, script: str) -> tuple[int, str]:
        try:
            result = subprocess.run(
                ["/bin/sh"], input=os.fsencode(script), capture_output=True, timeout=_TIMEOUT_S
            )
        except subprocess.TimeoutExpired:
            return 1, f"no answer within {_TIMEOUT_S} s"
        return result.returncode, result.stdout.decode("utf-8", "replace")


class CopiedMachine(Machine):
    """Another machine's files under a directory. Nothing outside that directory is read."""

    def __init__(self, root: Path) -> None:
        self.name = str(root)
        self._root = root

    def read(self, patterns: Sequence[str]) -> Files:
        files: Files = {}
        for pattern in patterns:
            paths = [""]
            for name in pattern.strip("/").split("/"):
                paths = [f"{path}/{child}" for path in paths for child in self._match(path, name)]
            for path in paths:
                real = self._resolve(path)
                if real and os.path.exists(real):
                    files[path] = _text_of(real) if real.is_file() else None
        return files

    def _execute(self, script: str) -> tuple[int, str]:
        return 1, "a copy of a machine's files runs no commands"

    def _match(self, directory: str, name: str) -> list[str]:
        if "*" not in name:
            return [name]
        real = self._resolve(directory)
        found = glob.glob(f"{glob.escape(str(real))}/{_stars_only(name)}") if real else []
        return sorted(map(os.path.basename, found))

    def _resolve(self, path: str) -> Path | None:
        """Follow links as if the root were `/`."""
        done: list[str] = []
        todo, links = path.split("/"), 0
        while todo:
            name = todo.pop(0)
            here = self._root.joinpath(*done, name)
            if name == "..":
                done = done[:-1]
            elif name in ("", "."):
                continue
            elif os.path.islink(here):
                links += 1
                if links > _LONGEST_LINK_CHAIN:
                    return None
                target = os.readlink(here)
                done = [] if target.startswith("/") else done
                todo = target.split("/") + todo
            else:
                done.append(name)
        return self._root.joinpath(*done)


class RemoteMachine(Machine):
    """One shell, kept open over ssh and reopened when it is lost. The far side needs no Python."""

    def __init__(self, host: str, ssh: Sequence[str] = ("ssh",)) -> None:
        if host.startswith("-"):
            raise AgentError(f"'{host}' is not a host. Give options for ssh with --ssh.")
        self.name = host
        options = ("BatchMode=yes", "ConnectTimeout=10", "ServerAliveInterval=15")
        self.shell = [*ssh, "-T", *(f"-o{option}" for option in options), host, "sh"]
        self._mark = os.urandom(12).hex()
        self._shell: subprocess.Popen[bytes] | None = None
        self._errors: IO[bytes] | None = None
        self._in_use = threading.Lock()

    def read(self, patterns: Sequence[str]) -> Files:
        words = ("*".join(map(shlex.quote, pattern.split("*"))) for pattern in patterns)
        output = self.run(
            f'for f in {" ".join(words)}; do [ -e "$f" ] || continue; '
            f"printf '%s\\n' \"<{self._mark}>$f\"; "
            f"cat \"$f\" 2>/dev/null || printf '!{self._mark}'; done"
        )
        sections = (section.partition("\n") for section in output.split(f"<{self._mark}>")[1:])
        return {
            path: None if text.endswith(f"!{self._mark}") else text for path, _, text in sections
        }

    def _execute(self, script: str) -> tuple[int, str]:
        with self._in_use:
            was_open = self._shell is not None
            try:
                return self._exchange(script)
            except MachineError:
                if not was_open:
                    raise
            return self._exchange(script)

    def _exchange(self, script: str) -> tuple[int, str]:
        # The opening mark sets the reply apart from whatever a login script prints.
        start, end = f"[{self._mark}\n".encode(), f" {self._mark}]\n".encode()
        request = f"echo '[{self._mark}'; {script}; printf '\\n%s {self._mark}]\\n' $?\n"
        shell = self._shell or self._connect()
        assert shell.stdin and shell.stdout and self._errors
        reply = bytearray()
        deadline = time.monotonic() + _TIMEOUT_S
        with suppress(BrokenPipeError):
            shell.stdin.write(os.fsencode(request))
            shell.stdin.flush()
        while not reply.endswith(end):
            ready = select.select([shell.stdout], [], [], max(0, deadline - time.monotonic()))[0]
            block = os.read(shell.stdout.fileno(), 65536) if ready else b""
            if not block:
                self._errors.seek(0)
                cause = " ".join(self._errors.read().decode("utf-8", "replace").split())[-300:]
                self.close()
                raise MachineError(
                    f"Cannot reach {self.name} over ssh: {cause.rstrip('.') or 'no answer'}. "
                    f"Check that 'ssh {self.name} true' works without a prompt."
                )
            reply += block
        output, _, status = reply[: -len(end)].rpartition(start)[2].rpartition(b"\n")
        return int(status), output.decode("utf-8", "replace")

    def _connect(self) -> subprocess.Popen[bytes]:
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115
        try:
            # In a session of its own it outlives Ctrl-C, for the closing capture.
            self._shell = subprocess.Popen(
                self.shell,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._errors,
                start_new_session=True,
            )
        except OSError as error:
            raise MachineError(
                f"Cannot run {self.shell[0]}: {error.strerror}. Install an ssh client, or take a "
                "snapshot on the database's host and give it with --snapshot."
            ) from None
        return self._shell

    def close(self) -> None:
        shell, self._shell = self._shell, None
        if shell:
            with suppress(BrokenPipeError), shell:
                shell.terminate()
        if self._errors:
            self._errors.close()


class Session:
    """A script that goes on running in a shell of its own, until its input ends.

    It prints READY once it has started. If it does not, MachineError has what it said.
    """

    READY = "benchdash-ready"

    def __init__(self, machine: Machine, script: str) -> None:
        try:
            # In a session of its own it outlives Ctrl-C, and can clean up.
            self._shell = subprocess.Popen(
                machine.shell,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                bufsize=0,
                start_new_session=True,
            )
        except OSError as error:
            raise MachineError(f"Cannot run {machine.shell[0]}: {error.strerror}.") from None
        # The braces make the shell read the whole script before anything else reads the input.
        self.ask(f"{{ {script}\nexit; }}", self.READY)

    def ask(self, request: str, last_line: str) -> list[str]:
        """The lines before `last_line`. If that does not come, the session is closed."""
        assert self._shell.stdin and self._shell.stdout
        reply, end = bytearray(), f"{last_line}\n".encode()
        with suppress(OSError, ValueError):
            self._shell.stdin.write(os.fsencode(f"{request}\n"))
            while end not in reply and select.select([self._shell.stdout], [], [], _TIMEOUT_S)[0]:
                if not (block := self._shell.stdout.read(65536)):
                    break
                reply += block
        before, found, _ = reply.partition(end)
        text = before.decode("utf-8", "replace")
        if not found:
            self.close()
            raise MachineError(" ".join(text.split())[:400] or "no answer")
        return text.split("\n")[:-1]

    def last_lines(self) -> Iterator[str]:
        """Ends the input, and gives what the script prints from then on."""
        assert self._shell.stdin and self._shell.stdout
        self._shell.stdin.close()
        with open(self._shell.stdout.fileno(), "rb", closefd=False) as output:
            for line in output:
                yield line.decode("utf-8", "replace").rstrip("\n")

    def close(self) -> None:
        assert self._shell.stdin and self._shell.stdout
        self._shell.stdin.close()
        self._shell.stdout.close()
        try:
            self._shell.wait(_CLOSING_S)
        except subprocess.TimeoutExpired:
            with suppress(OSError):
                os.killpg(self._shell.pid, signal.SIGTERM)


def _stars_only(pattern: str) -> str:
    return "*".join(map(glob.escape, pattern.split("*")))


def _text_of(path: Path) -> str | None:
    try:
        return path.read_bytes().decode("utf-8", "replace")
    except OSError:
        return None
