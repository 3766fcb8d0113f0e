"""The sections of a plan's INI file, whose values know their line for messages."""

from __future__ import annotations

import configparser
import os
import re
import shlex
from pathlib import Path
from typing import Collection, Mapping

from benchdash_agent import values
from benchdash_agent.files import read_text
from benchdash_agent.messages import AgentError, did_you_mean

_SECONDS = {"": 1, "s": 1, "sec": 1, "second": 1, "m": 60, "min": 60, "minute": 60}
_SECONDS.update(h=3600, hour=3600, d=86_400, day=86_400)
_SPELLINGS = {
    "repetitions": "repeat", "label": "labels", "warm_up": "warmup", "set_up": "setup",
    "tear_down": "teardown",
}  # fmt: skip


class IniSection:
    def __init__(self, path: Path, lines: list[str], header: str, given: Mapping[str, str]) -> None:
        self._path = path
        self._lines = lines
        self._header = header
        self._given = dict(given)
        kind, *name = re.split(r"[\s:.]+", header.strip(), maxsplit=1)
        self.kind = kind.lower()
        self.name = "".join(name).strip("\"'")

    def place(self, key: str = "") -> str:
        """The file and line of a key, or of the section's header."""
        numbered = list(enumerate(self._lines, 1))
        start = next(
            (n for n, line in numbered if line.lstrip().startswith(f"[{self._header}]")), 1
        )
        if key in self._given:
            start = next(
                n for n, line in numbered[start:] if _key(re.split("[=:]", line)[0]) == key
            )
        return f"{self._path}, line {start}" + (f" ({key})" if key else "")

    def allow(self, keys: Collection[str]) -> None:
        for key in self._given:
            if key not in keys:
                hint = did_you_mean(key, keys)
                raise AgentError(f"{self.place(key)}: [{self.kind}] has no such setting. {hint}")

    def has(self, key: str) -> bool:
        return key in self._given

    def script(self, key: str) -> str:
        """For the shell, which deals with comments and variables by itself."""
        return self._given.get(key, "").strip()

    def text(self, key: str) -> str:
        """Without a comment after it. `${NAME}` is taken from the environment."""
        return self._expand(key, self._uncommented(key))

    def words(self, key: str) -> tuple[str, ...]:
        """Split as a shell would, over any number of lines."""
        try:
            words = shlex.split(self._uncommented(key).replace("\\\n", " "))
        except ValueError as error:
            raise AgentError(f"{self.place(key)}: {error}. Check the quotes.") from None
        return tuple(self._expand(key, word) for word in words)

    def pairs(self, key: str) -> list[str]:
        """Words of the form K=V, which people also write as `K = V` and with commas between."""
        joined = re.sub(r"\0?(!?=)\0?", r"\1", "\0".join(self.words(key)))
        pairs = re.split(r",?\0|,(?=[a-z][a-z0-9_.]*!?=)", joined) if joined else []
        return [pair for pair in pairs if pair]

    def labels(self) -> dict[str, str]:
        return values.labels(self.pairs("labels"), self.place("labels"))

    def count(self, key: str, default: int, least: int = 1) -> int:
        return values.count(self.text(key), self.place(key), least) if self.has(key) else default

    def flag(self, key: str) -> bool:
        answer = configparser.ConfigParser.BOOLEAN_STATES.get(self.text(key).lower() or "no")
        if answer is None:
            raise AgentError(f"{self.place(key)}: write yes or no.")
        return answer

    def seconds(self, key: str, default: int, examples: str = "30s or 5m") -> int:
        if not self.has(key):
            return default
        match = re.fullmatch(r"([0-9]{1,7}) *([a-z]*?)s?", self.text(key).lower())
        if not match or match[2] not in _SECONDS or self.text(key).lower().endswith("ms"):
            raise AgentError(f"{self.place(key)}: write a length such as {examples}.")
        return int(match[1]) * _SECONDS[match[2]]

    def _uncommented(self, key: str) -> str:
        quoted_or_comment = r"""("(?:[^"\\]|\\.)*"|'[^']*')|(?:^|\s)[#;].*"""
        return re.sub(quoted_or_comment, lambda found: found[1] or "", self.script(key)).strip()

    def _expand(self, key: str, text: str) -> str:
        def value(variable: re.Match[str]) -> str:
            found = os.environ.get(variable[1]) or variable[2]
            if found is None and variable[1] not in os.environ:
                raise AgentError(f"{self.place(key)}: set the environment variable {variable[1]}.")
            return found or ""

        # The agent's own variables are set later, for each run.
        return re.sub(r"\$\{(?!BENCHDASH_)(\w+)(?::-([^}]*))?\}", value, text)


def read_sections(path: Path) -> list[IniSection]:
    text = read_text(path, "plan")
    parser = configparser.ConfigParser(interpolation=None, default_section="\0")
    parser.optionxform = _key  # type: ignore[assignment]
    try:
        parser.read_string(text)
    except configparser.MissingSectionHeaderError as error:
        problem = f"line {error.lineno}: start the file with a section, such as [plan]"
    except configparser.DuplicateSectionError as error:
        problem = f"line {error.lineno}: [{error.section}] appears twice. Rename one"
    except configparser.DuplicateOptionError as error:
        problem = (
            f"line {error.lineno}: '{error.option}' is set twice. "
            "To give it several lines, indent those after the first"
        )
    except configparser.ParsingError as error:
        problem = (
            f"line {error.errors[0][0]}: write KEY = VALUE, or indent a line that continues one"
        )
    else:
        return [
            IniSection(path, text.split("\n"), name, parser[name]) for name in parser.sections()
        ]
    raise AgentError(f"{path}, {problem}.")


def _key(written: str) -> str:
    key = written.strip().lower().replace("-", "_")
    return _SPELLINGS.get(key, key)
