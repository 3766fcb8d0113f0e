"""Why a visitor does not get something."""

from runs.limits import variable_for
from runs.problems import Refusal


class NotAuthenticated(Refusal):
    status = 401


class Forbidden(Refusal):
    status = 403


class NotFound(Refusal):
    """Said alike of what does not exist and of what is not the visitor's to know about."""

    status = 404

    def __init__(self, what: str) -> None:
        super().__init__(
            "not-found",
            f"There is no such {what}, or it is private. "
            "Check the address, and sign in or send a token of its project.",
        )


class Gone(Refusal):
    status = 410


class TooOften(Refusal):
    status = 429

    @classmethod
    def over(cls, limit: str, allowed: int, wait_s: int, what: str) -> "TooOften":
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
