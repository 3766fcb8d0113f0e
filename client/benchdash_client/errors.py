"""What the client raises, and what it warns of."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Mapping
from typing import Any


class BenchdashError(Exception):
    """Its text is the server's message, where the server sent one.

    `code` is stable for programs, `status` is the HTTP status or None if no reply came, and
    `details` holds whatever else the server said.
    """

    def __init__(
        self,
        message: str,
        code: str = "",
        status: int | None = None,
        details: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__(message)
        self.code, self.status, self.details = code, status, dict(details or {})

    @classmethod
    def from_json(cls, error: Mapping[str, Any], status: int | None = None) -> BenchdashError:
        details = {key: value for key, value in error.items() if key not in ("code", "message")}
        return cls(error["message"], error["code"], status, details)


class BenchdashWarning(UserWarning):
    """The server's warning about an upload, an edit or a history."""


def emit_warnings(notices: Iterable[Mapping[str, Any]]) -> None:
    """Call it from a public method: the warnings then point at that method's caller."""
    for notice in notices:
        warnings.warn(f"{notice['code']}: {notice['message']}", BenchdashWarning, stacklevel=3)
