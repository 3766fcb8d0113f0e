"""What can go wrong, as data: warnings that travel with a result, and refusals of bad input."""

import difflib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from runs.limits import variable_for


@dataclass(frozen=True, slots=True)
class Notice:
    """A warning. `code` is stable for programs; `message` names the cause and the remedy."""

    code: str
    message: str
    details: Mapping[str, Any] = field(default_factory=dict)

    def as_json(self) -> dict[str, Any]:
        return {"code": self.code, "message": self.message, **self.details}

    @classmethod
    def from_json(cls, document: Mapping[str, Any]) -> "Notice":
        details = {key: value for key, value in document.items() if key not in ("code", "message")}
        return cls(document["code"], document["message"], details)


class Refusal(Exception):
    """Input that is not accepted. The API answers with `status` and the JSON of `as_json`."""

    status = 400

    def __init__(self, code: str, message: str, **details: Any) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.details = details

    def as_json(self) -> dict[str, Any]:
        return {"code": self.code, "message": self.message, **self.details}


class LimitExceeded(Refusal):
    """Input beyond one of the `Limits`; `limit` is the name of its field."""

    status = 413

    def __init__(self, limit: str, allowed: int, what: str) -> None:
        setting = variable_for(limit)
        super().__init__(
            "limit-exceeded",
            f"{what} is over the limit of {allowed:,}. "
            f"Send less at once, or ask the administrator to raise {setting}.",
            limit=setting,
            allowed=allowed,
        )


def did_you_mean(name: str, known: Iterable[str], *, has_more: bool = False) -> str:
    """A sentence that offers the known name nearest to a mistyped one, or else lists some."""
    names = sorted(known)
    if nearest := difflib.get_close_matches(name.lower(), names, n=1, cutoff=0.5):
        return f"Did you mean '{nearest[0]}'?"
    if not names:
        return "There are none yet."
    return f"Choose from: {', '.join(names[:20])}{', ...' if has_more or len(names) > 20 else ''}."


class NotAuthenticated(Refusal):
    status = 401


class Forbidden(Refusal):
    status = 403


class NotFound(Refusal):
    """The same reply for what does not exist and for what the visitor may not see."""

    status = 404

    def __init__(self, what: str) -> None:
        super().__init__(
            "not-found",
            f"There is no such {what}, or it is private. "
            "Check the address, and sign in or send a token of its project.",
        )


class Gone(Refusal):
    status = 410


class RateLimited(Refusal):
    status = 429

    @classmethod
    def over(cls, limit: str, allowed: int, wait_s: int, what: str) -> "RateLimited":
        """`limit` is the name of a field of `Limits`."""
        setting = variable_for(limit)
        return cls(
            "rate-limited",
            f"This is over the limit of {allowed:,} {what}. "
            f"Try again in {wait_s} s, or ask the administrator to raise {setting}.",
            limit=setting,
            allowed=allowed,
            retry_after=wait_s,
        )


class Busy(Refusal):
    status = 503


class Renamed(Exception):
    """A page was asked for under its project's former name, by someone who may know the new one."""

    def __init__(self, slug: str) -> None:
        self.slug = slug
