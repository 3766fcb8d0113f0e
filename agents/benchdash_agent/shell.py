"""The commands in a line of shell, with the place of each, so that one can be rewritten."""

from __future__ import annotations

import os
import re
import shlex
from dataclasses import dataclass
from string import Template
from typing import Iterator, Mapping, Sequence

#: Programs and keywords that go on to run the command among their arguments.
_WRAPPERS = frozenset(
    {
        "sudo", "doas", "su", "runuser", "gosu", "env", "numactl", "taskset", "chrt", "nice",
        "ionice", "time", "timeout", "nohup", "setsid", "stdbuf", "unbuffer", "perf", "strace",
        "cgexec", "systemd-run", "prlimit", "setarch", "nsenter", "chroot", "ip", "docker",
        "docker-compose", "podman", "nerdctl", "kubectl", "oc", "lxc", "incus", "ssh", "sshpass",
        "sh", "bash", "dash", "ksh", "zsh", "exec", "command", "do", "then", "else", "if", "{", "!",
    }
)  # fmt: skip
_WORD = r"""(?:"(?:[^"\\]|\\.)*"|'[^']*'|\\.|\$\([^()]*\)|`[^`]*`|[^\s;|&()<>"'\\])+"""
_TOKEN = re.compile(
    rf"\\\n|#[^\n]*|(?P<redirection>(?:\d|&)?[<>]{{1,3}}[&|]?[ \t]*(?:{_WORD})?)"
    rf"|(?P<end>[;|&()\n])|(?P<word>{_WORD})",
    re.DOTALL,
)
_SHELLS = ("sh", "bash", "dash", "ksh", "zsh", "su", "runuser")


class Word(str):
    """A word without its quotes, which remembers how it was written."""

    source: str

    def __new__(cls, source: str) -> Word:
        try:
            text = " ".join(shlex.split(source.replace("\\\n", "")))
        except ValueError:
            text = source
        word = super().__new__(cls, text)
        word.source = source
        return word


@dataclass(frozen=True)
class SimpleCommand:
    words: tuple[str, ...]
    redirections: tuple[str, ...]
    start: int
    end: int

    def replaced(self, script: str, words: Sequence[str]) -> str:
        """`script` with other words for this command. Those that it had keep their spelling."""
        written = [word.source if isinstance(word, Word) else shlex.quote(word) for word in words]
        return script[: self.start] + " ".join([*written, *self.redirections]) + script[self.end :]


def simple_commands(script: str) -> Iterator[SimpleCommand]:
    tokens: list[re.Match[str]] = []
    for token in _TOKEN.finditer(f"{script}\n\n"):
        if token["word"] or token["redirection"]:
            tokens.append(token)
        elif token["end"]:
            if words := tuple(Word(t[0]) for t in tokens if t["word"]):
                redirections = tuple(t[0] for t in tokens if t["redirection"])
                yield SimpleCommand(words, redirections, tokens[0].start(), tokens[-1].end())
            tokens = []


def script_position(argv: Sequence[str]) -> int | None:
    """The argument that a shell will read: that of `sh -c`, `su -c` or `ssh HOST '...'`."""
    programs: set[str] = set()
    for index, word in enumerate(argv[:-1]):
        is_flag = re.fullmatch(r"-[a-z]*c|--command", word) and programs.intersection(_SHELLS)
        # A lone word after -c, as in `su me taskset -c 3 ...`, is no script.
        if is_flag and (" " in argv[index + 1] or index + 2 == len(argv)):
            return index + 1
        programs.add(os.path.basename(word))
    return len(argv) - 1 if "ssh" in programs and " " in argv[-1] else None


def is_wrapper(word: str) -> bool:
    return os.path.basename(word) in _WRAPPERS or is_assignment(word)


def is_assignment(word: str) -> bool:
    return bool(re.match(r"\w+=", word))


def expanded(word: str, environment: Mapping[str, str]) -> str:
    """With `$NAME` filled in, if it is a script's word and has no single quotes."""
    if isinstance(word, Word) and "'" not in word.source:
        return Template(word).safe_substitute(environment)
    return word
