"""A benchmark's command line: which tool it runs, and how to set its threads and duration."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from typing import Callable, Iterator, Mapping, Sequence

from benchdash_agent import shell

_TOOLS = {
    "sysbench": "sysbench", "pgbench": "pgbench", "hammerdbcli": "hammerdb",
    "mysql": "mysql", "mariadb": "mysql", "psql": "psql",
}  # fmt: skip
#: The options that set concurrency and duration. The first spelling is the one the agent writes.
_THREADS = {"sysbench": ("--threads", "--num-threads"), "pgbench": ("--client", "-c")}
_DURATION = {
    "sysbench": ("--time", "--max-time", "--events", "--max-requests"),
    "pgbench": ("--time", "-T", "--transactions", "-t"),
}
#: After these, `mysql` is the name of a user or a container, not the program.
_BEFORE_A_NAME = re.compile(
    r"(?:^| )(?:-[ugh]|--user|--name|su|ssh"
    r"|(?:docker|podman|compose|kubectl|oc|lxc) exec(?: -\w+)*)$"
)
#: pgbench's letters that take a value, and those that take none.
PGBENCH_VALUE_LETTERS, _PGBENCH_FLAGS = "bcDfFhIjLMpPRstTU", "CilnNqrSv"


@dataclass(frozen=True)
class Command:
    argv: tuple[str, ...]

    @property
    def position(self) -> int:
        """Where the tool stands, after any wrapper such as `numactl` or `taskset`; else 0."""
        script = shell.script_position(self.argv)
        # A script may run the words after it: sh -c 'ulimit -n 9999; exec "$@"' sh sysbench ...
        runs_later_words = script is not None and re.search(r"\$\{?[@*]", self.argv[script])
        for index, word in enumerate(self.argv if runs_later_words else self.argv[:script]):
            is_tool = index != script and _tool_named(word)
            if is_tool and not _BEFORE_A_NAME.search(" ".join(self.argv[:index])):
                return index
        return 0

    @property
    def tool(self) -> str:
        """`sysbench`, `pgbench`, `hammerdb`, `mysql`, `psql`, or '' for any other."""
        return _tool_named(self.argv[self.position])

    @property
    def arguments(self) -> tuple[str, ...]:
        return self.argv[self.position + 1 :]

    @property
    def script(self) -> str:
        """The line that this command gives a shell, as people do to add a pipe; else ''."""
        at = None if self.tool else shell.script_position(self.argv)
        return "" if at is None else self.argv[at]

    @property
    def innermost(self) -> Command:
        """The command that measures: this one, or one in its script."""
        inner = self.measuring_commands()
        return Command(inner[0].words).innermost if inner else self

    @property
    def is_timed_by_option(self) -> bool:
        return self.innermost.tool in _DURATION

    @property
    def stated_clients(self) -> int:
        """The highest concurrency in its options, or 0."""
        option = r"(?:^|\s)(?:-[a-zA-Z]*c|--client|--(?:num-)?threads)[= ]?(\d{1,9})\b"
        return max(map(int, re.findall(option, " ".join(self.argv))), default=0)

    def measuring_commands(self) -> list[shell.SimpleCommand]:
        """The script's benchmarks, or failing those its database clients. None that prepares."""
        benchmarks, clients = [], []
        for simple in shell.simple_commands(self.script):
            first = simple.words[0]
            inner = Command(simple.words).innermost
            if inner.tool and (shell.is_wrapper(first) or _tool_named(first)):
                if inner.tool in ("mysql", "psql"):
                    clients.append(simple)
                elif not inner._prepares():
                    benchmarks.append(simple)
        return benchmarks or clients

    def _prepares(self) -> bool:
        if self.tool == "pgbench":
            flag = rf"--initialize|--version|-[{_PGBENCH_FLAGS}]*i.*"
            return any(re.fullmatch(flag, word) for word in self.arguments)
        return bool({"prepare", "cleanup", "prewarm", "warmup", "--version"} & set(self.arguments))

    def mentions(self, name: str) -> bool:
        return any(_placeholder(name).search(word) for word in self.argv)

    def with_threads(self, threads: int) -> Command:
        if self.mentions("threads"):
            return Command(tuple(fill(word, "threads", str(threads)) for word in self.argv))
        if self.script and "BENCHDASH_THREADS" in self.script:
            return self
        return self._edited(lambda command: command._with_option(_THREADS, threads))

    def with_duration(self, seconds: int) -> Command:
        return self._edited(lambda command: command._with_option(_DURATION, seconds))

    def with_arguments(self, arguments: Sequence[str]) -> Command:
        """Later options win in sysbench, which wants them before `run`. Others take them first."""
        return self._edited(lambda command: command._with_own(arguments)) if arguments else self

    def _edited(self, edit: Callable[[Command], Command]) -> Command:
        """`edit` applied to this command, or to each one in its script that measures."""
        if not (inner := self.measuring_commands()):
            return edit(self)
        script = self.script
        for simple in reversed(inner):
            script = simple.replaced(script, Command(simple.words)._edited(edit).argv)
        return Command(tuple(script if word is self.script else word for word in self.argv))

    def _with_own(self, arguments: Sequence[str]) -> Command:
        at = self.position + 1
        if self.tool == "sysbench":
            at = len(self.argv) - (self.argv[-1] == "run")
        return Command((*self.argv[:at], *arguments, *self.argv[at:]))

    def _with_option(self, by_tool: Mapping[str, tuple[str, ...]], value: int) -> Command:
        if not (spellings := by_tool.get(self.tool)):
            return self
        without = _pgbench_without if self.tool == "pgbench" else _sysbench_without
        kept = [*self.argv[: self.position + 1], *without(self.arguments, spellings)]
        # sysbench 0.4 and 0.5 know only the older spellings.
        old = any(word.startswith(("--num-threads", "--max-time", "--test=")) for word in self.argv)
        name = spellings[1] if old and self.tool == "sysbench" else spellings[0]
        return Command(tuple(kept))._with_own([f"{name}={value}"])


def _sysbench_without(arguments: Sequence[str], spellings: Sequence[str]) -> Iterator[str]:
    words = iter(arguments)
    for word in words:
        if word in spellings:
            next(words, None)
        elif word.partition("=")[0].replace("_", "-") not in spellings:
            yield word


def _pgbench_without(arguments: Sequence[str], spellings: Sequence[str]) -> Iterator[str]:
    """As getopt reads them: letters may share a dash, and a long name may be cut short."""
    words = iter(arguments)
    for word in words:
        letters = re.fullmatch(rf"(-[d{_PGBENCH_FLAGS}]*)([{PGBENCH_VALUE_LETTERS}])(.*)", word)
        name, equals, _ = word.partition("=")
        if letters and f"-{letters[2]}" in spellings and not _attached_dbname(word):
            if letters[1] != "-":
                yield letters[1]
            if not letters[3]:
                next(words, None)
        elif len(name) > 3 and any(spelling.startswith(name) for spelling in spellings):
            if not equals:
                next(words, None)
        else:
            yield word


def spell_out_dbname(arguments: Sequence[str]) -> Iterator[str]:
    """pgbench's arguments, with `--dbname=NAME` for `-dNAME`."""
    for word in arguments:
        if found := _attached_dbname(word):
            yield from [f"-{found[1]}"] if found[1] else []
            yield f"--dbname={found[2]}"
        else:
            yield word


def _attached_dbname(word: str) -> re.Match[str] | None:
    """Before version 17, -d meant debug, so what reads as more options (`-dSc4`) is no name."""
    more_options = rf"[{_PGBENCH_FLAGS}]*(?:[cjLpPRstT][\d.]*|[bDfhMU])?$"
    return re.fullmatch(rf"-([{_PGBENCH_FLAGS}]*)d(?!{more_options})(.+)", word)


def fill(text: str, name: str, value: str) -> str:
    """Replace `{name}`. Other braces, and the shell's `${name}`, are left alone."""
    return _placeholder(name).sub(lambda _: value, text)


def _placeholder(name: str) -> re.Pattern[str]:
    return re.compile(rf"(?<!\$)\{{{name}\}}")


def _tool_named(word: str) -> str:
    if word.startswith("-") or "=" in word or " " in os.path.basename(word):
        return ""
    name = os.path.basename(word)
    # A sysbench script can be run by its own name.
    return "sysbench" if name.endswith(".lua") else _TOOLS.get(name, "")
