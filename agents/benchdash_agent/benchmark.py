"""A benchmark's command line: which tool it runs, and how to set its threads and duration."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from typing import Sequence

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
    r"(?:^| )(?:-[ugh]|--user|--name|su|(?:docker|podman|compose) exec(?: -\w+)*)$"
)


@dataclass(frozen=True)
class Command:
    argv: tuple[str, ...]

    @property
    def position(self) -> int:
        """Where the tool stands, after any wrapper such as `numactl` or `taskset`; else 0."""
        for index, word in enumerate(self.argv):
            if _tool_named(word) and not _BEFORE_A_NAME.search(" ".join(self.argv[:index])):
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
    def is_timed_by_option(self) -> bool:
        return self.tool in _DURATION

    def mentions(self, name: str) -> bool:
        return any(_placeholder(name).search(word) for word in self.argv)

    def with_threads(self, threads: int) -> Command:
        if self.mentions("threads"):
            return Command(tuple(fill(word, "threads", str(threads)) for word in self.argv))
        return self._with_option(_THREADS[self.tool], threads) if self.tool in _THREADS else self

    def with_duration(self, seconds: int) -> Command:
        return self._with_option(_DURATION[self.tool], seconds)

    def with_arguments(self, arguments: Sequence[str]) -> Command:
        """Later options win in sysbench, which wants them before `run`. Others take them first."""
        at = self.position + 1
        if self.tool == "sysbench":
            at = len(self.argv) - (self.argv[-1] == "run")
        return Command((*self.argv[:at], *arguments, *self.argv[at:]))

    def _with_option(self, spellings: Sequence[str], value: int) -> Command:
        kept = list(self.argv[: self.position + 1])
        words = iter(self.arguments)
        for word in words:
            name = re.sub(r"(?<=^-\w)\d+$|=.*", "", word)
            if name not in spellings:
                kept.append(word)
            elif name == word:
                next(words, None)
        # sysbench 0.4 and 0.5 know only the older spellings.
        old = any(word.startswith(("--num-threads", "--max-time", "--test=")) for word in self.argv)
        name = spellings[1] if old and self.tool == "sysbench" else spellings[0]
        return Command(tuple(kept)).with_arguments([f"{name}={value}"])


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
