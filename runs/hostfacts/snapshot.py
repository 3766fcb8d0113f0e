"""The snapshot document that an agent sends, validated, with look-ups of its files."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from runs.hostfacts.facts import Fact
from runs.problems import Refusal

#: Where a copied tree holds what a live system shows through a symbolic link.
_LINKS = (
    ("/sys/devices/virtual/dmi/id/", "/sys/class/dmi/id/"),
    ("/sys/firmware/devicetree/base/", "/proc/device-tree/"),
)
# Device-tree files separate their strings with NULs, and no database stores a lone surrogate.
_UNPRINTABLE = re.compile("[\0-\b\v-\x1f\x7f\ud800-\udfff\ufeff]")
_AS_SPACES = bytes(32 if _UNPRINTABLE.match(chr(code)) else code for code in range(256))


@dataclass(frozen=True, slots=True)
class Snapshot:
    #: By absolute path.
    files: Mapping[str, str]
    unreadable: frozenset[str]
    uname: Mapping[str, str]
    dmesg: str
    captured_at: datetime | None

    @classmethod
    def from_json(cls, document: Any) -> "Snapshot":
        if not isinstance(document, Mapping):
            raise _malformed("it must be a JSON object with 'format' and 'files'")
        if document.get("format") != 1:
            raise _malformed("'format' must be 1, the only one that this server reads")
        files = _texts(document.get("files"), "files")
        uname = _texts(document.get("uname") or {}, "uname")
        unreadable = document.get("unreadable") or []
        if not isinstance(unreadable, list) or not all(isinstance(p, str) for p in unreadable):
            raise _malformed("'unreadable' must be a list of paths")
        dmesg = document.get("dmesg") or ""
        if not isinstance(dmesg, str):
            raise _malformed("'dmesg' must be text")
        return cls(
            files={_absolute(path): text for path, text in files.items()},
            unreadable=frozenset(map(_absolute, unreadable)),
            uname={name: _printable(value) for name, value in uname.items()},
            dmesg=_printable(dmesg),
            captured_at=_moment(document.get("captured_at")),
        )

    def exists(self, path: str) -> bool:
        return path in self.files or path in self.unreadable

    def text(self, path: str) -> str:
        """A file's contents, which are empty if it was not captured."""
        return _printable(self.files[path]) if path in self.files else ""

    def matching(self, pattern: re.Pattern[str]) -> dict[str, str]:
        """The contents of each file whose path matches, by the pattern's first group."""
        found = filter(None, map(pattern.fullmatch, self.files))
        return {path[1]: text for path in found if (text := self.text(path[0]))}

    def first_line(self, *paths: str) -> Fact | None:
        """The first line of the first of these files that has one."""
        for path in paths:
            if text := self.text(path):
                return Fact(text.partition("\n")[0].strip(), f"Read from {path}.")
        return None

    def from_uname(self, field: str) -> Fact | None:
        return Fact(self.uname[field], "Reported by uname.") if self.uname.get(field) else None


def _malformed(problem: str) -> Refusal:
    return Refusal(
        "bad-snapshot",
        f"The snapshot cannot be read: {problem}. Make one with 'benchdash-agent snapshot'.",
    )


def _texts(value: Any, name: str) -> dict[str, str]:
    if not isinstance(value, Mapping):
        raise _malformed(f"'{name}' must be an object whose values are text")
    for key, text in value.items():
        if text is not None and not isinstance(text, str):
            raise _malformed(f"{key[:100]!r} in '{name}' must be text")
    return {key: text for key, text in value.items() if text is not None}


def _printable(text: str) -> str:
    if text.isascii():  # Many times quicker on the cpuinfo of a large machine.
        return text.encode().translate(_AS_SPACES).decode().strip()
    return _UNPRINTABLE.sub(" ", text).strip()


def _absolute(path: str) -> str:
    path = "/" + path.removeprefix("./").lstrip("/")
    for target, link in _LINKS:
        if path.startswith(target):
            return link + path.removeprefix(target)
    return path


def _moment(value: Any) -> datetime | None:
    if value is None or value == "":
        return None
    try:
        moment = datetime.fromisoformat(value)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (TypeError, ValueError, OverflowError):
        raise _malformed("'captured_at' must be a time such as 2026-01-31T09:30:00Z") from None
