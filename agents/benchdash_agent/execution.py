"""A run to be made, and the child process that makes it."""

from __future__ import annotations

import ctypes
import os
import select
import shutil
import signal
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Callable, Iterator, Mapping, Sequence

from benchdash_agent.benchmark import Command
from benchdash_agent.messages import AgentError, Notice
from benchdash_agent.redaction import Redactor, secrets_in
from benchdash_agent.target import Target, target_of


@dataclass(frozen=True)
class Job:
    """`command` is final: its thread count is already in it."""

    command: Command
    labels: Mapping[str, str]
    experiment: str | None = None
    threads: int | None = None
    repetition: int = 1
    timed: bool = False
    directory: Path = Path()
    variables: Mapping[str, str] = field(default_factory=dict, repr=False)
    receipt: str = ""
    notices: tuple[Notice, ...] = ()
    #: An extra run under perf, which is never a sample.
    profiled: bool = False

    def environment(self) -> dict[str, str]:
        """The benchmark's environment, without the agent's token."""
        variables = {**os.environ, **self.variables, "BENCHDASH_REPETITION": str(self.repetition)}
        if self.threads:
            variables["BENCHDASH_THREADS"] = str(self.threads)
        variables.pop("BENCHDASH_TOKEN", None)
        return variables

    def target(self) -> Target:
        return target_of(self.command, self.environment(), self.directory)

    def redactor(self, *more: str) -> Redactor:
        known = secrets_in(self.command.argv, {**os.environ, **self.variables})
        return Redactor([*known, *self.target().secrets, *more])

    def check_program(self) -> None:
        program = self.command.argv[0]
        path = os.path.join(self.directory.absolute(), program) if "/" in program else program
        if not shutil.which(path, path=self.environment().get("PATH")):
            raise AgentError(f"Cannot find a program '{program}'. Install it, or give its path.")


STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_PR_SET_PDEATHSIG = 1
_GRACE_S = 5
_TICK_S = 1.0
_BLOCK = 64 * 1024
#: A pipe holds no more than this, so whatever follows came after the process ended.
_PIPE_BLOCKS = 16


class Interrupted(KeyboardInterrupt):
    def __init__(self, signal_number: int) -> None:
        self.signal_number = signal_number


@dataclass(frozen=True)
class ProcessResult:
    #: As a shell would give it: 128 plus the signal, for a process that was killed.
    exit_status: int
    started_at: float
    elapsed_s: float
    #: The signal that told the agent to stop, or 0.
    interruption: int


@contextmanager
def on_stop(handle: Callable[[int], None]) -> Iterator[None]:
    """A signal that was ignored on entry, as under nohup, stays ignored."""
    previous = {
        number: signal.signal(number, lambda received, _: handle(received))
        for number in STOP_SIGNALS
        if signal.getsignal(number) != signal.SIG_IGN or number == signal.SIGINT
    }
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def execute(
    argv: Sequence[str],
    environment: Mapping[str, str],
    directory: Path,
    on_output: Callable[[bytes], None] | None,
    on_start: Callable[[], None] = lambda: None,
    on_tick: Callable[[], None] = lambda: None,
) -> ProcessResult:
    """Without `on_output` the child shares the agent's streams, which a daemon can keep."""
    received: list[int] = []
    with on_stop(received.append):
        prepare = _kill_on_parent_exit()
        started_at, began = time.time(), time.monotonic()
        try:
            child = subprocess.Popen(
                argv,
                env=environment,
                cwd=directory,
                stdout=subprocess.PIPE if on_output else None,
                stderr=subprocess.STDOUT if on_output else None,
                preexec_fn=prepare,
            )
        except OSError as error:
            raise AgentError(f"Cannot run {argv[0]}: {error.strerror}.") from None
        ended: list[float] = []
        exit_seen, exit_told = os.pipe()

        def await_exit() -> None:
            child.wait()
            ended.append(time.monotonic())
            os.close(exit_told)

        threading.Thread(target=await_exit, daemon=True).start()
        try:
            on_start()
            _relay_until_exit(child, exit_seen, received, on_output or (lambda _: None), on_tick)
        except BaseException:
            _signal_process_tree(child.pid, signal.SIGKILL)
            raise
        finally:
            os.close(exit_seen)
            if child.stdout:
                child.stdout.close()
    status = child.returncode if child.returncode >= 0 else 128 - child.returncode
    return ProcessResult(status, started_at, ended[0] - began, received[0] if received else 0)


def _relay_until_exit(
    child: subprocess.Popen[bytes],
    exit_seen: int,
    received: list[int],
    on_output: Callable[[bytes], None],
    on_tick: Callable[[], None],
) -> None:
    pipes = [child.stdout.fileno()] if child.stdout else []
    kill_at = None
    while exit_seen not in (ready := select.select([exit_seen, *pipes], [], [], _TICK_S)[0]):
        if ready:
            if block := os.read(pipes[0], _BLOCK):
                on_output(block)
            else:
                pipes = []
        on_tick()
        if received and kill_at is None:
            _signal_process_tree(child.pid, signal.SIGTERM)
            kill_at = time.monotonic() + _GRACE_S
        elif kill_at and time.monotonic() > kill_at:
            _signal_process_tree(child.pid, signal.SIGKILL)
    # A process that the child left behind may hold the pipe open indefinitely.
    for _ in range(_PIPE_BLOCKS):
        if not (select.select(pipes, [], [], 0)[0] and (block := os.read(pipes[0], _BLOCK))):
            break
        on_output(block)


def _kill_on_parent_exit() -> Callable[[], None] | None:
    """After `kill -9` of the agent, a benchmark that ran on would spoil the next run."""
    prctl = getattr(ctypes.CDLL(None), "prctl", None)
    return prctl and (lambda: prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL)))


def _signal_process_tree(pid: int, number: int) -> None:
    """The child shares the agent's process group, so that it can use the terminal."""
    children = []
    for listing in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(OSError):
            children += listing.read_text().split()
    with suppress(OSError):
        os.kill(pid, number)
    for child in children:
        _signal_process_tree(int(child), number)
