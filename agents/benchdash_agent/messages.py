"""Errors, warnings and hints, and how they are printed.

Messages go to standard error, which leaves standard output to the benchmark. A closed terminal or
pipe never ends a run: what cannot be written is dropped.
"""

from __future__ import annotations

import difflib
import os
import shlex
import shutil
import sys
from contextlib import suppress
from typing import Iterable, NamedTuple

_ERASE_LINE = b"\x1b[K"


class AgentError(Exception):
    """Ends the command with this message, which names the cause and the remedy, and status 2."""


class Notice(NamedTuple):
    """A warning that is stored with a run."""

    code: str
    message: str


def did_you_mean(name: str, known: Iterable[str]) -> str:
    names = sorted(known)
    nearest = difflib.get_close_matches(name.lower(), names, n=1)
    return f"Did you mean '{nearest[0]}'?" if nearest else f"Choose from: {', '.join(names)}."


# The agent's own words go to standard error, which leaves standard output to the benchmark.
#
# A closed terminal or pipe never ends a run: whatever cannot be shown is dropped.


def say(message: str) -> None:
    if os.isatty(2):
        _write(2, _ERASE_LINE)
    _write(
        2, f"benchdash: {printable(message)}\n".encode(sys.stderr.encoding or "utf-8", "replace")
    )


def show_progress(done: int, total: int, text: str) -> None:
    """One line that is drawn over itself, on a terminal only. The next message erases it."""
    if os.isatty(2):
        bar = f"[{'#' * (20 * done // total):<20}] {done:,}/{total:,} files {text}"
        _write(2, _ERASE_LINE + bar.encode() + b"\r")


def printable(text: str) -> str:
    """Replaces control characters, which a server's message or a file's name may contain."""
    return "".join(char if char.isprintable() or char == "\n" else "?" for char in text)


def warn(message: str) -> None:
    say(f"warning: {message}")


def show(output: bytes) -> None:
    _write(1, output)


def _write(descriptor: int, content: bytes) -> None:
    with suppress(OSError):
        while content:
            content = content[os.write(descriptor, content) :]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes:02} min" if hours else f"{minutes} min"


def command_line(*arguments: str) -> str:
    """A line to paste into the shell that started the agent. End a message with it."""
    return shlex.join([*_program(), *arguments])


def _program() -> list[str]:
    python = _as_typed(sys.executable or "python3")
    module = getattr(getattr(sys.modules["__main__"], "__spec__", None), "name", None)
    if module == "benchdash_agent.__main__":
        return [python, "-m", "benchdash_agent"]
    # Python gives this name to the __main__.py of an archive, such as agent.pyz.
    if module == "__main__":
        return [python, sys.argv[0]]
    return [_as_typed(sys.argv[0])]


def _as_typed(path: str) -> str:
    """The bare name, if that finds this very program on the PATH."""
    name = os.path.basename(path)
    return name if shutil.which(name) == path else path
