"""Checks the values in options, plans and JSON documents, and formats times for the server."""

from __future__ import annotations

import re
from datetime import datetime, timezone
from typing import Any, Iterable

from benchdash_agent.messages import AgentError
from benchdash_agent.passwords import remove_passwords

_KEY = re.compile(r"[a-z][a-z0-9_.]*")
_LONGEST_LABEL = 1000


def labels(pairs: Iterable[str], place: str) -> dict[str, str]:
    """Checked before any run, so that the server does not refuse the results afterwards."""
    found: dict[str, str] = {}
    for pair in pairs:
        key, _, value = (part.strip() for part in pair.partition("="))
        if not value:
            raise AgentError(f"{place}: write '{pair}' as KEY=VALUE, such as pti=on.")
        if not _KEY.fullmatch(key):
            usable = re.sub(r"[^a-z0-9_.]+", "_", key.lower()).lstrip("0123456789_.") or "pti"
            raise AgentError(
                f"{place}: '{key}' cannot be a key. Start with a letter, and use only a-z, 0-9, "
                f"'_' and '.', as in '{usable}'."
            )
        if key in ("started_at", "status", "excluded", "upload"):
            raise AgentError(f"{place}: '{key}' is a field of every run. Choose another key.")
        if len(value) > _LONGEST_LABEL or not value.isprintable():
            raise AgentError(f"{place}: keep '{key}' to one line of {_LONGEST_LABEL} characters.")
        value = remove_passwords(value)
        if found.setdefault(key, value) != value:
            raise AgentError(f"{place}: '{key}' is both '{found[key]}' and '{value}'. Keep one.")
    return found


def count(text: str, place: str, least: int = 1) -> int:
    if not re.fullmatch(r"[0-9]{1,7}", text.strip()) or int(text) < least:
        raise AgentError(f"{place}: '{text}' is not a whole number of {least} or more.")
    return int(text)


def thread_counts(text: str, place: str) -> tuple[int, ...]:
    words = text.replace(",", " ").split() or [text]
    return tuple(dict.fromkeys(count(word, place) for word in words))


def has_shape(value: Any, shape: Any) -> bool:
    """A shape is a type, a dict of the required keys' shapes, or a list of its items' shape."""
    if isinstance(shape, dict):
        return isinstance(value, dict) and all(
            key in value and has_shape(value[key], inner) for key, inner in shape.items()
        )
    if isinstance(shape, list):
        return isinstance(value, list) and all(has_shape(item, shape[0]) for item in value)
    return type(value) is shape


def timestamp(seconds: float) -> str:
    """Seconds since the epoch, in ISO 8601 and UTC."""
    return datetime.fromtimestamp(seconds, timezone.utc).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
