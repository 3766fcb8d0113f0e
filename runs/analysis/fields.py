"""Strict reading of the fields of a request, whether they came as JSON or in a query string."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeVar

from runs.problems import Refusal, did_you_mean

Choice = TypeVar("Choice", bound=str)

MAX_NAMES = 32
MAX_FILTERS = 100


def invalid(field: str, problem: str) -> Refusal:
    return Refusal("invalid-field", f"'{field}' {problem}", field=field)


def refuse_unknown(given: Iterable[str], known: Sequence[str]) -> None:
    for name in given:
        if name not in known:
            raise Refusal(
                "unknown-field",
                f"There is no field '{name}'. {did_you_mean(name, known)}",
                field=name,
            )


def text(field: str, value: Any) -> str:
    if not isinstance(value, str):
        raise invalid(field, "must be text.")
    if "\0" in value or any("\ud800" <= character <= "\udfff" for character in value):
        raise invalid(field, "holds a character that cannot be stored. Remove it.")
    return value


def texts(field: str, value: Any, most: int) -> tuple[str, ...]:
    items = [value] if isinstance(value, str) else value
    if not isinstance(items, list | tuple) or not all(isinstance(item, str) for item in items):
        raise invalid(field, "must be text, or a list of texts.")
    if len(items) > most:
        raise invalid(field, f"takes at most {most} entries, not {len(items)}.")
    return tuple(dict.fromkeys(text(field, item).strip() for item in items if item.strip()))


def names(field: str, value: Any) -> tuple[str, ...]:
    """Keys or metrics. No name holds a comma, so `a,b` is two."""
    parts = [part.lower() for item in texts(field, value, MAX_NAMES) for part in item.split(",")]
    return texts(field, parts, MAX_NAMES)


def name(field: str, value: Any) -> str | None:
    found = names(field, value)
    if len(found) > 1:
        raise invalid(field, f"takes one name, not {len(found)}.")
    return found[0] if found else None


def number(field: str, value: Any, above: float, below: float, example: str) -> float:
    try:
        parsed = math.nan if isinstance(value, bool) else float(value)
    except (TypeError, ValueError, OverflowError):
        parsed = math.nan
    if not above <= parsed <= below:
        raise invalid(field, f"must be a number from {above:g} to {below:g}, such as {example}.")
    return parsed


def choice(field: str, value: Any, choices: Sequence[Choice]) -> Choice:
    for known in choices:
        if value == known:
            return known
    raise invalid(field, f"must be one of: {', '.join(choices)}.")


def query_lists(query: Mapping[str, Any]) -> dict[str, list[str]]:
    """Every value of each parameter, from Django's QueryDict or the result of `parse_qs`."""
    items = query.lists() if hasattr(query, "lists") else query.items()
    return {key: [values] if isinstance(values, str) else list(values) for key, values in items}
