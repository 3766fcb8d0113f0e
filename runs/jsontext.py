"""JSON from outside, checked so that whatever it holds can be stored."""

from typing import Any

import orjson

from runs.limits import Limits
from runs.memory import Budget, decoded_size, parsed_json_size
from runs.problems import LimitExceeded, Refusal


def load_json(data: bytes, what: str, limits: Limits) -> Any:
    """The value, without NUL characters, which PostgreSQL cannot keep in text."""
    Budget(limits).check(parsed_json_size(data) + 3 * decoded_size(data))
    try:
        value = orjson.loads(data.removeprefix(b"\xef\xbb\xbf"))
    except orjson.JSONDecodeError as error:
        raise Refusal("bad-json", f"{what} is not valid JSON: {error}.") from None
    level = [value]
    for _ in range(limits.json_depth + 1):
        level = [
            child
            for parent in level
            if isinstance(parent, dict | list)
            for child in (parent.values() if isinstance(parent, dict) else parent)
        ]
        if not level:
            return storable(value) if b"\\u0000" in data else value
    raise LimitExceeded("json_depth", limits.json_depth, f"{what}'s depth of nesting")


def storable(value: Any) -> Any:
    """A text or a JSON value without NULs, and without the halves of characters that a file's
    name in an unknown encoding decodes to."""
    if isinstance(value, str):
        return value.replace("\0", "").encode(errors="replace").decode()
    if isinstance(value, list | tuple):
        return [storable(item) for item in value]
    if isinstance(value, dict):
        return {storable(key): storable(item) for key, item in value.items()}
    return value
