"""Removes secrets from output: those recognised by their place, and those the agent was given."""

from __future__ import annotations

import re
from typing import Iterable, Iterator, Mapping, Sequence

from benchdash_agent.passwords import MASK, names_a_password, remove_from_command, remove_passwords

_SHORTEST_SECRET = 6
#: Words that benchmarks print by themselves. As passwords, they are removed only by their place.
_ORDINARY = frozenset(
    """aborted achieved active approx average benchmark builtin client clients complete completed
    configured connection database default duration elapsed errors events execution failed fairness
    fileio finished general geometric hammerdb histogram ignored initial insert latency localhost
    mariadb maximum memory minimum number operations oracle password percentile performed pgbench
    postgres postgresql prepared processed progress queries random reconnects report result running
    sbtest scaling second seconds select server simple socket started statistics stddev success
    sysbench system thread threads throughput transaction transactions transferred update version
    virtual without writes written""".split()  # noqa: SIM905
)
_FIGURE = re.compile(r"[-+\d.,:/% ]{1,12}(?:s|ms|us|th|[kmg]i?b)?", re.IGNORECASE)
_SECRET_VARIABLE = re.compile(r"(?:^|_)(?:TOKEN|SECRET|PASS|API_?KEY)$", re.IGNORECASE)
_LONGEST_LINE = 64 * 1024


def secrets_in(argv: Sequence[str], environment: Mapping[str, str]) -> set[str]:
    found = set(_masked_in(argv, remove_from_command(argv)))
    for name, value in environment.items():
        if names_a_password(name) or _SECRET_VARIABLE.search(name):
            found.add(value)
        elif "://" in value:
            found.update(_masked_in([value], [remove_passwords(value)]))
    return found


def _masked_in(originals: Sequence[str], cleaned: Sequence[str]) -> Iterator[str]:
    for original, masked in zip(originals, cleaned):
        if original != masked:
            pattern = "(.+?)".join(map(re.escape, masked.split(MASK)))
            if match := re.fullmatch(pattern, original, re.DOTALL):
                yield from match.groups()


def _is_distinctive(secret: str) -> bool:
    """Whether text can be taken for the secret wherever it stands, at no risk to a measurement."""
    if len(secret) < _SHORTEST_SECRET or _FIGURE.fullmatch(secret):
        return False
    words = secret.lower().strip(":").split()
    return not all(word in _ORDINARY or len(word) < _SHORTEST_SECRET - 1 for word in words)


class Redactor:
    def __init__(self, secrets: Iterable[str] = ()) -> None:
        chosen = sorted(filter(_is_distinctive, set(secrets)), key=len, reverse=True)
        # A password of letters alone may be part of a longer, ordinary word.
        patterns = [rf"(?:\b|(?<=-p)){s}\b" if s.isalpha() else re.escape(s) for s in chosen]
        self._literal = re.compile("|".join(patterns)) if patterns else None
        self._pending = b""

    def text(self, text: str) -> str:
        return remove_passwords(self._known(text))

    def command(self, argv: Sequence[str]) -> list[str]:
        return [self._known(argument) for argument in remove_from_command(argv)]

    def content(self, content: bytes) -> bytes:
        text = content.decode("utf-8", "surrogateescape")
        return self.text(text).encode("utf-8", "surrogateescape")

    def feed(self, block: bytes) -> bytes:
        """The lines that `block` completes. The rest is held back: it may end in half a secret."""
        content = self._pending + block
        end = max(content.rfind(b"\n"), content.rfind(b"\r")) + 1
        if len(content) - end > _LONGEST_LINE:
            keep_from = len(content) - 1024
            end = content.rfind(b" ", keep_from - 1024, keep_from) + 1 or keep_from
        self._pending = content[end:]
        return self.content(content[:end])

    def drain(self) -> bytes:
        rest, self._pending = self._pending, b""
        return self.content(rest)

    def _known(self, text: str) -> str:
        return self._literal.sub(MASK, text) if self._literal else text
